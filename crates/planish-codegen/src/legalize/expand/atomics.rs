//! Atomic operations in terms of `cmpxchg`, and that in terms of `libatomic`.

use super::Expander;
use planish_ir::{Access, BinOp, IntPred, Intrinsic, Op, Ordering, Place, RmwOp, Type, Value};

/// `memory_order_seq_cst`
const SEQ_CST: i64 = 5;

impl Expander<'_> {
    fn has_instruction_for(&self, ty: Type, access: Access) -> bool {
        let size = self.cx.store_size(ty);
        size <= self.target.atomic_bytes() && size.is_power_of_two() && size <= access.align.bytes()
    }

    fn as_integer(&self, ty: Type) -> Type {
        if ty.is_ptr() { ty } else { Type::int(self.cx.bits_of(ty)) }
    }

    fn exchange_if(&mut self, access: Access, address: Value, expected: Value, new: Value) -> Value {
        let op = Op::CmpXchg {
            access: Access { ordering: Ordering::SeqCst, ..access },
            failure: Ordering::SeqCst,
            weak: false,
        };
        let ty = self.cx.struct_type(&[self.f.ty(new), Type::I1]);
        self.inst(op, ty, &[address, expected, new])
    }

    pub(super) fn atomic_access(&mut self, inst: Value, access: Access) -> Option<Value> {
        let (address, is_load) = (self.f.address(inst)?, matches!(self.f.op(inst), Op::Load(_)));
        let value = if is_load { inst } else { self.f.operand(inst, 0) };
        let ty = self.f.ty(value);
        let is_one_move = self.cx.store_size(ty) <= 8 && self.has_instruction_for(ty, access);
        if is_one_move
            && !ty.is_vector()
            && (is_load || access.ordering != Ordering::SeqCst || self.target.has_ordered_stores())
        {
            return None;
        }
        let integer = self.as_integer(ty);
        if !is_load {
            let bits = self.bitcast(value, integer);
            return Some(self.inst(Op::AtomicRmw(RmwOp::Xchg, access), integer, &[address, bits]));
        }
        let bits = if is_one_move {
            self.inst(Op::Load(access), integer, &[address])
        } else if self.has_instruction_for(ty, access) {
            let zero = self.zero(integer);
            let outcome = self.exchange_if(access, address, zero, zero);
            self.extract_value(outcome, &[0])
        } else {
            let (size, align) = (self.cx.store_size(ty) as i64, self.cx.align_of(integer));
            let (size, order) = (self.int(Type::I64, size), self.int(Type::I32, SEQ_CST));
            let result = self.entry_alloca(integer, align);
            self.call_named("__atomic_load", Type::VOID, &[size, address, result, order]);
            self.load(integer, result, align)
        };
        Some(self.bitcast(bits, ty))
    }

    pub(super) fn compare_exchange(&mut self, inst: Value, access: Access) -> Option<Value> {
        let operands = self.operands_of(inst);
        let ty = self.f.ty(operands[1]);
        if self.has_instruction_for(ty, access) {
            return None;
        }
        let (size, align) = (self.cx.store_size(ty) as i64, self.cx.align_of(ty));
        let [expected, new] = [operands[1], operands[2]].map(|value| {
            let slot = self.entry_alloca(ty, align);
            self.store(value, slot, align);
            slot
        });
        let (size, order) = (self.int(Type::I64, size), self.int(Type::I32, SEQ_CST));
        let done =
            self.call_named("__atomic_compare_exchange", Type::I1, &[size, operands[0], expected, new, order, order]);
        let old = self.load(ty, expected, align);
        Some(self.pair_of(old, done))
    }

    pub(super) fn atomic_update(&mut self, inst: Value, op: RmwOp, access: Access) -> Option<Value> {
        let ((address, operand), ty) = (self.f.pair(inst), self.f.ty(inst));
        if self.has_instruction_for(ty, access) && self.selects(inst) {
            return None;
        }
        // A torn first guess only costs another turn of the loop.
        let integer = self.as_integer(ty);
        let guess = self.load(integer, address, access.align);
        let [before, body, after] = self.open_loop(inst);
        let seen = self.phi(body, integer, &[(before, guess)]);
        let old = self.bitcast(seen, ty);
        let new = self.updated(op, old, operand);
        let new = self.bitcast(new, integer);
        let outcome = self.exchange_if(access, address, seen, new);
        let (found, done) = (self.extract_value(outcome, &[0]), self.extract_value(outcome, &[1]));
        self.branch(done, after, body);
        self.f.add_incoming(seen, body, found);
        self.place = Place::Before(inst);
        Some(self.bitcast(found, ty))
    }

    fn updated(&mut self, op: RmwOp, old: Value, operand: Value) -> Value {
        match op {
            RmwOp::Xchg => operand,
            RmwOp::Add => self.binary(BinOp::Add, old, operand),
            RmwOp::Sub => self.binary(BinOp::Sub, old, operand),
            RmwOp::And => self.binary(BinOp::And, old, operand),
            RmwOp::Or => self.binary(BinOp::Or, old, operand),
            RmwOp::Xor => self.binary(BinOp::Xor, old, operand),
            RmwOp::FAdd => self.binary(BinOp::FAdd, old, operand),
            RmwOp::FSub => self.binary(BinOp::FSub, old, operand),
            RmwOp::Max => self.apply(Intrinsic::SMax, &[old, operand]),
            RmwOp::Min => self.apply(Intrinsic::SMin, &[old, operand]),
            RmwOp::UMax => self.apply(Intrinsic::UMax, &[old, operand]),
            RmwOp::UMin => self.apply(Intrinsic::UMin, &[old, operand]),
            RmwOp::FMax => self.apply(Intrinsic::MaxNum, &[old, operand]),
            RmwOp::FMin => self.apply(Intrinsic::MinNum, &[old, operand]),
            RmwOp::Nand => {
                let both = self.binary(BinOp::And, old, operand);
                self.not(both)
            }
            RmwOp::UIncWrap => {
                let (ty, wraps) = (self.f.ty(old), self.icmp(IntPred::Uge, old, operand));
                let (zero, next) = (self.zero(ty), self.binary_imm(BinOp::Add, old, 1));
                self.select(wraps, zero, next)
            }
            RmwOp::UDecWrap => {
                // Zero wraps to the largest value, so one compare covers both cases.
                let previous = self.binary_imm(BinOp::Add, old, -1);
                self.apply(Intrinsic::UMin, &[previous, operand])
            }
        }
    }
}
