//! Calls, invokes and tail calls.

use super::Selector;
use super::emit::{Source, attach_address};
use crate::opcodes::{X, variant};
use crate::regs::{CALL_CLOBBERS, R11, RAX, RSP};
use planish_codegen::mir::{Anchor, MInst, Reg};
use planish_codegen::select::{Location, Mem, Select, SelectCalls, bytes, def, read};
use planish_ir::{Attr, AttrSlot, GlobalId, Op, TailKind, Type, Value};
use smallvec::SmallVec;

impl Selector<'_> {
    pub(super) fn call(&mut self, call: Value) -> Option<Reg> {
        match self.f.op(self.f.operand(call, 0)) {
            Op::Global(_, Some(intrinsic)) => return self.intrinsic(call, intrinsic),
            Op::InlineAsm(asm) => return self.inline_assembly(call, self.cx.asm(asm)),
            _ if self.tail_call == Some(call) => {}
            _ => {
                self.emit_call(call, X::Call);
                self.receive_results(call);
            }
        }
        None
    }

    pub(super) fn call_library(&mut self, name: &str, args: &[(Reg, Reg)]) {
        let callee = self.cx.declare_function(name, self.cx.function_type(Type::VOID, &[], true));
        args.iter().for_each(|&(physical, value)| self.copy(physical, value));
        self.frame.has_calls = true;
        let inst = self.emit(X::Call, 0, &[]);
        inst.operands.extend(args.iter().map(|arg| read(arg.0)));
        (inst.address.anchor, inst.variant, inst.clobbers) = (Anchor::Global(callee), variant::DIRECT, CALL_CLOBBERS);
    }

    fn needs_got(&self, callee: GlobalId) -> bool {
        let global = self.cx.global(callee);
        !global.binds_locally() && self.cx.attrs(global.attrs, AttrSlot::Function).has(Attr::NonLazyBind)
    }

    /// `op` is `Call`, `Invoke` or `TailCall`.
    pub(super) fn emit_call(&mut self, call: Value, op: X) -> &mut MInst {
        let (f, cx, is_tail) = (self.f, self.cx, op == X::TailCall);
        let (mut moves, taken) = self.pass_arguments(call, is_tail, RSP);
        let info = f.op(call).call_info().expect("the value is a call");
        if cx.signature(info.ty).variadic && info.tail != TailKind::MustTail && moves.iter().all(|entry| entry.0 != RAX)
        {
            moves.push((RAX, Type::I32, self.int(taken.vectors.into())));
        }

        let callee = self.peel(f.operand(call, 0));
        let direct = if let Op::Global(id, _) = f.op(callee) { Some(id) } else { None };
        let target = match direct {
            Some(id) => self.needs_got(id).then(|| Mem::anchored(Anchor::Got(id)).into()),
            None if is_tail => {
                moves.push((R11, Type::PTR, self.reg(callee)));
                Some(Source::Reg(R11))
            }
            // Stack arguments may have taken a call to `memcpy`, but no store that the program can see.
            None => Some(self.source(f.operand(call, 0), 8)),
        };
        moves.iter().for_each(|&(physical, ty, value)| self.pass_in(physical, ty, value));
        let results = if is_tail { SmallVec::new() } else { self.result_locations(call) };
        let inst = self.emit(op, 0, &[]);
        match (target, direct) {
            (Some(Source::Reg(reg)), _) => inst.operands.push(read(reg)),
            (Some(Source::Mem(mem)), _) => attach_address(inst, op, mem),
            (_, id) => (inst.address.anchor, inst.variant) = (id.map_or(Anchor::None, Anchor::Global), variant::DIRECT),
        }
        inst.operands.extend(moves.iter().map(|entry| read(entry.0)));
        inst.operands.extend(
            results.iter().filter_map(|entry| if let Location::Reg(reg) = entry.1 { Some(def(reg)) } else { None }),
        );
        inst.clobbers = if is_tail { 0 } else { CALL_CLOBBERS };
        if moves.iter().any(|entry| bytes(entry.1) > 16) {
            inst.variant |= variant::WIDE_VECTORS;
        }
        inst
    }
}
