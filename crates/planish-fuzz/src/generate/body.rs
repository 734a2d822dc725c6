//! A function being written, and the values in scope.

use fastrand::Rng;
use planish_ir::{Type, TypeKind};
use std::fmt;

/// A local name or a constant.
#[derive(Clone, Debug)]
pub(super) struct Var {
    pub name: String,
    pub ty: Type,
}

/// With its type.
impl fmt::Display for Var {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?} {}", self.ty, self.name)
    }
}

/// A function that later ones may call.
#[derive(Clone)]
pub(super) struct Helper {
    /// Its convention, result and name.
    pub head: String,
    pub result: Type,
    pub params: Vec<Type>,
    pub may_throw: bool,
}

/// What a program is made of. Each program leaves much out, so that the rest meets more often.
#[derive(Clone)]
pub(super) struct Palette {
    pub types: Vec<Type>,
    pub julia: bool,
    pub memory: bool,
    /// Sets flags that may not hold. The interpreter then judges whether the program is still defined.
    pub daring: bool,
}

pub(super) struct Body<'r> {
    pub rng: &'r mut Rng,
    pub palette: Palette,
    /// The function's name, with its `@`.
    pub name: String,
    pub lines: Vec<String>,
    /// They go at the start of the entry block.
    pub allocas: Vec<String>,
    /// Values that dominate the current place. None is poison.
    pub pool: Vec<Var>,
    /// The variables that control flow merges. The first is the checksum.
    pub state: Vec<Var>,
    /// Pointers to at least `OBJECT_BYTES` initialized bytes, aligned to 16.
    pub objects: Vec<String>,
    pub helpers: Vec<Helper>,
    pub block: String,
    /// Whether an exception may leave the current place, and whether one leaves the function.
    pub may_throw: bool,
    pub throws: bool,
    /// How many more statements to write.
    pub budget: i32,
    names: u32,
}

pub(super) const OBJECT_BYTES: u64 = 64;

/// Appends an instruction with a result, and gives that.
macro_rules! value {
    ($body:expr, $ty:expr, $($text:tt)+) => {{
        let (ty, text) = ($ty, format!($($text)+));
        $body.define(ty, text)
    }};
}

/// Appends an instruction without a result.
macro_rules! effect {
    ($body:expr, $($text:tt)+) => {{
        let text = format!("  {}", format_args!($($text)+));
        $body.lines.push(text)
    }};
}
pub(super) use {effect, value};

impl<'r> Body<'r> {
    pub fn new(rng: &'r mut Rng, palette: &Palette, name: String) -> Self {
        let (lines, allocas, pool, state, objects, helpers) = Default::default();
        let (palette, block) = (palette.clone(), "entry".into());
        Self {
            rng,
            palette,
            name,
            lines,
            allocas,
            pool,
            state,
            objects,
            helpers,
            block,
            may_throw: false,
            throws: false,
            budget: 0,
            names: 0,
        }
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn define(&mut self, ty: Type, text: String) -> Var {
        let name = self.fresh("%v");
        self.lines.push(format!("  {name} = {text}"));
        Var { name, ty }
    }

    pub fn start_block(&mut self, label: &str) {
        self.lines.push(format!("{label}:"));
        self.block = label.into();
    }

    pub fn alloca(&mut self, ty: &str) -> String {
        let name = self.fresh("%slot");
        self.allocas.push(format!("  {name} = alloca {ty}, align 16"));
        name
    }

    /// The whole definition, given what stands between `define` and the body.
    pub fn finish(&self, header: &str) -> String {
        format!("define {header} {{\nentry:\n{}\n}}\n", [&self.allocas[..], &self.lines].concat().join("\n"))
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    pub fn any_type(&mut self) -> Type {
        self.palette.types[self.rng.usize(..self.palette.types.len())]
    }

    /// `value` in every lane. It wraps to the type.
    pub fn int(&self, ty: Type, value: i128) -> Var {
        splat(ty, |_| int_literal(ty, value))
    }

    pub fn constant(&mut self, ty: Type) -> Var {
        let (same, first) = (!self.one_in(3), self.literal(ty.scalar()));
        splat(ty, |_| if same { first.clone() } else { self.literal(ty.scalar()) })
    }

    fn literal(&mut self, ty: Type) -> String {
        if ty.has_floats() {
            let special = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
            let value = if self.rng.bool() { self.choose(&special) } else { f64::from(self.rng.i32(-300..300)) / 4.0 };
            return float_literal(ty, value);
        }
        let (bits, power) = (ty.scalar_bits().min(127), 1i128 << self.rng.u32(..ty.scalar_bits().min(127)));
        let value = match self.rng.u32(..10) {
            0..=3 => self.rng.i128(-2..10),
            4 => power,
            5 => power - 1,
            6 => -power,
            7 => (1 << (bits - 1)) - self.rng.i128(0..2),
            8 => self.rng.i128(-200..300),
            _ => self.rng.i128(..),
        };
        int_literal(ty, value)
    }

    /// A value of this type that depends on the program's input. Recent values are likelier.
    pub fn pick(&mut self, ty: Type) -> Var {
        let fitting: Vec<&Var> = self.pool.iter().chain(&self.state).filter(|var| var.ty == ty).collect();
        if !fitting.is_empty() && (ty.has_ptrs() || self.rng.u32(..8) != 0) {
            let from = if self.rng.bool() { fitting.len().saturating_sub(4) } else { 0 };
            return fitting[self.rng.usize(from..fitting.len())].clone();
        }
        let source = self.pick_number();
        let converted = self.convert(&source, ty);
        self.pool.push(converted.clone());
        converted
    }

    /// Any value that is not a pointer.
    pub fn pick_number(&mut self) -> Var {
        let numbers: Vec<&Var> = self.state.iter().chain(&self.pool).filter(|var| !var.ty.has_ptrs()).collect();
        let from = if self.rng.bool() { numbers.len().saturating_sub(4) } else { 0 };
        numbers[self.rng.usize(from..numbers.len())].clone()
    }

    pub fn operand(&mut self, ty: Type) -> Var {
        if self.one_in(3) { self.constant(ty) } else { self.pick(ty) }
    }

    pub fn binary(&mut self, op: &str, left: &Var, right: &Var) -> Var {
        value!(self, left.ty, "{op} {left}, {}", right.name)
    }

    pub fn binary_imm(&mut self, op: &str, left: &Var, right: i128) -> Var {
        self.binary(op, left, &self.int(left.ty, right))
    }

    pub fn compare(&mut self, predicate: &str, left: &Var, right: &Var) -> Var {
        let op = if left.ty.has_floats() { "fcmp" } else { "icmp" };
        value!(self, left.ty.with_scalar(Type::I1), "{op} {predicate} {left}, {}", right.name)
    }

    pub fn select(&mut self, condition: &Var, if_true: &Var, if_false: &Var) -> Var {
        value!(self, if_true.ty, "select {condition}, {if_true}, {if_false}")
    }

    pub fn cast(&mut self, op: &str, from: &Var, to: Type) -> Var {
        if from.ty == to { from.clone() } else { value!(self, to, "{op} {from} to {to:?}") }
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument.
    pub fn intrinsic(&mut self, name: &str, result: Type, args: &[&Var]) -> Var {
        value!(self, result, "call {result:?} @llvm.{name}.{}({})", mangle(args[0].ty), list(args))
    }
}

pub(super) fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub(super) fn mangle(ty: Type) -> String {
    let lanes = if ty.is_vector() { format!("v{}", ty.lanes()) } else { String::new() };
    format!("{lanes}{}{}", if ty.has_floats() { "f" } else { "i" }, ty.scalar_bits())
}

pub(super) fn splat(ty: Type, mut lane: impl FnMut(u32) -> String) -> Var {
    let name = match ty.lanes() {
        0 => lane(0),
        lanes => format!("<{}>", list((0..lanes).map(|index| format!("{:?} {}", ty.scalar(), lane(index))))),
    };
    Var { name, ty }
}

fn int_literal(ty: Type, value: i128) -> String {
    let spare = 128u32.saturating_sub(ty.scalar_bits());
    (value << spare >> spare).to_string()
}

/// Every format must hold `value` exactly.
fn float_literal(ty: Type, value: f64) -> String {
    let (bits, sign) = (value.to_bits(), u128::from(value.is_sign_negative()) << 15);
    let exponent = match bits >> 52 & 0x7ff {
        0 => sign,
        0x7ff => sign | 0x7fff,
        biased => sign | u128::from(biased + 16383 - 1023),
    };
    let fraction = u128::from(bits & ((1 << 52) - 1));
    match ty.kind() {
        TypeKind::X86Fp80 => format!("0xK{:020X}", exponent << 64 | u128::from(value != 0.0) << 63 | fraction << 11),
        TypeKind::Fp128 => format!("0xL{:032X}", (exponent << 112 | fraction << 60).rotate_left(64)),
        _ => format!("0x{bits:016X}"),
    }
}
