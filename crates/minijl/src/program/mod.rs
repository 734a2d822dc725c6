//! What a file defines: types, methods and globals, and the statements that it runs.

mod definitions;
mod signatures;
mod structs;
mod type_expressions;

pub use signatures::{Header, Parameter};

use crate::diagnostic::{Position, Result, Source};
use crate::flow::{Body, Constant};
use crate::inference::Builtin;
use crate::syntax::{self, Name};
use crate::types::{Declaration, Family, Nature, Type, Types};
use rustc_hash::FxHashMap;
use std::rc::Rc;

macro_rules! library {
    ($($name:literal)*) => {
        /// The part of Julia's `Base` that minijl has, itself in Julia.
        pub const LIBRARY: &[Source] = &[$(Source { name: $name, text: include_str!(concat!("../../library/", $name)) }),*];
    };
}

library!("types.jl" "core.jl" "integers.jl" "floats.jl" "ranges.jl" "tuples.jl" "arrays.jl" "iterators.jl"
    "reductions.jl" "sorting.jl" "broadcast.jl" "strings.jl" "printing.jl" "errors.jl");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GlobalId(pub usize);

/// Counts the times that a definition changed what earlier statements' calls would reach.
pub type World = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inlining {
    BySize,
    Always,
    Never,
}

/// What calls a method takes. Its body's first slots hold the parameters, the tuple of further arguments if it takes
/// any, the keywords, and the values of the type variables.
#[derive(Clone, Default)]
pub struct Signature {
    /// The first is that of the function itself.
    pub patterns: Vec<Type>,
    pub required: usize,
    pub rest: Option<Type>,
    pub keywords: Vec<Name>,
    pub bounds: Vec<Type>,
}

impl Signature {
    pub fn takes(&self, count: usize) -> bool {
        count >= self.required && (count <= self.patterns.len() || self.rest.is_some())
    }

    pub fn pattern(&self, position: usize) -> Type {
        self.patterns.get(position).copied().or(self.rest).expect("the method takes so many")
    }
}

pub struct Method {
    pub name: Name,
    pub at: Position,
    pub signature: Signature,
    pub body: Body,
    /// The first world that sees it.
    pub world: World,
    pub inlining: Inlining,
    /// Whether it is worth compiling for each type that an argument may have.
    pub specializes: bool,
}

pub struct Global {
    pub name: Name,
    pub declared: Option<Type>,
    pub is_constant: bool,
    pub is_assigned: bool,
    pub first_use: Position,
}

#[derive(Clone)]
pub enum Binding {
    Constant(Constant),
    Variable(GlobalId),
}

#[derive(Default)]
pub struct Program {
    pub types: Types,
    pub methods: Vec<Rc<Method>>,
    /// By the family of the function. Constructors are all under `Type`.
    pub tables: FxHashMap<Family, Vec<MethodId>>,
    pub builtins: FxHashMap<Type, Builtin>,
    pub globals: Vec<Global>,
    /// Each top-level statement is a method without arguments.
    pub statements: Vec<MethodId>,
    /// The program's own names, and the library's.
    names: [FxHashMap<Name, Binding>; 2],
}

impl Program {
    pub fn load(text: &str) -> Result<Self> {
        let own = syntax::parse(text, 0)?;
        let mut program = Self { types: Types::new(), ..Self::default() };
        for (name, ty) in Types::built_in_names() {
            let value = Constant::Singleton(program.types.type_of_type(ty));
            program.names[1].insert(name.into(), Binding::Constant(value));
        }
        let float = |value: f64| Constant::Bits(Type::FLOAT, value.to_bits());
        for (name, value) in [("nothing", Constant::NOTHING), ("Inf", float(f64::INFINITY)), ("NaN", float(f64::NAN))] {
            program.names[1].insert(name.into(), Binding::Constant(value));
        }
        for &(name, builtin) in Builtin::ALL {
            let function = program.declare_function(name, true);
            program.builtins.insert(function, builtin);
        }
        let library = (1..).zip(LIBRARY).map(|(file, source)| syntax::parse(source.text, file));
        program.define_all(library.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())?;
        program.define_all(own)?;
        match program.globals.iter().find(|global| !global.is_assigned) {
            Some(Global { name, first_use, .. }) => Err(first_use
                .error(format!("`{name:.80}` is not defined, or is a part of Julia that minijl does not support"))),
            None => Ok(program),
        }
    }

    fn declare_function(&mut self, name: &str, is_in_library: bool) -> Type {
        let function = self
            .types
            .declare(Declaration { is_in_library, ..Declaration::new(name, Nature::Function, Type::FUNCTION) });
        self.names[usize::from(is_in_library)].insert(name.into(), Binding::Constant(Constant::Singleton(function)));
        function
    }

    /// What a name means in the file of `at`. The library's names that start with `_` are its own.
    pub fn lookup(&self, name: &str, at: Position) -> Option<&Binding> {
        let is_visible = at.is_in_library() || !name.starts_with('_');
        self.own(name, at).or_else(|| self.names[1].get(name).filter(|_| is_visible))
    }

    fn own(&self, name: &str, at: Position) -> Option<&Binding> {
        self.names[usize::from(at.is_in_library())].get(name)
    }

    fn bind(&mut self, name: &Name, binding: Binding, at: Position) {
        self.names[usize::from(at.is_in_library())].insert(name.clone(), binding);
    }

    pub fn in_library(&self, name: &str, at: Position) -> Result<Binding> {
        self.names[1].get(name).cloned().ok_or_else(|| at.unsupported(format_args!("`Base.{name:.80}`")))
    }

    /// The type of a function or a constant that the compiler relies on.
    pub fn library_value(&self, name: &str) -> Type {
        match self.names[1].get(name) {
            Some(Binding::Constant(constant)) => constant.ty(),
            _ => unreachable!("the library defines `{name}`"),
        }
    }

    /// The file's own global variable of this name, which is made if need be.
    pub fn variable(&mut self, name: &Name, at: Position) -> Result<GlobalId> {
        match self.own(name, at) {
            Some(Binding::Variable(id)) => return Ok(*id),
            Some(Binding::Constant(_)) => {
                return Err(at.error(format!("`{name}` is a constant, and cannot be assigned")));
            }
            None => self.bind(name, Binding::Variable(GlobalId(self.globals.len())), at),
        }
        self.globals.push(Global {
            name: name.clone(),
            declared: None,
            is_constant: false,
            is_assigned: false,
            first_use: at,
        });
        Ok(GlobalId(self.globals.len() - 1))
    }

    /// Adds a method that calls can reach, unless it has no function.
    pub fn add_method(&mut self, method: Method) -> MethodId {
        let (id, signature) = (MethodId(self.methods.len()), &method.signature);
        let function = signature.patterns.first().map(|&function| self.types.loosened(function, &signature.bounds));
        if let Some(family) = function.and_then(|function| self.types.family(function)) {
            self.tables.entry(family).or_default().push(id);
        }
        self.methods.push(method.into());
        id
    }

    pub fn method(&self, id: MethodId) -> Rc<Method> {
        self.methods[id.0].clone()
    }
}
