//! A module that a front end builds.

mod data;
pub(crate) mod debug_info;
mod symbols;

pub use data::Data;
pub use symbols::Attribute;
pub(crate) use symbols::check_name;

use crate::driver::{self, Run};
use crate::handles::{Checked, Stamp, require};
use crate::{AliasClass, Error, Options, Output, Runtime, Signature, Type};
use planish_format::{MAX_NESTING, MAX_TYPE_BYTES, ReadOptions};
use planish_ir as ir;
use planish_target::Arch;
use std::cell::RefCell;
use std::collections::HashMap;

const X86_64_LAYOUT: &str = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";
const AARCH64_LAYOUT: &str = "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128";
/// The address spaces of references, whose pointers have no stable integer value.
const COLLECTED_SPACES: &str = "-ni:10:11:12:13";

/// Functions and data, to be compiled together. It is valid at all times, and prints as LLVM's text.
///
/// Its methods take `&self`, so symbols can be declared while any number of functions are being built.
pub struct Module {
    pub(crate) ir: RefCell<ir::Module>,
    pub(crate) facts: Facts,
}

/// What the API knows of a module beyond its IR.
pub(crate) struct Facts {
    pub stamp: Stamp,
    pub runtime: Option<Runtime>,
    pub signatures: RefCell<HashMap<ir::GlobalId, Signature>>,
    pub compile_unit: std::cell::OnceCell<ir::MdId>,
}

impl Facts {
    pub fn new(stamp: Stamp) -> Self {
        Self { stamp, runtime: None, signatures: RefCell::default(), compile_unit: Default::default() }
    }
}

pub(crate) fn arch_of(cx: &ir::Context) -> Arch {
    if cx.triple.is_empty() { Arch::of_triple(&planish_target::host_triple()) } else { Arch::of_triple(&cx.triple) }
}

impl Module {
    /// An empty module for this machine. `name` stands for its source file.
    pub fn new(name: &str) -> Result<Self, Error> {
        Self::for_target(name, &planish_target::host_triple())
    }

    /// An empty module for a target such as `aarch64-unknown-linux-gnu`.
    pub fn for_target(name: &str, triple: &str) -> Result<Self, Error> {
        let is_linux = triple.contains("linux") && !triple.ends_with("32");
        let layout = match Arch::of_triple(triple) {
            Arch::X86_64 if is_linux => X86_64_LAYOUT,
            Arch::AArch64 if is_linux => AARCH64_LAYOUT,
            _ => return Err(Error::in_options(ir::Error::unsupported(format_args!("building for `{triple:.80}`")))),
        };
        let mut module = ir::Module::new(ir::DataLayout::parse(layout).map_err(Error::in_input)?);
        (module.cx.triple, module.cx.source_filename) = (triple.into(), Some(name.as_bytes().into()));
        Ok(Self::around(module, Stamp::fresh()))
    }

    /// Reads and verifies a module, to add to it or to run it. This is the way to the parts of LLVM's IR that
    /// [`Builder`](crate::Builder) lacks.
    pub fn parse(source: impl AsRef<[u8]>) -> Result<Self, Error> {
        let reading = ReadOptions { keep_names: false, ..ReadOptions::EVERYTHING };
        let (module, _) = planish_format::read_bytes(source.as_ref(), reading).map_err(Error::in_input)?;
        Ok(Self::around(module, Stamp::fresh()))
    }

    pub(crate) fn around(module: ir::Module, stamp: Stamp) -> Self {
        Self { ir: RefCell::new(module), facts: Facts::new(stamp) }
    }

    /// Lets the module use [`Type::REF`], and try and catch. It then goes through `julia<level=N>`, which lowers them
    /// to this runtime.
    pub fn with_runtime(mut self, runtime: Runtime) -> Result<Self, Error> {
        runtime.check().map_err(|message| Error::in_options(ir::Error::new(message)))?;
        let layout = &mut self.ir.get_mut().cx.layout;
        if !layout.has_julia_address_spaces() {
            let text = if layout.text.is_empty() { "e" } else { &layout.text };
            *layout = ir::DataLayout::parse(&format!("{text}{COLLECTED_SPACES}")).map_err(Error::in_input)?;
        }
        self.facts.runtime = Some(runtime);
        Ok(self)
    }

    pub(crate) fn checked<T>(&self, work: impl FnOnce(&mut ir::Context) -> Checked<T>) -> Result<T, Error> {
        let cx = &mut self.ir.borrow_mut().cx;
        cx.adopt_staged();
        work(cx).map_err(Error::new)
    }

    /// A struct with these fields, laid out as C lays it out.
    pub fn struct_type(&self, fields: &[Type]) -> Result<Type, Error> {
        let stamp = self.facts.stamp;
        self.checked(|cx| {
            let fields = fields.iter().map(|field| field.open_sized(stamp, cx)).collect::<Checked<Vec<_>>>()?;
            Ok(Type::new(stamp, within_limits(cx, cx.struct_type(&fields))?))
        })
    }

    /// An array of `count` elements.
    pub fn array_type(&self, element: Type, count: u64) -> Result<Type, Error> {
        let stamp = self.facts.stamp;
        self.checked(|cx| {
            Ok(Type::new(stamp, within_limits(cx, cx.array_type(element.open_sized(stamp, cx)?, count))?))
        })
    }

    /// The bytes that a value of this type takes in memory, with its padding.
    pub fn size_of(&self, ty: Type) -> Result<u64, Error> {
        self.checked(|cx| Ok(cx.size_of(ty.open_sized(self.facts.stamp, cx)?)))
    }

    /// The bytes from the start of a struct or array to one of its members.
    pub fn offset_of(&self, ty: Type, index: u32) -> Result<u64, Error> {
        self.checked(|cx| {
            let ty = ty.open_sized(self.facts.stamp, cx)?;
            require!(u64::from(index) < cx.member_count(ty), "{} has no member {index}", cx.type_name(ty));
            Ok(cx.member(ty, index.into()).1)
        })
    }

    /// The class of memory with this name. By giving accesses different classes, you promise that they never overlap.
    pub fn alias_class(&self, name: &str) -> AliasClass {
        let cx = &self.ir.borrow().cx;
        let zero = cx.md_value(cx.const_int(ir::Type::I64, 0));
        // They hang from Julia's root, so that they are also apart from the frames and headers that lowering accesses.
        let root = cx.md_tuple([cx.md_string("jtbaa")]);
        let all = cx.md_tuple([cx.md_string("jtbaa"), root, zero]);
        let class = cx.md_tuple([cx.md_string(&format!("class {name}")), all, zero]);
        AliasClass::new(self.facts.stamp, cx.md_tuple([class, class, zero]))
    }

    /// Runs the pipeline that [`Module::compile`] would, and prints the result.
    pub fn optimize(self, options: &Options) -> Result<Output<String>, Error> {
        driver::print_at_level(Run::of_module(self, options)?, options)
    }

    /// Optimizes the module, and makes a position-independent ELF object of it in memory.
    pub fn compile(self, options: &Options) -> Result<Output<Vec<u8>>, Error> {
        driver::emit(Run::of_module(self, options)?, options)
    }
}

/// The reader's limits, which the rest of the compiler relies on.
pub(crate) fn within_limits(cx: &ir::Context, ty: ir::Type) -> Checked<ir::Type> {
    require!(cx.type_depth(ty) < MAX_NESTING, "types nest at most {MAX_NESTING} deep");
    require!(cx.size_of(ty) <= MAX_TYPE_BYTES, "a type takes at most {MAX_TYPE_BYTES} bytes");
    Ok(ty)
}

impl std::fmt::Display for Module {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.ir.borrow_mut().cx.adopt_staged();
        let text = planish_format::print_module(&self.ir.borrow());
        out.write_str(&text)
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Module").finish_non_exhaustive()
    }
}
