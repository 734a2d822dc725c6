//! Computes the sums of scalar evolution in a loop's preheader.

use planish_analysis::control::{Atom, Compound, Evolution, Linear, Recurrence};
use planish_ir::{BinOp, Builder, CastOp, Context, Flags, Function, IntPred, Intrinsic, Type, Value, low_mask};

/// Computes each sum once, without flags. A result is poison if a value in the sum is.
pub struct Expander<'a> {
    cx: &'a Context,
    before: Value,
    made: Vec<(Linear, Value)>,
}

impl<'a> Expander<'a> {
    /// Builds before an instruction that the preheader of the loop dominates or holds.
    pub fn before(cx: &'a Context, before: Value) -> Self {
        Self { cx, before, made: Vec::new() }
    }

    pub fn builder<'f>(&self, f: &'f mut Function) -> Builder<'f>
    where
        'a: 'f,
    {
        Builder::before(f, self.cx, self.before)
    }

    pub fn integer(&mut self, f: &mut Function, evolution: &Evolution, sum: &Linear) -> Value {
        const RECENT: usize = 64;
        let ty = Type::int(sum.bits);
        if sum.terms.is_empty() {
            return f.int(self.cx, ty, sum.constant);
        }
        if let Some(made) = self.made.iter().rev().take(RECENT).find(|made| made.0 == *sum) {
            return made.1;
        }
        // A factor that all the terms share is applied once.
        let shared = sum.terms.iter().map(|term| term.1.trailing_zeros()).min().unwrap_or(0);
        let value = match sum.terms[..] {
            _ if sum.constant != 0 => {
                let rest = self.integer(f, evolution, &sum.clone().offset(sum.constant.wrapping_neg()));
                self.builder(f).binary_imm(BinOp::Add, rest, sum.constant)
            }
            _ if shared != 0 => {
                let terms = sum.terms.iter().map(|&(atom, factor)| (atom, factor >> shared)).collect();
                let rest = self.integer(f, evolution, &Linear { terms, ..*sum });
                self.builder(f).binary_imm(BinOp::Shl, rest, shared.into())
            }
            [(atom, factor)] if factor == 1 || sum.bits == 1 => self.atom(f, evolution, atom, ty),
            [(atom, factor)] => {
                let atom = self.integer(f, evolution, &Linear::atom(sum.bits, atom));
                if factor == -1 {
                    self.builder(f).neg(atom)
                } else {
                    self.builder(f).binary_imm(BinOp::Mul, atom, factor)
                }
            }
            _ => {
                // Taking a negative term off last saves a negation.
                let (atom, factor) =
                    *sum.terms.iter().rfind(|term| term.1 < 0).unwrap_or(&sum.terms[sum.terms.len() - 1]);
                let (op, size) = if factor < 0 { (BinOp::Sub, factor.wrapping_neg()) } else { (BinOp::Add, factor) };
                let term = Linear::atom(sum.bits, atom);
                let rest = self.integer(f, evolution, &sum.clone().plus_times(&term, factor.wrapping_neg()));
                let last = self.integer(f, evolution, &term.times(size));
                self.builder(f).binary(op, rest, last)
            }
        };
        self.made.push((sum.clone(), value));
        value
    }

    fn atom(&mut self, f: &mut Function, evolution: &Evolution, atom: Atom, ty: Type) -> Value {
        let whole = match atom {
            Atom::Value(value) if f.ty(value).is_ptr() => self.builder(f).cast(CastOp::PtrToInt, value, Type::I64),
            Atom::Value(value) => value,
            Atom::Compound(index) => self.compound(f, evolution, evolution.compound(index)),
        };
        self.builder(f).resize(whole, ty, false)
    }

    fn compound(&mut self, f: &mut Function, evolution: &Evolution, compound: &Compound) -> Value {
        match compound {
            Compound::Product(left, right) => {
                let [left, right] = [left, right].map(|sum| self.integer(f, evolution, sum));
                self.builder(f).binary(BinOp::Mul, left, right)
            }
            Compound::Extension(narrow, signed) => {
                let narrow = self.integer(f, evolution, narrow);
                self.builder(f).resize(narrow, Type::I64, *signed)
            }
            Compound::Quotient { sum, divisor, .. } => {
                let sum = self.integer(f, evolution, sum);
                match divisor.is_power_of_two() {
                    true => self.builder(f).binary_imm(BinOp::LShr, sum, divisor.trailing_zeros().into()),
                    false => self.builder(f).binary_imm(BinOp::UDiv, sum, *divisor as i64),
                }
            }
            Compound::Minimum(left, right) => {
                // Where one count ends the loop at once, the other need not mean anything.
                let operands = [left, right].map(|sum| self.defined(f, evolution, sum));
                let ty = f.ty(operands[0]);
                self.builder(f).intrinsic(Intrinsic::UMin, ty, &operands)
            }
            Compound::When(pred, left, right, value) => {
                let [left, right, value] = [left, right, value].map(|sum| self.integer(f, evolution, sum));
                let mut builder = self.builder(f);
                let (holds, zero) = (builder.icmp(*pred, left, right), builder.zero(builder.f.ty(value)));
                builder.select(holds, value, zero)
            }
        }
    }

    /// As `integer`, but never poison.
    pub fn defined(&mut self, f: &mut Function, evolution: &Evolution, sum: &Linear) -> Value {
        let value = self.integer(f, evolution, sum);
        if evolution.is_defined(f, sum) { value } else { self.builder(f).freeze(value) }
    }

    /// Whether a narrow counter that the evolution assumed not to wrap keeps to that up to the iteration `last`.
    pub fn never_wraps(
        &mut self,
        f: &mut Function,
        evolution: &mut Evolution,
        (counter, signed): (&Recurrence, bool),
        last: Value,
    ) -> Value {
        let step = counter.step.as_constant().expect("an assumption has a constant step");
        let (start, most) = (evolution.extend(f, &counter.start, signed), low_mask(counter.start.bits) as i64);
        let lowest = if signed { -(most / 2) - 1 } else { 0 };
        let room = start.offset(-if step > 0 { lowest + most } else { lowest }).times(-step.signum());
        let (room, mut builder) = (self.integer(f, evolution, &room), self.builder(f));
        let steps = builder.binary_imm(BinOp::UDiv, room, step.abs());
        builder.icmp(IntPred::Ule, last, steps)
    }

    /// `sum` itself, or with a base the pointer that many bytes past it.
    pub fn value(&mut self, f: &mut Function, evolution: &Evolution, base: Option<Value>, sum: &Linear) -> Value {
        let Some(mut pointer) = base else { return self.integer(f, evolution, sum) };
        for part in [sum.clone().offset(sum.constant.wrapping_neg()), Linear::constant(64, sum.constant)] {
            if !part.is_zero() {
                let offset = self.integer(f, evolution, &part);
                pointer = self.builder(f).gep(Type::I8, Flags::NONE, pointer, &[offset]);
            }
        }
        pointer
    }
}
