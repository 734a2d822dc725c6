//! Scalar evolution: the integers and pointers of one loop that advance by a fixed step, and how often it runs.
//!
//! An answer holds wherever the value is not poison. It is computed on demand, and stays true through edits that
//! erase no value that it names.

mod bounds;
mod exits;
mod linear;

pub use exits::ExitCount;
pub use linear::{Atom, Compound, Linear, Recurrence};

use super::SimpleLoop;
use crate::facts::visit_gep_terms;
use planish_ir::{BinOp, CastOp, Context, Flags, Function, IntPred, Op, Type, Value, low_mask};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const MAX_DEPTH: u32 = 16;
/// How far values from outside the loop are taken apart.
const MAX_INVARIANT_DEPTH: u32 = 4;
const MAX_TERMS: usize = 8;

pub struct Evolution<'a> {
    pub current: SimpleLoop<'a>,
    cx: &'a Context,
    known: FxHashMap<Value, Option<Recurrence>>,
    compounds: Vec<Compound>,
    /// The comparisons that hold on entry, once they are asked for.
    guards: Option<Vec<(IntPred, Linear, Linear)>>,
    /// What the guards are computed from.
    tested: Vec<Atom>,
    /// The narrow recurrences that were taken not to wrap, with their signedness, and whether more may be.
    assumptions: Vec<(Recurrence, bool)>,
    may_assume: bool,
    /// An invariant condition, and the outcome that selects are taken to see.
    supposed: Option<(Value, bool)>,
    /// The most back edges that the loop can take, once that is asked for.
    max_back_edges: Option<Option<u64>>,
    depth: u32,
    /// What is left for following flags through arithmetic, which is not remembered.
    fuel: u32,
}

impl<'a> Evolution<'a> {
    pub fn new(cx: &'a Context, current: SimpleLoop<'a>) -> Self {
        let known = FxHashMap::default();
        Self {
            current,
            cx,
            known,
            compounds: Vec::new(),
            guards: None,
            tested: Vec::new(),
            assumptions: Vec::new(),
            may_assume: false,
            supposed: None,
            max_back_edges: None,
            depth: 0,
            fuel: 0,
        }
    }

    pub fn compound(&self, index: u32) -> &Compound {
        &self.compounds[index as usize]
    }

    fn intern(&mut self, bits: u32, compound: Compound) -> Linear {
        const RECENT: usize = 64;
        let recent = self.compounds.len().saturating_sub(RECENT);
        let index =
            (recent..self.compounds.len()).find(|&index| self.compounds[index] == compound).unwrap_or_else(|| {
                self.compounds.push(compound);
                self.compounds.len() - 1
            });
        Linear::atom(bits, Atom::Compound(index as u32))
    }

    fn width(&self, ty: Type) -> Option<u32> {
        let bits = self.cx.bits_of(if ty.is_int() || ty.is_ptr() { ty } else { return None });
        (bits == 64 || (ty.is_int() && bits < 64)).then_some(bits)
    }

    /// How `value` evolves. `None` for anything but an integer of at most 64 bits or a pointer of 64.
    pub fn of(&mut self, f: &Function, value: Value) -> Option<Recurrence> {
        let bits = self.width(f.ty(value))?;
        if self.current.is_invariant(f, value) {
            return Some(self.of_invariant(f, value, bits, MAX_INVARIANT_DEPTH));
        }
        let is_decided = |(condition, _)| f.op(value) == Op::Select && f.operand(value, 0) == condition;
        let is_followed = matches!(f.op(value), Op::Phi | Op::Binary(_) | Op::Cast(_) | Op::Gep(_));
        if !(is_followed || self.supposed.is_some_and(is_decided)) || self.depth == MAX_DEPTH {
            return None;
        }
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        self.depth += 1;
        let found = match f.op(value) {
            Op::Phi => self.of_phi(f, value),
            Op::Select if let Some((_, truth)) = self.supposed => {
                self.of(f, f.operand(value, if truth { 1 } else { 2 }))
            }
            _ => self.of_operation(f, value, bits, &mut |this, operand| this.of(f, operand)),
        };
        self.depth -= 1;
        self.known.insert(value, found.clone());
        found
    }

    /// As `of`, but where that fails, takes it that extended counters do not wrap. All later answers then hold only
    /// for the iterations in which `assumptions` do.
    pub fn of_assuming(&mut self, f: &Function, value: Value) -> Option<Recurrence> {
        self.of(f, value).or_else(|| {
            self.max_back_edges(f);
            let (known, count) = (self.known.clone(), self.assumptions.len());
            self.known.retain(|_, found| found.is_some());
            self.may_assume = true;
            let found = self.of(f, value);
            self.may_assume = false;
            if found.is_none() {
                self.known = known;
                self.assumptions.truncate(count);
            }
            found
        })
    }

    /// As `of`, where an invariant condition has the given outcome. Other answers do not depend on that.
    pub fn of_supposing(&mut self, f: &Function, value: Value, supposed: (Value, bool)) -> Option<Recurrence> {
        self.max_back_edges(f);
        let known = std::mem::take(&mut self.known);
        self.supposed = Some(supposed);
        let found = self.of(f, value);
        (self.known, self.supposed) = (known, None);
        found
    }

    pub fn assumptions(&self) -> &[(Recurrence, bool)] {
        &self.assumptions
    }

    /// As `of`, for a value that does change.
    pub fn varying(&mut self, f: &Function, value: Value) -> Option<Recurrence> {
        if self.current.is_invariant(f, value) { None } else { self.of(f, value).filter(|found| !found.is_invariant()) }
    }

    fn of_invariant(&mut self, f: &Function, value: Value, bits: u32, depth: u32) -> Recurrence {
        if let Some(constant) = f.as_signed(value) {
            return Recurrence::invariant(Linear::constant(bits, constant));
        }
        let by_constant = || f.as_unsigned(f.operand(value, 1)).is_some();
        let is_linear = match f.op(value) {
            Op::Binary(BinOp::Add | BinOp::Sub)
            | Op::Gep(_)
            | Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) => true,
            Op::Binary(BinOp::Mul | BinOp::Shl | BinOp::Xor | BinOp::Or) => by_constant(),
            _ => false,
        };
        let operand = &mut |this: &mut Self, operand: Value| {
            Some(this.of_invariant(f, operand, this.width(f.ty(operand))?, depth - 1))
        };
        let parts =
            if is_linear && depth > 0 && f.is_inst(value) { self.of_operation(f, value, bits, operand) } else { None };
        parts.unwrap_or_else(|| match f.ty(value).is_ptr() {
            true => Recurrence { base: Some(value), ..Recurrence::invariant(Linear::constant(bits, 0)) },
            false => Recurrence::invariant(Linear::atom(bits, Atom::Value(value))),
        })
    }

    fn of_operation(
        &mut self,
        f: &Function,
        value: Value,
        bits: u32,
        of: &mut dyn FnMut(&mut Self, Value) -> Option<Recurrence>,
    ) -> Option<Recurrence> {
        let found = match f.op(value) {
            Op::Binary(op) => self.of_binary(f, value, op, bits, of)?,
            Op::Cast(CastOp::Trunc) => {
                let wide = of(self, f.operand(value, 0))?;
                Recurrence {
                    base: None,
                    start: self.truncate(&wide.start, bits),
                    step: self.truncate(&wide.step, bits),
                }
            }
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) => {
                let signed = op == CastOp::SExt || f.flags(value).has(Flags::NNEG);
                let wide = self.extended(f, f.operand(value, 0), signed)?;
                Recurrence {
                    base: None,
                    start: self.truncate(&wide.start, bits),
                    step: self.truncate(&wide.step, bits),
                }
            }
            Op::Gep(_) => {
                let base = of(self, f.operand(value, 0))?;
                self.add_offsets(f, value, base, of)?
            }
            _ => return None,
        };
        (found.start.terms.len() <= MAX_TERMS).then_some(found)
    }

    fn of_binary(
        &mut self,
        f: &Function,
        value: Value,
        op: BinOp,
        bits: u32,
        of: &mut dyn FnMut(&mut Self, Value) -> Option<Recurrence>,
    ) -> Option<Recurrence> {
        let ((left, right), zero) = (f.pair(value), Recurrence::invariant(Linear::constant(bits, 0)));
        Some(match op {
            BinOp::Add => of(self, left)?.plus_times(&of(self, right)?, 1),
            BinOp::Or if f.flags(value).has(Flags::DISJOINT) => of(self, left)?.plus_times(&of(self, right)?, 1),
            BinOp::Sub => of(self, left)?.plus_times(&of(self, right)?, -1),
            BinOp::Xor if f.is_all_ones(right) => {
                Recurrence::invariant(Linear::constant(bits, -1)).plus_times(&of(self, left)?, -1)
            }
            BinOp::Shl => {
                let amount = f.as_unsigned(right).filter(|&amount| amount < f.ty(value).scalar_bits().into())?;
                zero.plus_times(&of(self, left)?, 1 << amount)
            }
            BinOp::Mul => {
                let (left, right) = (of(self, left)?, of(self, right)?);
                let (varying, factor) = if right.is_invariant() { (left, right) } else { (right, left) };
                let factor = factor.is_invariant().then_some(factor.start)?;
                Recurrence {
                    base: None,
                    start: self.product(&varying.start, &factor),
                    step: self.product(&varying.step, &factor),
                }
            }
            _ => return None,
        })
    }

    fn add_offsets(
        &mut self,
        f: &Function,
        gep: Value,
        mut sum: Recurrence,
        of: &mut dyn FnMut(&mut Self, Value) -> Option<Recurrence>,
    ) -> Option<Recurrence> {
        let mut indices = SmallVec::<[(Value, i64); 2]>::new();
        sum.start = sum.start.offset(visit_gep_terms(f, self.cx, gep, |index, stride| indices.push((index, stride))));
        for (index, stride) in indices {
            let index = if f.ty(index) == Type::I64 { of(self, index)? } else { self.extended(f, index, true)? };
            sum = sum.plus_times(&index, stride);
        }
        Some(sum)
    }

    fn of_phi(&mut self, f: &Function, phi: Value) -> Option<Recurrence> {
        if f.block(phi) != self.current.header {
            return None;
        }
        self.known.insert(phi, None);
        let (start, next) = self.current.start_and_next(f, phi);
        let first = self.of(f, start)?;
        if let Some(step) = self.step_from(f, phi, next, first.start.bits) {
            return Some(Recurrence { step, ..first });
        }
        // The phi may trail another one.
        let ahead = self.of(f, next)?;
        (ahead.base == first.base && ahead.start == first.start.clone().plus(&ahead.step))
            .then_some(Recurrence { step: ahead.step, ..first })
    }

    /// What is added to `phi` on the way to `value`, if all of it is invariant.
    fn step_from(&mut self, f: &Function, phi: Value, mut value: Value, bits: u32) -> Option<Linear> {
        let (current, mut step) = (self.current, Recurrence::invariant(Linear::constant(bits, 0)));
        let invariant =
            &mut |this: &mut Self, value: Value| if current.is_invariant(f, value) { this.of(f, value) } else { None };
        for _ in 0..4 * MAX_DEPTH {
            if value == phi {
                return step.is_invariant().then_some(step.start);
            }
            (step, value) = match f.op(value) {
                _ if current.is_invariant(f, value) => return None,
                Op::Gep(_) => (self.add_offsets(f, value, step, invariant)?, f.operand(value, 0)),
                Op::Binary(op) if op == BinOp::Add || op == BinOp::Sub || f.flags(value).has(Flags::DISJOINT) => {
                    let (left, right) = f.pair(value);
                    let (rest, added) =
                        if op != BinOp::Sub && current.is_invariant(f, left) { (right, left) } else { (left, right) };
                    (step.plus_times(&invariant(self, added)?, if op == BinOp::Sub { -1 } else { 1 }), rest)
                }
                _ => return None,
            };
        }
        None
    }

    /// How `value`, an integer of at most 64 bits, evolves once it is extended to 64.
    pub fn extended(&mut self, f: &Function, value: Value, signed: bool) -> Option<Recurrence> {
        self.fuel = 2 * MAX_DEPTH;
        self.extended_within_fuel(f, value, signed)
    }

    fn extended_within_fuel(&mut self, f: &Function, value: Value, signed: bool) -> Option<Recurrence> {
        if self.width(f.ty(value))? == 64 {
            return self.of(f, value);
        }
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let found = self.extended_by_flags(f, value, signed).or_else(|| {
            let narrow = self.of(f, value)?;
            if narrow.is_invariant() {
                return Some(Recurrence::invariant(self.extend(f, &narrow.start, signed)));
            }
            let step = narrow.step.as_constant()?;
            // What starts at zero or above and grows without signed overflow is never negative.
            let grows = step > 0 && self.range(f, &narrow.start).is_non_negative() && self.never_wraps(f, value, true);
            if !grows && !self.stays_in_range(f, &narrow.start, step, signed) {
                if !self.may_assume || narrow.start.bits < 32 {
                    return None;
                }
                self.assumptions.push((narrow.clone(), signed));
            }
            Some(Recurrence {
                base: None,
                start: self.extend(f, &narrow.start, signed),
                step: Linear::constant(64, step),
            })
        });
        self.depth -= 1;
        found
    }

    /// An extension passes through arithmetic that promises not to wrap.
    fn extended_by_flags(&mut self, f: &Function, value: Value, signed: bool) -> Option<Recurrence> {
        self.fuel = self.fuel.checked_sub(1).filter(|_| f.is_inst(value))?;
        let promises =
            |inst: Value| f.flags(inst).has_any(Flags::DISJOINT | if signed { Flags::NSW } else { Flags::NUW });
        let operand = &mut |this: &mut Self, operand: Value| this.extended_within_fuel(f, operand, signed);
        match f.op(value) {
            Op::Binary(op)
                if promises(value)
                    && (op != BinOp::Mul
                        || f.is_constant(f.operand(value, 1))
                        || !self.current.is_invariant(f, value)) =>
            {
                self.of_binary(f, value, op, 64, operand).filter(|found| found.start.terms.len() <= MAX_TERMS)
            }
            Op::Cast(CastOp::ZExt) => {
                self.extended_within_fuel(f, f.operand(value, 0), f.flags(value).has(Flags::NNEG))
            }
            Op::Cast(CastOp::SExt) if signed => operand(self, f.operand(value, 0)),
            Op::Cast(CastOp::Trunc) if promises(value) => operand(self, f.operand(value, 0)),
            Op::Phi if f.block(value) == self.current.header => {
                let (start, next) = self.current.start_and_next(f, value);
                let (added, sign) = self.increment(f, value, next).filter(|_| promises(next))?;
                Some(Recurrence { step: operand(self, added)?.start.times(sign), ..operand(self, start)? })
            }
            _ => None,
        }
    }

    /// The invariant that `sum` adds to `value`, with 1, or takes from it, with -1.
    fn increment(&self, f: &Function, value: Value, sum: Value) -> Option<(Value, i64)> {
        let found = match (f.op(sum), f.operands(sum)) {
            (Op::Binary(BinOp::Add), &[left, right]) if left == value => (right, 1),
            (Op::Binary(BinOp::Add), &[left, right]) if right == value => (left, 1),
            (Op::Binary(BinOp::Sub), &[left, right]) if left == value => (right, -1),
            _ => return None,
        };
        self.current.is_invariant(f, found.0).then_some(found)
    }

    /// Whether flags promise that `value` goes from each iteration to the next without wrapping around.
    pub fn never_wraps(&self, f: &Function, mut value: Value, signed: bool) -> bool {
        let mut phi = None;
        for _ in 0..MAX_DEPTH {
            let varying = |operand: &&Value| !self.current.is_invariant(f, **operand);
            let promises = match f.op(value) {
                Op::Phi if phi == Some(value) => return true,
                Op::Phi if phi.is_none() && f.block(value) == self.current.header => {
                    (phi, value) = (Some(value), self.current.start_and_next(f, value).1);
                    continue;
                }
                Op::Binary(BinOp::Add | BinOp::Sub) => f.flags(value).has(if signed { Flags::NSW } else { Flags::NUW }),
                Op::Gep(_) => !signed && f.flags(value).has(Flags::INBOUNDS),
                _ => false,
            };
            let mut operands = f.operands(value).iter().filter(varying);
            match (operands.next(), operands.next()) {
                (Some(&only), None) if promises => value = only,
                _ => return false,
            }
        }
        false
    }

    pub fn product(&mut self, left: &Linear, right: &Linear) -> Linear {
        match (left.as_constant(), right.as_constant()) {
            (Some(factor), _) => right.times(factor),
            (_, Some(factor)) => left.times(factor),
            // Without the constant, neighbouring rows of a matrix differ by a plain multiple.
            _ => {
                let rest = Compound::Product(left.clone().offset(left.constant.wrapping_neg()), right.clone());
                self.intern(left.bits, rest).plus_times(right, left.constant)
            }
        }
    }

    pub fn truncate(&self, wide: &Linear, bits: u32) -> Linear {
        let mut narrow = Linear::constant(bits, wide.constant);
        for &(atom, factor) in &wide.terms {
            narrow = match atom {
                Atom::Compound(index)
                    if let Compound::Extension(inner, _) = self.compound(index)
                        && inner.bits >= bits =>
                {
                    narrow.plus_times(inner, factor)
                }
                _ => narrow.plus_times(&Linear::atom(bits, atom), factor),
            };
        }
        narrow
    }

    /// Extends to 64 bits.
    pub fn extend(&mut self, f: &Function, narrow: &Linear, signed: bool) -> Linear {
        let mask = low_mask(narrow.bits);
        if narrow.bits == 64 || narrow.terms.is_empty() {
            let constant = if signed { narrow.constant } else { narrow.constant & mask as i64 };
            return Linear { bits: 64, constant, terms: narrow.terms.clone() };
        }
        let rest = narrow.clone().offset(narrow.constant.wrapping_neg());
        let (range, shift) = (self.range(f, &rest), i128::from(narrow.constant));
        let (low, high, limits) = match signed {
            true => (i128::from(range.smin), i128::from(range.smax), -i128::from(mask / 2) - 1..=i128::from(mask / 2)),
            false => (range.umin.into(), range.umax.into(), 0..=i128::from(mask)),
        };
        if limits.contains(&(low + shift)) && limits.contains(&(high + shift)) {
            return self
                .intern(64, Compound::Extension(rest, signed && !range.is_non_negative()))
                .offset(narrow.constant);
        }
        self.intern(64, Compound::Extension(narrow.clone(), signed))
    }

    /// The value in the iteration with this 64-bit number. For a pointer, its offset from the base.
    pub fn at_iteration(&mut self, recurrence: &Recurrence, iteration: &Linear) -> Linear {
        let iteration = self.truncate(iteration, recurrence.start.bits);
        let travel = self.product(&iteration, &recurrence.step);
        let mut value = recurrence.start.clone().offset(travel.constant);
        for &(atom, factor) in &travel.terms {
            value = match atom {
                Atom::Compound(index)
                    if let Compound::Quotient { sum, divisor, exact: true } = self.compound(index)
                        && factor % *divisor as i64 == 0 =>
                {
                    value.plus_times(sum, factor / *divisor as i64)
                }
                _ => value.plus_times(&Linear::atom(travel.bits, atom), factor),
            };
        }
        value
    }
}
