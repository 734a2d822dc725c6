//! The function's own variadic arguments and result.

use super::Selector;
use crate::abi::{SAVED_INTS_END, SAVED_VECTORS_END};
use crate::opcodes::{X, variant};
use crate::regs::RAX;
use planish_codegen::mir::Anchor;
use planish_codegen::select::{Location, Mem, SelectCalls, Taken, bytes, read};
use planish_ir::{Align, Type, Value};
use smallvec::SmallVec;

impl Selector<'_> {
    pub(super) fn start_variadic_list(&mut self, list: Value) {
        let area = self.entry.save_area.unwrap_or_else(|| self.new_slot(SAVED_VECTORS_END as u64, Align::of(16)));
        let (list, Taken { ints, vectors, stack, .. }) = (self.address(list), self.entry.named);
        self.entry.save_area = Some(area);
        self.store_immediate(4, list, i32::from(ints) * 8);
        self.store_immediate(4, list.plus(4), SAVED_INTS_END as i32 + i32::from(vectors) * 16);
        for (field, target) in
            [(8, Mem::anchored(Anchor::IncomingArgs).plus(stack as i32)), (16, Mem::anchored(Anchor::Slot(area)))]
        {
            let address = self.lea(8, target);
            self.store_to(Type::PTR, list.plus(field), address);
        }
    }

    pub(super) fn return_values(&mut self, ret: Value) {
        let mut moves = self.returned_parts(ret);
        if let Some((_, kept)) =
            self.entry.result_address.filter(|_| self.entry.returns_address() && self.f.operands(ret).is_empty())
        {
            moves.push((Location::Reg(RAX), Type::PTR, kept));
        }
        moves
            .iter()
            .rev()
            .filter(|entry| entry.0 == Location::FloatStack)
            .for_each(|&(_, ty, value)| self.x87_push(ty, value));
        let mut operands = SmallVec::<[_; 4]>::new();
        for &(location, ty, value) in &moves {
            if let Location::Reg(reg) = location {
                self.pass_in(reg, ty, value);
                operands.push(read(reg));
            }
        }
        let is_wide = moves.iter().any(|entry| bytes(entry.1) > 16);
        self.emit(X::Ret, 0, &operands).variant = if is_wide { variant::WIDE_VECTORS } else { 0 };
    }
}
