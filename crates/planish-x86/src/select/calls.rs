//! Calls, invokes and tail calls.

use super::emit::{Mem, Source, attach_address, def, read};
use super::{Selector, bytes};
use crate::abi::{self, Arguments, Location};
use crate::opcodes::{X, variant};
use crate::regs::{CALL_CLOBBERS, CALLEE_SAVED, R11, R13, RAX, RDI, RDX, RSI, RSP};
use planish_codegen::legalize::joined_parts;
use planish_codegen::mir::{Anchor, MInst, Reg};
use planish_ir::{Align, Attr, AttrSlot, GlobalId, Op, TailKind, Type, Value};
use smallvec::SmallVec;

enum Passing {
    Part(Value, Location),
    /// The address, the offset among the stack arguments and the size of a `byval` argument.
    Copy(Value, u64, u64),
}

/// Each thing to pass, with the index of its argument.
type Plan = SmallVec<[(usize, Passing); 8]>;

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

    fn plan_arguments(&mut self, call: Value) -> (Plan, Arguments) {
        let (f, cx, conv) = (self.f, self.cx, self.f.call_conv(self.cx, call));
        let (mut plan, mut arguments) = (Plan::new(), Arguments::new(cx, conv));
        for (index, arg) in f.call_args(call).iter().enumerate() {
            let [site, callee] = f.call_attrs(cx, call, AttrSlot::Param(index));
            let moves_it = |attrs: &planish_ir::AttrSet| {
                [Attr::ByVal, Attr::StructRet, Attr::SwiftSelf, Attr::Nest].iter().any(|&attr| attrs.has(attr))
            };
            let attrs = if moves_it(site) || !moves_it(callee) { site } else { callee };
            if site.has(Attr::SwiftError) {
                self.refuse("a `swifterror` argument");
            } else if let Some((offset, size)) = arguments.by_value(cx, attrs) {
                plan.push((index, Passing::Copy(*arg, offset, size)));
                continue;
            }
            for (&part, abi_part) in joined_parts(f, arg).iter().zip(self.abi_parts(f.ty(*arg))) {
                plan.push((index, Passing::Part(part, arguments.next(abi_part, attrs))));
            }
        }
        if let Err(error) =
            abi::check_convention(conv, true).and_then(|()| Self::check_stack_arguments(&arguments, conv))
        {
            self.fault.get_or_insert(error);
            plan.clear();
        }
        (plan, arguments)
    }

    pub(super) fn call_library(&mut self, name: &str, args: &[(Reg, Reg)]) {
        let callee = self.cx.declare_function(name, self.cx.function_type(Type::VOID, &[], true));
        args.iter().for_each(|&(physical, value)| self.copy(physical, value));
        self.machine.frame.has_calls = true;
        let inst = self.emit(X::Call, 0, &[]);
        inst.operands.extend(args.iter().map(|arg| read(arg.0)));
        (inst.address.anchor, inst.variant, inst.clobbers) = (Anchor::Global(callee), variant::DIRECT, CALL_CLOBBERS);
    }

    fn copy_any_size(&mut self, to: Mem, from: Mem, size: u64) {
        if self.target.copies_inline(size) {
            return self.copy_memory(to, from, size, false);
        }
        let args = [(RDI, self.lea(8, to)), (RSI, self.lea(8, from)), (RDX, self.int(size as i64))];
        self.call_library("memcpy", &args);
    }

    fn needs_got(&self, callee: GlobalId) -> bool {
        let global = self.cx.global(callee);
        !global.binds_locally() && self.cx.attrs(global.attrs, AttrSlot::Function).has(Attr::NonLazyBind)
    }

    /// `op` is `Call`, `Invoke` or `TailCall`.
    pub(super) fn emit_call(&mut self, call: Value, op: X) -> &mut MInst {
        let (f, cx, is_tail) = (self.f, self.cx, op == X::TailCall);
        let (plan, arguments) = self.plan_arguments(call);
        self.entry.overwrites_arguments |= is_tail && arguments.stack != 0;
        let outgoing = if is_tail { Mem::anchored(Anchor::IncomingArgs) } else { Mem::at(RSP, 0) };
        let (mut moves, mut staged) = (SmallVec::<[(Reg, Type, Reg); 8]>::new(), Vec::new());
        for (index, passing) in &plan {
            match *passing {
                // A tail call overwrites the caller's own arguments, which these may be.
                Passing::Copy(address, offset, size) if is_tail => {
                    let (from, stage) =
                        (self.address(address), Mem::anchored(Anchor::Slot(self.new_slot(size, Align::of(8)))));
                    self.copy_any_size(stage, from, size);
                    staged.push((outgoing.plus(offset as i32), stage, size));
                }
                Passing::Copy(address, offset, size) => {
                    let from = self.address(address);
                    self.copy_any_size(outgoing.plus(offset as i32), from, size);
                }
                Passing::Part(value, _) if f.is_undef_or_poison(value) => {}
                // The epilogue puts the caller's own argument back in this register.
                Passing::Part(_, Location::Reg(reg)) if is_tail && CALLEE_SAVED.contains(reg) => {}
                Passing::Part(_, Location::Reg(R13)) if self.entry.pinned.is_some() => {}
                Passing::Part(value, location) => {
                    let ty = f.ty(value);
                    let attrs = if bytes(ty) < 4 { &f.call_attrs(cx, call, AttrSlot::Param(*index))[..] } else { &[] };
                    match (location, self.immediate(value).filter(|_| bytes(ty) >= 4)) {
                        (Location::Reg(reg), _) => moves.push((reg, ty, self.passed_reg(value, attrs))),
                        (Location::Stack(offset), Some(known)) => {
                            self.store_immediate(8, outgoing.plus(offset as i32), known)
                        }
                        (Location::Stack(offset), None) => {
                            let (stored, value) =
                                (if ty.is_int() { Type::I64 } else { ty }, self.passed_reg(value, attrs));
                            self.store_to(stored, outgoing.plus(offset as i32), value);
                        }
                        (Location::X87, _) => unreachable!("arguments never go on the x87 stack"),
                    }
                }
            }
        }
        staged.into_iter().for_each(|(to, from, size)| self.copy_any_size(to, from, size));
        let info = f.op(call).call_info().expect("the value is a call");
        if cx.signature(info.ty).variadic && info.tail == TailKind::MustTail {
            self.forward_unnamed_registers();
            let with_type = |&(physical, kept): &(Reg, Reg)| {
                (physical, if physical.index() < 32 { Type::I64 } else { Type::FP128 }, kept)
            };
            moves.extend(self.entry.forwarded.iter().map(with_type));
        } else if cx.signature(info.ty).variadic && moves.iter().all(|entry| entry.0 != RAX) {
            moves.push((RAX, Type::I32, self.int(arguments.vectors.into())));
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
        if !is_tail {
            let frame = &mut self.machine.frame;
            (frame.has_calls, frame.outgoing) = (true, frame.outgoing.max(arguments.stack as u32));
            frame.align = frame.align.max(arguments.stack_align);
            self.out.returns_twice |= f.call_has(cx, call, AttrSlot::Function, Attr::ReturnsTwice);
        }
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

    fn result_locations(&self, call: Value) -> SmallVec<[(Type, Location); 4]> {
        let parts = self.abi_parts(self.f.ty(call));
        let locations = abi::result_locations(self.f.call_conv(self.cx, call), &parts);
        parts.iter().map(|part| part.ty).zip(locations.expect("larger results go through memory")).collect()
    }

    pub(super) fn receive_results(&mut self, call: Value) {
        if self.f.ty(call) == Type::VOID {
            return;
        }
        let (locations, mut wanted) = (self.result_locations(call), self.wanted_parts(call));
        if wanted.is_empty() && self.is_wanted(call) {
            wanted.push((0, call));
        }
        let is_extended = || self.f.call_has(self.cx, call, AttrSlot::Result, Attr::ZeroExt);
        let needs_mask = locations.iter().any(|entry| entry.0 == Type::I1) && !is_extended();
        let mut bits = SmallVec::<[(Value, Reg); 2]>::new();
        for &(index, part) in &wanted {
            match locations[index] {
                (Type::I1, Location::Reg(reg)) if needs_mask => bits.push((part, self.capture(reg))),
                (_, Location::Reg(reg)) => self.define(part, reg),
                _ => {}
            }
        }
        for (part, byte) in bits {
            let bit = self.low_bit(byte);
            self.define(part, bit);
        }
        // The x87 stack must be emptied even of results that nothing uses.
        for (index, &(ty, _)) in locations.iter().enumerate().filter(|entry| entry.1.1 == Location::X87) {
            let value = self.x87_pop(ty);
            wanted.iter().filter(|part| part.0 == index).for_each(|part| self.define(part.1, value));
        }
    }

    /// The call that `ret` can be replaced by a jump to the callee of.
    pub(super) fn tail_call_before(&mut self, ret: Value) -> Option<Value> {
        let (f, cx) = (self.f, self.cx);
        let is_real_call = |&inst: &Value| matches!(f.op(inst), Op::Call(_)) && f.intrinsic(inst).is_none();
        // Between a `musttail` call and its return there is only what takes the result apart and joins it again.
        let mut earlier = std::iter::successors(f.prev(ret), |&inst| f.prev(inst));
        let call = earlier.find(|&inst| self.has_effect(inst, f.op(inst))).filter(is_real_call)?;
        let info = f.op(call).call_info()?;
        let is_required = info.tail == TailKind::MustTail;
        let keeps_promise =
            |attr| !f.own_attrs(cx, AttrSlot::Result).has(attr) || f.call_has(cx, call, AttrSlot::Result, attr);
        let returns_it = match f.operands(ret).first() {
            Some(&result) => result == call && f.call_conv(cx, call) == self.entry.conv,
            None => abi::uses_int_registers(f.ty(call)) || f.ty(call) == Type::VOID,
        };
        let is_allowed = || {
            info.tail == TailKind::Tail
                && self.machine.optimize
                && self.machine.frame.guard.is_none()
                && returns_it
                && keeps_promise(Attr::ZeroExt)
                && keeps_promise(Attr::SignExt)
                && !self.entry.returns_address()
                && f.own_attrs(cx, AttrSlot::Function).string("disable-tail-calls") != Some("true")
                && !f.call_has(cx, call, AttrSlot::Function, Attr::ReturnsTwice)
        };
        if matches!(f.op(f.operand(call, 0)), Op::InlineAsm(_)) || !(is_required || is_allowed()) {
            return None;
        }
        let (plan, arguments) = self.plan_arguments(call);
        let changes_saved_register = plan.iter().any(|(_, passing)| {
            matches!(*passing, Passing::Part(value, Location::Reg(reg)) if CALLEE_SAVED.contains(reg) && self.entry.argument_in(reg) != Some(self.peel(value)))
        });
        if changes_saved_register && is_required {
            self.refuse("a `musttail` call that changes its `swiftself` argument");
        }
        (!changes_saved_register && (is_required || arguments.stack == 0)).then_some(call)
    }
}
