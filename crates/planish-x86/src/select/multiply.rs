//! Multiplication, division and the overflow checks.

use super::Selector;
use super::emit::Source;
use crate::opcodes::X;
use crate::regs::{Cond, RAX, RDX};
use planish_codegen::mir::Reg;
use planish_codegen::select::{Mem, Select, SelectCalls, bytes, def, read};
use planish_ir::{BinOp, Flags, Intrinsic, Op, Value};
use planish_target::Feature;
use smallvec::smallvec;

/// How many users of a dividend are searched for the other half of a division.
const MAX_USERS: usize = 8;

/// The condition that holds after an overflow check's instruction if it overflowed.
pub fn overflow_condition(intrinsic: Intrinsic) -> Option<Cond> {
    use Intrinsic::*;
    match intrinsic {
        UAddOverflow | USubOverflow => Some(Cond::BELOW),
        SAddOverflow | SSubOverflow | SMulOverflow | UMulOverflow => Some(Cond::OVERFLOW),
        _ => None,
    }
}

impl Selector<'_> {
    fn multiply_by_immediate(&mut self, size: u8, source: Source, factor: i32) -> Reg {
        let result = self.unary(if i8::try_from(factor).is_ok() { X::ImulImm8 } else { X::ImulImm }, size, source);
        self.last().immediate = factor.into();
        result
    }

    /// Two steps of one cycle each beat the three cycles of `imul`.
    pub(super) fn times(&mut self, size: u8, value: Reg, factor: i64) -> Reg {
        let twos = factor.trailing_zeros().min(63);
        let by_lea =
            |this: &mut Self, value, odd: i64| this.lea(size, Mem::indexed(Some(value), value, odd.ilog2() as u8));
        let odd_part = match factor >> twos {
            1 => value,
            odd @ (3 | 5 | 9) => by_lea(self, value, odd),
            15 | 25 | 27 | 45 | 81 if twos == 0 => {
                let first = if factor % 5 == 0 { 5 } else { 9 };
                let partial = by_lea(self, value, first);
                by_lea(self, partial, factor / first)
            }
            _ if factor > 2 && ((factor - 1) as u64).is_power_of_two() => {
                let shifted = self.times(size, value, factor - 1);
                return self.alu(X::Add, size, shifted, value);
            }
            _ if factor > 2 && (factor as u64 + 1).is_power_of_two() && factor < 1 << 30 => {
                let shifted = self.times(size, value, factor + 1);
                return self.alu(X::Sub, size, shifted, value);
            }
            _ => match i32::try_from(factor) {
                Ok(factor) => return self.multiply_by_immediate(size, value.into(), factor),
                Err(_) => {
                    let factor = self.int(factor);
                    return self.alu(X::Imul, size, factor, value);
                }
            },
        };
        if twos == 0 { odd_part } else { self.alu(X::Shl, size, odd_part, Source::Imm(twos as i32)) }
    }

    pub(super) fn multiply(&mut self, inst: Value, size: u8) -> Reg {
        let (left, right) = self.best_order(self.f.pair(inst), size);
        let left = self.reg(left);
        match self.immediate(right) {
            // Even a product with one must write its register, whose upper half is taken to be zero.
            Some(1) => self.unary(X::Mov, size, left),
            Some(factor) => self.times(size, left, factor.into()),
            None => {
                let right = self.source(right, size);
                self.alu(X::Imul, size, left, right)
            }
        }
    }

    /// `rdx:rax = left * right`
    fn multiply_into_pair(&mut self, op: X, size: u8, operands: (Value, Value)) {
        let (left, right) = self.best_order(operands, size);
        let (left, right) = if self.f.is_constant(right) { (right, left) } else { (left, right) };
        let (left, right) = (self.reg(left), self.source(right, size));
        self.copy(RAX, left);
        self.emit_with(op, size, &[], right).operands.extend([read(RAX), def(RAX), def(RDX)]);
    }

    pub(super) fn full_product(&mut self, inst: Value) {
        let signed = self.f.flags(inst).has(Flags::NSW);
        let mut halves = [RAX, RDX];
        if self.has(Feature::Bmi2) && !signed {
            let (left, right) = self.best_order(self.f.pair(inst), 8);
            let (left, right) = (self.reg(left), self.source(right, 8));
            halves = [self.int_reg(), self.int_reg()];
            self.copy(RDX, left);
            self.emit_with(X::Mulx, 8, &[def(halves[1]), def(halves[0])], right).operands.push(read(RDX));
        } else {
            self.multiply_into_pair(if signed { X::ImulWide } else { X::MulWide }, 8, self.f.pair(inst));
        }
        self.define_parts(inst, |_, index| halves[index]);
    }

    pub(super) fn overflow_check(&mut self, call: Value, intrinsic: Intrinsic, condition: Cond) {
        let operands = (self.f.operand(call, 1), self.f.operand(call, 2));
        let size = || bytes(self.f.ty(operands.0));
        let results = match intrinsic {
            Intrinsic::UMulOverflow => {
                self.multiply_into_pair(X::MulWide, size(), operands);
                smallvec![RAX]
            }
            Intrinsic::SMulOverflow => {
                let size = size();
                let (left, right) = self.best_order(operands, size);
                smallvec![match (self.reg(left), self.source_or_immediate(right, size)) {
                    (left, Source::Imm(factor)) => self.multiply_by_immediate(size, left.into(), factor),
                    (left, right) => self.alu(X::Imul, size, left, right),
                }]
            }
            _ => self.carry_chain(matches!(intrinsic, Intrinsic::SAddOverflow | Intrinsic::UAddOverflow), operands),
        };
        self.define_parts(call, |this, index| results.get(index).copied().unwrap_or_else(|| this.set(condition)));
    }

    /// The first division in this block with the same operands and the other result.
    fn other_half(&self, inst: Value, op: BinOp) -> Option<Value> {
        let (f, operands) = (self.f, self.f.pair(inst));
        let other = match op {
            BinOp::UDiv => BinOp::URem,
            BinOp::URem => BinOp::UDiv,
            BinOp::SDiv => BinOp::SRem,
            _ => BinOp::SDiv,
        };
        let variable = if f.is_constant(operands.1) { operands.0 } else { operands.1 };
        let matches =
            |&user: &Value| f.op(user) == Op::Binary(other) && f.pair(user) == operands && f.block(user) == self.block;
        f.users(variable).take(MAX_USERS).find(matches)
    }

    /// Of a quotient and a remainder, whichever comes first computes both.
    pub(super) fn divide(&mut self, inst: Value, op: BinOp) -> Option<Reg> {
        let (f, (left, right), size) = (self.f, self.f.pair(inst), bytes(self.f.ty(inst)));
        let is_mutual =
            |&other: &Value| matches!(f.op(other), Op::Binary(op) if self.other_half(other, op) == Some(inst));
        let other = self.other_half(inst, op).filter(is_mutual);
        if let Some(earlier) = other.filter(|&other| f.comes_before(other, inst)) {
            self.own_reg(earlier);
            return None;
        }
        let signed = matches!(op, BinOp::SDiv | BinOp::SRem);
        let (left, right) = (self.reg(left), self.source(right, size));
        self.copy(RAX, left);
        if signed {
            self.emit(X::SignOfRax, size, &[read(RAX), def(RDX)]);
        } else {
            self.emit(X::MovImm, 8, &[def(RDX)]);
        }
        let divide = self.emit_with(if signed { X::Idiv } else { X::Div }, size, &[], right);
        divide.operands.extend([read(RAX), read(RDX), def(RAX), def(RDX)]);
        let (own, others) = if matches!(op, BinOp::UDiv | BinOp::SDiv) { (RAX, RDX) } else { (RDX, RAX) };
        if let Some(later) = other {
            self.define(later, others);
        }
        Some(own)
    }
}
