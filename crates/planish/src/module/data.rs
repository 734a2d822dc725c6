//! A module's variables and constants.

use super::symbols::check_name;
use super::{Module, within_limits};
use crate::handles::{Checked, Stamp, require};
use crate::{Error, Symbol};
use planish_ir as ir;
use planish_ir::{Align, ConstExpr, Flags, GlobalKind, Op};

/// The initial bytes of a piece of data. Each part follows the last without padding.
#[derive(Clone, Debug)]
pub struct Data {
    parts: Vec<Part>,
    align: u64,
    constant: bool,
}

#[derive(Clone, Debug)]
enum Part {
    Bytes(Vec<u8>),
    Zeros(u64),
    Address(Symbol, i64),
}

impl Data {
    /// Empty data that is never written, aligned to 8 bytes.
    pub fn constant() -> Self {
        Self { parts: Vec::new(), align: 8, constant: true }
    }

    /// Empty data that may be written, aligned to 8 bytes.
    pub fn mutable() -> Self {
        Self { constant: false, ..Self::constant() }
    }

    /// Sets the alignment: a power of two, at most 4096.
    #[must_use]
    pub fn aligned(self, bytes: u64) -> Self {
        Self { align: bytes, ..self }
    }

    fn with(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }

    /// Appends bytes.
    #[must_use]
    pub fn bytes(self, bytes: impl AsRef<[u8]>) -> Self {
        self.with(Part::Bytes(bytes.as_ref().to_vec()))
    }

    /// Appends a 64-bit integer.
    #[must_use]
    pub fn word(self, value: i64) -> Self {
        self.bytes(value.to_le_bytes())
    }

    /// Appends zero bytes. Mutable data that has nothing else takes no room in the object.
    #[must_use]
    pub fn zeros(self, count: u64) -> Self {
        self.with(Part::Zeros(count))
    }

    /// Appends the address that is `offset` bytes past a symbol.
    #[must_use]
    pub fn address(self, symbol: Symbol, offset: i64) -> Self {
        self.with(Part::Address(symbol, offset))
    }

    fn to_constant(&self, cx: &ir::Context, module: Stamp) -> Checked<ir::Constant> {
        let lower = |part: &Part| match *part {
            Part::Bytes(ref bytes) => Ok(cx.const_bytes(bytes.clone())),
            Part::Zeros(count) => Ok(ir::Constant::zero(within_limits(cx, cx.array_type(ir::Type::I8, count))?)),
            Part::Address(symbol, offset) => {
                let start = address_of(cx, symbol.resolve(module, cx)?)?;
                let operands = [start, cx.const_int(ir::Type::I64, offset)].into();
                let moved = ConstExpr { op: Op::Gep(ir::Type::I8), flags: Flags::NONE, operands, in_range: None };
                Ok(if offset == 0 { start } else { cx.const_expr(start.ty, moved) })
            }
        };
        let members = self.parts.iter().map(lower).collect::<Checked<Vec<_>>>()?;
        if let [only] = members[..] {
            return Ok(only);
        }
        let fields = members.iter().map(|member| member.ty).collect();
        let ty = cx.struct_type_from(ir::StructType { fields, packed: true, ..Default::default() });
        Ok(cx.const_aggregate(within_limits(cx, ty)?, members))
    }
}

fn address_of(cx: &ir::Context, id: ir::GlobalId) -> Checked<ir::Constant> {
    let global = cx.global(id);
    require!(global.intrinsic.is_none() && global.tls.is_none(), "@{} has no fixed address", global.display_name());
    Ok(cx.const_global(id))
}

impl Module {
    /// Declares data. Unless [`Module::define_data`] gives it contents, the linker or the JIT must find it.
    pub fn declare_data(&self, name: &str) -> Result<Symbol, Error> {
        self.checked(|cx| {
            check_name(name)?;
            // An array of no bytes is how IR spells an unknown size.
            let kind = GlobalKind::Variable { init: None, constant: false, externally_initialized: false };
            let unknown = ir::Global::new(name, cx.array_type(ir::Type::I8, 0), kind);
            let id = cx.find_global(name).unwrap_or_else(|| cx.add_global(unknown));
            require!(matches!(cx.global(id).kind, GlobalKind::Variable { .. }), "@{name} is not data");
            Ok(Symbol::new(self.facts.stamp, id))
        })
    }

    /// Gives declared data its contents.
    pub fn define_data(&self, symbol: Symbol, data: &Data) -> Result<(), Error> {
        self.checked(|cx| {
            let id = symbol.resolve(self.facts.stamp, cx)?;
            let (global, name) = (cx.global(id), cx.global(id).display_name());
            require!(!global.is_function(), "@{name} is not data");
            require!(global.is_declaration(), "@{name} is already defined");
            let (init, align) = (data.to_constant(cx, self.facts.stamp)?, alignment(data)?);
            let global = cx.global_mut(id);
            global.kind =
                GlobalKind::Variable { init: Some(init), constant: data.constant, externally_initialized: false };
            (global.ty, global.align, global.linkage) = (init.ty, Some(align), ir::Linkage::External);
            Ok(())
        })
    }

    /// Defines data that has no name outside the module, such as a string.
    pub fn private_data(&self, data: &Data) -> Result<Symbol, Error> {
        self.checked(|cx| {
            let (init, align) = (data.to_constant(cx, self.facts.stamp)?, Some(alignment(data)?));
            let kind =
                GlobalKind::Variable { init: Some(init), constant: data.constant, externally_initialized: false };
            let global = ir::Global::new(format!(".data.{}", cx.global_count()), init.ty, kind);
            Ok(Symbol::new(
                self.facts.stamp,
                cx.add_global(ir::Global { linkage: ir::Linkage::Private, align, ..global }),
            ))
        })
    }
}

fn alignment(data: &Data) -> Checked<Align> {
    require!(data.align.is_power_of_two() && data.align <= 4096, "an alignment is a power of two, at most 4096");
    Ok(Align::of(data.align))
}
