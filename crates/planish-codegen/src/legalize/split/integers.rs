//! Integers of odd widths, which live in one wider register, and wide ones, which live in several words.

use super::{Parts, Splitter};
use crate::legalize::parts::scalar_parts;
use planish_ir::{BinOp, CastOp, Flags, IntPred, Intrinsic, Op, Type, Value, low_mask, sign_extend};
use smallvec::smallvec;

impl Splitter<'_> {
    /// Builds an operation, unless a constant operand decides it.
    pub(super) fn simplified(&mut self, op: BinOp, left: Value, right: Value) -> Value {
        use BinOp::*;
        let (f, ty) = (&*self.b.f, self.ty(left));
        match (op, f.as_signed(left), f.as_signed(right)) {
            (And, Some(left), Some(right)) => self.b.int(ty, left & right),
            (AShr, Some(left), Some(right @ 0..64)) => self.b.int(ty, left >> right),
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) | (And, _, Some(-1)) | (Mul, _, Some(1)) => left,
            (And | Mul | Shl | LShr | AShr, Some(0), _) => left,
            (Add | Or | Xor, Some(0), _) | (And, Some(-1), _) | (And | Mul, _, Some(0)) => right,
            _ => self.b.binary(op, left, right),
        }
    }

    pub(super) fn shifted(&mut self, op: BinOp, value: Value, amount: u32) -> Value {
        let amount = self.b.int(self.ty(value), amount.into());
        self.simplified(op, value, amount)
    }

    pub(super) fn resized(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        match (self.b.f.as_signed(value), self.b.f.as_unsigned(value)) {
            (Some(extended), Some(unsigned)) => self.b.int(ty, if signed { extended } else { unsigned as i64 }),
            _ => self.b.resize(value, ty, signed),
        }
    }

    /// The parts, with the spare bits of the last one set as an extension would.
    pub(super) fn extended(&mut self, value: Value, signed: bool) -> Parts {
        let mut parts = self.parts(value);
        self.extend_parts(&mut parts, self.ty(value).scalar_bits(), signed);
        parts
    }

    pub(super) fn extend_parts(&mut self, parts: &mut [Value], bits: u32, signed: bool) {
        let (last, used) = (parts.len() - 1, (bits - 1) % 64 + 1);
        let (top, ty) = (parts[last], self.ty(parts[last]));
        parts[last] = match self.b.f.as_unsigned(top) {
            _ if used == ty.scalar_bits() => top,
            Some(known) if signed => self.b.int(ty, sign_extend(known, used)),
            _ if signed => {
                let raised = self.shifted(BinOp::Shl, top, ty.scalar_bits() - used);
                self.shifted(BinOp::AShr, raised, ty.scalar_bits() - used)
            }
            _ => {
                let mask = self.b.int(ty, low_mask(used) as i64);
                self.simplified(BinOp::And, top, mask)
            }
        };
    }

    fn filler(&mut self, top: Value, signed: bool) -> Value {
        if signed { self.shifted(BinOp::AShr, top, 63) } else { self.b.zero(Type::I64) }
    }

    pub(super) fn integer_resize(&mut self, value: Value, ty: Type, signed: bool) -> Parts {
        let ((part, count), grows) = (scalar_parts(ty), ty.scalar_bits() > self.ty(value).scalar_bits());
        let mut parts = if grows { self.extended(value, signed) } else { self.parts(value) };
        parts[0] = self.resized(parts[0], part, signed);
        parts.truncate(count);
        if parts.len() < count {
            let filler = self.filler(parts[parts.len() - 1], signed);
            parts.resize(count, filler);
        }
        parts
    }

    pub(super) fn integer_compare(&mut self, pred: IntPred, left: Value, right: Value) -> Value {
        let [left, right] = [left, right].map(|side| self.extended(side, pred.is_signed()));
        let (last, f) = (left.len() - 1, &*self.b.f);
        let low_words_are = |fits: &dyn Fn(Value) -> bool| right[..last].iter().all(|&word| fits(word));
        let top_decides = match pred {
            _ if last == 0 => true,
            IntPred::Ult | IntPred::Uge | IntPred::Slt | IntPred::Sge => low_words_are(&|word| f.is_zero(word)),
            _ => !pred.is_equality() && low_words_are(&|word| f.is_all_ones(word)),
        };
        if top_decides {
            return self.b.icmp(pred, left[last], right[last]);
        } else if !pred.is_equality() {
            let [left, right] = [left, right].map(|parts| self.join(Type::I128, &parts));
            return self.b.icmp(pred, left, right);
        }
        let zero = self.b.zero(Type::I64);
        let differences = left.into_iter().zip(right).fold(zero, |any, (left, right)| {
            let difference = if left == right { zero } else { self.simplified(BinOp::Xor, left, right) };
            self.simplified(BinOp::Or, any, difference)
        });
        self.b.icmp(pred, differences, zero)
    }

    pub(super) fn integer_binary(&mut self, op: BinOp, left: Value, right: Value) -> Parts {
        if op.is_shift() {
            let parts = if op == BinOp::Shl { self.parts(left) } else { self.extended(left, op == BinOp::AShr) };
            let amount = self.extended(right, false)[0];
            return if let [part] = parts[..] {
                smallvec![self.simplified(op, part, amount)]
            } else {
                self.shift_words(op, parts, amount)
            };
        }
        let (first, second) = (self.parts(left), self.parts(right));
        match op {
            BinOp::Add | BinOp::Sub if first.len() > 1 => self.with_carries(op, &first, &second),
            BinOp::Mul
                if first.len() == 2 && self.fits_signed_word(left, &first) && self.fits_signed_word(right, &second) =>
            {
                self.full_product(first[0], second[0], Flags::NSW)
            }
            BinOp::Mul if first.len() > 1 => self.multiply_words(&first, &second),
            _ => first.into_iter().zip(second).map(|(left, right)| self.simplified(op, left, right)).collect(),
        }
    }

    fn fits_signed_word(&self, value: Value, parts: &[Value]) -> bool {
        let f = &*self.b.f;
        match (f.op(value), f.as_signed(parts[0]), f.as_signed(parts[1])) {
            (Op::Cast(CastOp::SExt), ..) => self.ty(f.operand(value, 0)).scalar_bits() <= 64,
            (_, Some(low), Some(high)) => low >> 63 == high,
            _ => false,
        }
    }

    fn with_carries(&mut self, op: BinOp, left: &[Value], right: &[Value]) -> Parts {
        let is_zero = |words: &[Value]| words.iter().all(|&word| self.b.f.is_zero(word));
        if is_zero(right) || (op == BinOp::Add && is_zero(left)) {
            return Parts::from_slice(if is_zero(right) { left } else { right });
        }
        if let (&[low, high], &[other_low, other_high]) = (left, right)
            && (is_zero(&[other_low]) || (op == BinOp::Add && is_zero(&[low])))
        {
            return smallvec![self.simplified(op, low, other_low), self.simplified(op, high, other_high)];
        }
        let [first, second] = [left, right].map(|parts| self.join(Type::I128, parts));
        let whole = self.b.binary(op, first, second);
        (0..left.len()).map(|index| self.part(whole, index, Type::I64)).collect()
    }

    fn full_product(&mut self, left: Value, right: Value, flags: Flags) -> Parts {
        if self.b.f.is_zero(left) || self.b.f.is_zero(right) {
            return smallvec![self.b.zero(Type::I64); 2];
        }
        let whole = self.b.inst(Op::Binary(BinOp::Mul), Type::I128, &[left, right]);
        self.b.f.set_flags(whole, flags);
        (0..2).map(|index| self.part(whole, index, Type::I64)).collect()
    }

    fn multiply_words(&mut self, left: &[Value], right: &[Value]) -> Parts {
        let (count, zero) = (left.len(), self.b.zero(Type::I64));
        let mut result: Parts = smallvec![zero; count];
        for (row, &factor) in left.iter().enumerate() {
            let mut carry = zero;
            for (column, &other) in (row..count - 1).zip(right) {
                let mut sum = self.full_product(factor, other, Flags::NONE);
                for addend in [result[column], carry] {
                    sum = self.with_carries(BinOp::Add, &sum, &[addend, zero]);
                }
                (result[column], carry) = (sum[0], sum[1]);
            }
            let top = self.simplified(BinOp::Mul, factor, right[count - 1 - row]);
            let top = self.simplified(BinOp::Add, top, carry);
            result[count - 1] = self.simplified(BinOp::Add, result[count - 1], top);
        }
        result
    }

    /// Shifts by the bits within a word first, and then by whole words.
    fn shift_words(&mut self, op: BinOp, mut words: Parts, amount: Value) -> Parts {
        let (count, leftward, known) = (words.len(), op == BinOp::Shl, self.b.f.as_unsigned(amount));
        let filler = self.filler(words[count - 1], op == BinOp::AShr);
        // Seen in this order, bits move toward the front.
        if leftward {
            words.reverse();
        }
        let mask = self.b.int(Type::I64, 63);
        let within = self.simplified(BinOp::And, amount, mask);
        for index in 0..count {
            let (word, next) = (words[index], words.get(index + 1).copied());
            words[index] = match next {
                Some(next) if !self.b.f.is_zero(within) && !self.b.f.is_zero(next) => match leftward {
                    true => self.b.intrinsic(Intrinsic::FShl, Type::I64, &[word, next, within]),
                    false => self.b.intrinsic(Intrinsic::FShr, Type::I64, &[next, word, within]),
                },
                Some(_) => self.simplified(if leftward { op } else { BinOp::LShr }, word, within),
                None => self.simplified(op, word, within),
            };
        }
        let moved = |words: &[Value], index: usize, by: u64| words.get(index + by as usize).copied().unwrap_or(filler);
        if let Some(known) = known {
            words = (0..count).map(|index| moved(&words, index, known / 64)).collect();
        }
        for step in (0..count.next_power_of_two().ilog2()).filter(|_| known.is_none()) {
            let bit = self.b.binary_imm(BinOp::And, amount, 64 << step);
            let moves = self.b.icmp_imm(IntPred::Ne, bit, 0);
            words =
                (0..count).map(|index| self.b.select(moves, moved(&words, index, 1 << step), words[index])).collect();
        }
        if leftward {
            words.reverse();
        }
        words
    }
}
