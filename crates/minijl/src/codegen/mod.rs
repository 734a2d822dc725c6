//! Builds a planish module from the inferred program.

mod actions;
mod arithmetic;
mod calls;
mod frames;
mod inlining;
mod layout;
mod objects;
mod statics;
mod values;

use crate::diagnostic::Source;
use crate::inference::{Inference, InstanceId};
use crate::program::GlobalId;
use crate::runtime::layout::{MARKED, SIZE_CLASSES, WATCHED, WORD};
use crate::syntax::Name;
use crate::types::Type;
use planish::{Attribute, Builder, CType, Data, Error, Module, Runtime, Signature, Symbol, Type as Ir, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

type Result<T> = std::result::Result<T, Error>;

/// What the functions of the module share.
struct Unit<'a> {
    module: &'a Module,
    inference: &'a mut Inference,
    decisions: inlining::Decisions,
    layouts: FxHashMap<Type, Rc<layout::Layout>>,
    functions: FxHashMap<InstanceId, Symbol>,
    /// Declared, and not yet built.
    pending: Vec<InstanceId>,
    descriptors: FxHashMap<Type, Symbol>,
    /// Strings, symbols, and with no text the singletons.
    permanent_objects: FxHashMap<(Type, Option<Name>), Symbol>,
    globals: FxHashMap<GlobalId, Symbol>,
    /// Where the globals hold references.
    global_roots: Vec<(Symbol, i64)>,
    /// Building goes on after an error, as planish's builder does, and this is the first.
    error: Option<Error>,
}

/// Builds one function, with all that is inlined into it.
struct Emitter<'u, 'a> {
    unit: &'u mut Unit<'a>,
    b: &'u Builder<'a>,
    /// The offset in the source of the user's code that is running.
    site: Value,
}

fn runtime() -> Runtime {
    let mut runtime = Runtime::new("minijl");
    runtime.size_classes = SIZE_CLASSES.to_vec();
    runtime.pool_bytes = WORD as i64;
    (runtime.old_parent_bits, runtime.old_child_bits) = ((MARKED | WATCHED) as u8, MARKED as u8);
    runtime.stores_null = false;
    runtime.never_collect = ["minijl_caught", "minijl_identical", "minijl_compare_strings"].map(String::from).into();
    runtime
}

/// A module whose `main` runs the program.
pub fn generate(inference: &mut Inference, source: &Source, stresses_collector: bool) -> Result<Module> {
    let module = Module::new(source.name)?.with_runtime(runtime())?;
    let decisions = inlining::decide(inference);
    let (layouts, functions, pending, descriptors, permanent_objects, globals, global_roots, error) =
        Default::default();
    let mut unit = Unit {
        module: &module,
        inference,
        decisions,
        layouts,
        functions,
        pending,
        descriptors,
        permanent_objects,
        globals,
        global_roots,
        error,
    };
    let run = unit.entry_point("minijl.run", &unit.inference.statements.clone())?;
    let report = unit.entry_point("minijl.report", &[unit.inference.report])?;
    let lines = frames::Lines::of(source);
    while let Some(id) = unit.pending.pop() {
        unit.define(id, &lines)?;
    }
    unit.define_main([run, report], source, stresses_collector)?;
    unit.error.map_or(Ok(()), Err).map(|()| module)
}

impl Unit<'_> {
    /// A C function that calls these instances, which take no values.
    fn entry_point(&mut self, name: &str, instances: &[InstanceId]) -> Result<Symbol> {
        let symbol = self.module.declare_function(name, &Signature::new(&[], Ir::VOID))?;
        let b = self.module.define(symbol)?;
        for &id in instances {
            let site = self.is_in_library(id).then(|| b.int(Ir::I64, 0));
            b.call(self.function(id), site.as_slice());
        }
        b.ret(None);
        b.finish()?;
        self.module.mark(symbol, Attribute::Internal).map(|()| symbol)
    }

    /// Describes the program as the runtime's `Program` does, and hands it over.
    fn define_main(&mut self, [run, report]: [Symbol; 2], source: &Source, stresses_collector: bool) -> Result<()> {
        let roots =
            self.global_roots.iter().fold(Data::constant(), |data, &(global, offset)| data.address(global, offset));
        let [name, text] =
            [source.name, source.text].map(|text| self.permanent_object(Type::STRING, Some(text.into())));
        let program = Data::constant()
            .address(run, 0)
            .address(report, 0)
            .address(self.descriptor(Type::STRING), 0)
            .address(name, WORD as i64)
            .address(text, WORD as i64)
            .word(stresses_collector.into())
            .word(self.global_roots.len() as i64)
            .address(self.module.private_data(&roots.word(0))?, 0);
        let program = self.module.private_data(&program)?;
        let b = self.module.define(self.module.declare_function("main", &Signature::c(&[], CType::I32))?)?;
        b.call_named("minijl_start", &Signature::c(&[CType::Pointer], CType::Void), &[b.address_of(program)]);
        b.ret(Some(b.int(Ir::I32, 0)));
        b.finish()
    }

    fn is_in_library(&self, id: InstanceId) -> bool {
        self.inference.program.methods[self.inference[id].method.0].at.is_in_library()
    }

    /// Notes an error, and gives some other symbol to go on with.
    fn or_note(&mut self, symbol: Result<Symbol>) -> Symbol {
        symbol.unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            self.module.symbol("minijl.run").expect("it is declared first")
        })
    }
}
