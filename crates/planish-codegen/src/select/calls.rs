//! Moves the values of parameters, arguments and results to and from where a convention has them.

use super::convention::Parameter;
use super::{Convention, Location, Mem, Select, Selection, Taken, bytes, mover, moves, uses_int_registers};
use crate::frame::MAX_FRAME;
use crate::legalize::{AbiPart, Legality, abi_parts, is_legal_scalar, joined_parts};
use crate::mir::{Anchor, Handler, Props, Reg};
use planish_ir::{Align, Attr, AttrSet, AttrSlot, CallConv, Error, Intrinsic, Op, Result, TailKind, Type, Value};
use planish_object::code::Clause;
use smallvec::SmallVec;

/// A loop with more instructions than this may run out of registers.
const BUSY_LOOP: usize = 24;

/// How many frames up `llvm.frameaddress` may look.
const MAX_FRAME_DEPTH: u64 = 256;

pub enum Passing {
    /// With the type that it has on the stack.
    Part(Value, Location, Type),
    /// The address, the offset among the stack arguments and the size of a `byval` argument.
    Copy(Value, u64, u64),
}

/// Each thing to pass, with the index of its argument.
type Plan = SmallVec<[(usize, Passing); 8]>;

/// Physical registers, each with the type and the virtual register of what it is to hold.
pub type Moves = SmallVec<[(Reg, Type, Reg); 8]>;

fn check_stack_arguments(arguments: &Taken, conv: CallConv) -> Result<()> {
    match arguments.stack {
        MAX_FRAME.. => Err(Error::unsupported("more than 1 GiB of arguments")),
        1.. if conv == CallConv::TAIL => Err(Error::unsupported("`tailcc` with arguments on the stack")),
        _ => Ok(()),
    }
}

pub trait SelectCalls<'a>: Select<'a> {
    type Convention: Convention;

    fn legality(&self) -> &dyn Legality;

    fn int(&mut self, value: i64) -> Reg;

    /// A register with `value` extended to `size` bytes. A zero extension always fills the register.
    fn extend(&mut self, value: Value, size: u8, signed: bool) -> Reg;

    fn low_bit(&mut self, byte: Reg) -> Reg;

    /// Keeps a register alive up to here.
    fn consume(&mut self, reg: Reg);

    /// The address that a pointer holds.
    fn address(&mut self, pointer: Value) -> Mem;

    fn address_of(&mut self, mem: Mem) -> Reg;

    /// Integers are zero-extended.
    fn load_from(&mut self, ty: Type, mem: Mem) -> Reg;

    fn store_to(&mut self, ty: Type, mem: Mem, value: Reg);

    fn store_argument(&mut self, value: Value, in_memory: Type, mem: Mem, attrs: &[&AttrSet]);

    fn copy_any_size(&mut self, to: Mem, from: Mem, size: u64);

    fn load_guard_secret(&mut self) -> Reg;

    /// Takes a result from `Location::FloatStack`.
    fn pop_float(&mut self, _: Type) -> Reg {
        unreachable!("the convention has no stack of registers")
    }

    #[inline]
    fn abi_parts(&self, ty: Type) -> SmallVec<[AbiPart; 4]> {
        abi_parts(self.cx, ty, self.legality())
    }

    fn assign_parameters(&mut self) -> Result<()> {
        let (f, cx, own) = (self.f, self.cx, self.cx.global(self.f.id()));
        let (conv, result) = (cx.attr_list(own.attrs).conv, cx.signature(own.ty).result);
        Self::Convention::check(conv, own.linkage.is_local())?;
        let (mut arguments, mut address) = (Self::Convention::new(cx, conv), None);
        if !is_legal_scalar(result) && Self::Convention::result_locations(conv, &self.abi_parts(result)).is_none() {
            let location = *address.insert(arguments.result_address());
            let hidden = f.insts(f.entry()).find(|&inst| matches!(f.op(inst), Op::Arg(_)));
            self.entry.parameters.extend(hidden.map(|arg| Parameter {
                arg,
                part: 0,
                location,
                loaded: Some(Type::PTR),
            }));
        }
        for (index, arg) in f.args().enumerate() {
            let attrs = f.own_attrs(cx, AttrSlot::Param(index));
            if attrs.has(Attr::SwiftError) {
                return Err(Error::unsupported("a `swifterror` parameter"));
            } else if let Some((offset, _)) = arguments.taken().by_value(cx, attrs) {
                self.entry.parameters.push(Parameter { arg, part: 0, location: Location::Stack(offset), loaded: None });
                continue;
            }
            for (part, abi_part) in self.abi_parts(f.ty(arg)).into_iter().enumerate() {
                let location = arguments.next(abi_part, attrs);
                self.entry.parameters.push(Parameter { arg, part, location, loaded: Some(abi_part.in_memory) });
                address = address.or(attrs.has(Attr::StructRet).then_some(location));
            }
        }
        if let Some(Location::Reg(reg)) = address.filter(|_| Self::Convention::RETURNS_ADDRESS) {
            self.entry.result_address = Some((reg, self.int_reg()));
        }
        (self.entry.conv, self.entry.named) = (conv, *arguments.taken());
        self.pin_context(Self::Convention::CONTEXT);
        check_stack_arguments(arguments.taken(), conv)
    }

    fn forward_unnamed_registers(&mut self) {
        if self.entry.forwarded.is_empty() {
            let has_extra = self.entry.argument_in(Self::Convention::FORWARDED).is_none();
            let all = Self::Convention::unnamed_registers(self.entry.named).chain(has_extra.then_some((
                Self::Convention::FORWARDED,
                Type::I64,
                0,
            )));
            self.entry.forwarded = all.map(|(reg, ty, _)| (reg, self.new_reg(ty))).collect();
        }
    }

    /// Opens the entry block. The copies from registers must all come first.
    fn receive_parameters(&mut self) {
        let f = self.f;
        let mut wanted = SmallVec::<[(Value, Location, Option<Type>); 8]>::new();
        for run in self.entry.parameters.chunk_by(|a, b| a.arg == b.arg) {
            let arg = run[0].arg;
            let mut parts = self.wanted_parts(arg);
            if parts.is_empty() && self.is_wanted(arg) {
                parts.push((0, arg));
            }
            let place = |(index, value): (usize, Value)| (value, run[index].location, run[index].loaded);
            wanted.extend(
                parts.into_iter().filter(|part| run.get(part.0).is_some_and(|found| found.part == part.0)).map(place),
            );
        }
        for (physical, kept) in self.entry.forwarded.clone().into_iter().chain(self.entry.result_address) {
            self.copy(kept, physical);
        }
        let mut unnamed = SmallVec::<[_; 4]>::new();
        for (physical, ty, offset) in Self::Convention::unnamed_registers(self.entry.named)
            .take(if self.entry.save_area.is_some() { usize::MAX } else { 0 })
        {
            let kept = self.new_reg(ty);
            self.copy(kept, physical);
            unnamed.push((kept, ty, offset));
        }
        let mut bits = SmallVec::<[(Value, Reg); 4]>::new();
        for &(value, location, _) in &wanted {
            match location {
                Location::Reg(reg) if f.ty(value) == Type::I1 => bits.push((value, self.capture(reg))),
                Location::Reg(reg) => self.define(value, reg),
                _ => {}
            }
        }
        for (kept, ty, offset) in unnamed {
            let area = self.entry.save_area.expect("only a save area asks for them");
            self.store_to(ty, Mem::anchored(Anchor::Slot(area)).plus(offset), kept);
        }
        for (value, location, loaded) in wanted {
            let Location::Stack(offset) = location else { continue };
            let mem = Mem::anchored(Anchor::IncomingArgs).plus(offset as i32);
            let result = match loaded {
                Some(ty) => self.load_from(ty, mem),
                None => self.address_of(mem),
            };
            if !self.entry.overwrites_arguments && self.last().operands.len() == 1 {
                self.last().props = Props::REMATERIALIZABLE;
            }
            if f.ty(value) == Type::I1 { bits.push((value, result)) } else { self.define(value, result) }
        }
        for (value, byte) in bits {
            let bit = self.low_bit(byte);
            self.define(value, bit);
        }
        if let Some(slot) = self.frame.guard {
            let secret = self.load_guard_secret();
            self.store_to(Type::I64, Mem::anchored(Anchor::Slot(slot)), secret);
        }
    }

    /// The register of an argument or result, extended as its attributes promise.
    fn passed_reg(&mut self, value: Value, attrs: &[&AttrSet]) -> Reg {
        let has = |attr| attrs.iter().any(|attrs| attrs.has(attr));
        match self.f.ty(value).is_int() && (has(Attr::SignExt) || has(Attr::ZeroExt)) {
            true => self.extend(value, 4, has(Attr::SignExt)),
            false => self.reg(value),
        }
    }

    /// The parts of what `ret` returns, each with its place and its type.
    fn returned_parts(&mut self, ret: Value) -> SmallVec<[(Location, Type, Reg); 4]> {
        let (f, attrs) = (self.f, self.f.own_attrs(self.cx, AttrSlot::Result));
        let mut moves = SmallVec::<[(Location, Type, Reg); 4]>::new();
        if let Some(result) = f.operands(ret).first() {
            let locations = Self::Convention::result_locations(self.entry.conv, &self.abi_parts(f.ty(*result)));
            for (&part, location) in
                joined_parts(f, result).iter().zip(locations.expect("larger results go through memory"))
            {
                if !f.is_undef_or_poison(part) || location == Location::FloatStack || f.ty(part) == Type::I1 {
                    moves.push((location, f.ty(part), self.passed_reg(part, &[attrs])));
                }
            }
        }
        moves
    }

    fn plan_arguments(&mut self, call: Value) -> (Plan, Taken) {
        let (f, cx, conv) = (self.f, self.cx, self.f.call_conv(self.cx, call));
        let (mut plan, mut arguments) = (Plan::new(), Self::Convention::new(cx, conv));
        for (index, arg) in f.call_args(call).iter().enumerate() {
            let [site, callee] = f.call_attrs(cx, call, AttrSlot::Param(index));
            let moves_it = |attrs: &AttrSet| {
                [Attr::ByVal, Attr::StructRet, Attr::SwiftSelf, Attr::Nest, Attr::AlignStack]
                    .iter()
                    .any(|&attr| attrs.has(attr))
            };
            let attrs = if moves_it(site) || !moves_it(callee) { site } else { callee };
            if site.has(Attr::SwiftError) {
                self.refuse("a `swifterror` argument");
            } else if let Some((offset, size)) = arguments.taken().by_value(cx, attrs) {
                plan.push((index, Passing::Copy(*arg, offset, size)));
                continue;
            }
            for (&part, abi_part) in joined_parts(f, arg).iter().zip(self.abi_parts(f.ty(*arg))) {
                plan.push((index, Passing::Part(part, arguments.next(abi_part, attrs), abi_part.in_memory)));
            }
        }
        if let Err(error) =
            Self::Convention::check(conv, true).and_then(|()| check_stack_arguments(arguments.taken(), conv))
        {
            self.fault.get_or_insert(error);
            plan.clear();
        }
        (plan, *arguments.taken())
    }

    /// Stores a call's stack arguments, and gives the moves that remain to be done.
    fn pass_arguments(&mut self, call: Value, is_tail: bool, stack_pointer: Reg) -> (Moves, Taken) {
        let (f, cx) = (self.f, self.cx);
        let (plan, arguments) = self.plan_arguments(call);
        self.entry.overwrites_arguments |= is_tail && arguments.stack != 0;
        let outgoing = if is_tail { Mem::anchored(Anchor::IncomingArgs) } else { Mem::at(stack_pointer, 0) };
        let (mut moves, mut staged) = (Moves::new(), Vec::new());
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
                Passing::Part(value, ..) if f.is_undef_or_poison(value) => {}
                // The epilogue puts the caller's own argument back in this register.
                Passing::Part(_, Location::Reg(reg), _) if is_tail && Self::Convention::CALLEE_SAVED.contains(reg) => {}
                Passing::Part(_, Location::Reg(reg), _)
                    if reg == Self::Convention::CONTEXT && self.entry.pinned.is_some() => {}
                Passing::Part(value, location, in_memory) => {
                    let ty = f.ty(value);
                    let attrs = if bytes(ty) < 4 { &f.call_attrs(cx, call, AttrSlot::Param(*index))[..] } else { &[] };
                    match location {
                        Location::Reg(reg) => moves.push((reg, ty, self.passed_reg(value, attrs))),
                        Location::Stack(offset) => {
                            self.store_argument(value, in_memory, outgoing.plus(offset as i32), attrs)
                        }
                        Location::FloatStack => unreachable!("only results go there"),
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
        }
        if !is_tail {
            let frame = &mut self.frame;
            (frame.has_calls, frame.outgoing) = (true, frame.outgoing.max(arguments.stack as u32));
            frame.align = frame.align.max(arguments.stack_align);
            self.out.returns_twice |= f.call_has(cx, call, AttrSlot::Function, Attr::ReturnsTwice);
        }
        (moves, arguments)
    }

    fn result_locations(&self, call: Value) -> SmallVec<[(Type, Location); 4]> {
        let parts = self.abi_parts(self.f.ty(call));
        let locations = Self::Convention::result_locations(self.f.call_conv(self.cx, call), &parts);
        parts.iter().map(|part| part.ty).zip(locations.expect("larger results go through memory")).collect()
    }

    fn receive_results(&mut self, call: Value) {
        if self.f.ty(call) == Type::VOID {
            return;
        }
        let (locations, mut wanted) = (self.result_locations(call), self.wanted_parts(call));
        if wanted.is_empty() && self.is_wanted(call) {
            wanted.push((0, call));
        }
        let is_extended = || {
            Self::Convention::TRUSTS_EXTENDED_BITS && self.f.call_has(self.cx, call, AttrSlot::Result, Attr::ZeroExt)
        };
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
        // A stack of registers must be emptied even of results that nothing uses.
        for (index, &(ty, _)) in locations.iter().enumerate().filter(|entry| entry.1.1 == Location::FloatStack) {
            let value = self.pop_float(ty);
            wanted.iter().filter(|part| part.0 == index).for_each(|part| self.define(part.1, value));
        }
    }

    /// The call that `ret` can be replaced by a jump to the callee of.
    fn tail_call_before(&mut self, ret: Value) -> Option<Value> {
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
            None => uses_int_registers(f.ty(call)) || f.ty(call) == Type::VOID,
        };
        let is_allowed = || {
            info.tail == TailKind::Tail
                && self.optimize
                && self.frame.guard.is_none()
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
            matches!(*passing, Passing::Part(value, Location::Reg(reg), _) if Self::Convention::CALLEE_SAVED.contains(reg) && self.entry.argument_in(reg) != Some(self.peel(value)))
        });
        if changes_saved_register && is_required {
            self.refuse("a `musttail` call that changes its `swiftself` argument");
        }
        (!changes_saved_register && (is_required || arguments.stack == 0)).then_some(call)
    }

    fn landing_pad(&mut self, pad: Value) -> Option<Reg> {
        if self.wanted_parts(pad).iter().any(|part| part.0 > 1 || !uses_int_registers(self.f.ty(part.1))) {
            let name = self.cx.type_name(self.f.ty(pad));
            self.refuse(format!("a landing pad of type {name}"));
        } else if self.f.ty(pad).is_aggregate() {
            self.define_parts(pad, |_, index| Self::Convention::EXCEPTION[index]);
            return None;
        }
        Some(Self::Convention::EXCEPTION[0])
    }

    /// Notes what a landing pad catches, and gives the index of that.
    fn handler(&mut self, pad: Value) -> usize {
        let (f, cx) = (self.f, self.cx);
        let clause = |&clause: &Value| match (f.as_constant(clause), cx.as_array(f.ty(clause))) {
            (Some(filter), Some((_, count))) => {
                Clause::Filter((0..count).map(|index| self.type_info_index(cx.const_member(filter, index))).collect())
            }
            _ => Clause::Catch({
                let type_info = f.as_constant(self.peel(clause));
                self.type_info_index(type_info)
            }),
        };
        let clauses = f.operands(pad).iter().map(clause).collect();
        self.out.handlers.push(Handler { clauses, cleanup: f.op(pad) == Op::LandingPad { cleanup: true } });
        self.out.handlers.len() - 1
    }

    /// The integer intrinsics that need nothing of the target's own. Any other is refused.
    fn common_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Reg {
        if intrinsic != Intrinsic::EhTypeIdFor {
            self.refuse(format!("this use of @{}", intrinsic.name()));
            return self.int(0);
        }
        let type_info = self.f.as_constant(self.peel(args[0]));
        let index = self.type_info_index(type_info);
        self.int(i64::from(index) + 1)
    }

    /// Assembly without instructions only pins its operands: an output is the input that is tied to it, if any.
    fn pin_operands(&mut self, call: Value, constraints: &str) -> Option<Reg> {
        let takes_argument = |code: &&str| !code.starts_with('~') && (!code.starts_with('=') || code.starts_with("=*"));
        let (cx, mut outputs) = (self.cx, [None; 10]);
        for (code, arg) in constraints.split(',').filter(takes_argument).zip(self.f.call_args(call)) {
            for &part in joined_parts(self.f, arg) {
                let reg = self.reg(part);
                self.consume(reg);
                if let Some(output) = code.parse().ok().and_then(|index: usize| outputs.get_mut(index)) {
                    *output = Some(reg);
                }
            }
        }
        let (ty, fields) = (self.f.ty(call), self.cx.as_struct(self.f.ty(call)).map(|data| &data.fields));
        let mut output = |this: &mut Self, index: usize, ty: Type| match outputs.get_mut(index).and_then(Option::take) {
            Some(reg) => reg,
            None if ty.has_floats() || ty.is_vector() => this.undefined(bytes(ty)),
            None => this.int(0),
        };
        match fields {
            Some(fields) if fields.iter().all(|&field| is_legal_scalar(field)) => {
                self.define_parts(call, |this, index| output(this, index, fields[index]));
            }
            None if self.wanted_parts(call).is_empty() => return self.is_wanted(call).then(|| output(self, 0, ty)),
            _ => self.refuse(format!("inline assembly with a result of type {}", cx.type_name(ty))),
        }
        None
    }

    /// If the two may overlap, everything is read before anything is written.
    fn copy_in_moves(&mut self, to: Mem, from: Mem, size: u64, widest: u64, may_overlap: bool) {
        let moves: SmallVec<[_; 8]> = moves(size, widest).collect();
        for group in moves.chunks(if may_overlap { moves.len().max(1) } else { 2 }) {
            let load = |&(offset, size): &(i32, u8)| self.load_from(mover(size), from.plus(offset));
            let loaded: SmallVec<[Reg; 8]> = group.iter().map(load).collect();
            group
                .iter()
                .zip(loaded)
                .for_each(|(&(offset, size), value)| self.store_to(mover(size), to.plus(offset), value));
        }
    }

    /// Follows the chain of frame records, each a frame pointer and then a return address.
    fn walk_frames(&mut self, frame_pointer: Reg, depth: Value, wants_return_address: bool) -> Reg {
        let depth = self.f.as_unsigned(depth).unwrap_or(0);
        if depth > MAX_FRAME_DEPTH {
            self.refuse(format!("looking more than {MAX_FRAME_DEPTH} frames up"));
        }
        self.frame.has_frame_pointer = true;
        let own = self.address_of(Mem::at(frame_pointer, 0));
        let frame = (0..depth.min(MAX_FRAME_DEPTH)).fold(own, |frame, _| self.load_from(Type::PTR, Mem::at(frame, 0)));
        if !wants_return_address { frame } else { self.load_from(Type::PTR, Mem::at(frame, 8)) }
    }
}

impl Selection<'_> {
    /// The register of `swiftself` is the caller's to keep, so leaving the argument there saves a push and many
    /// copies. A loop without calls may have better use for the register.
    fn pin_context(&mut self, register: Reg) {
        let (f, cx, loops) = (self.f, self.cx, self.loops);
        let Some(context) = self.entry.argument_in(register).filter(|&context| f.is_used(context)) else { return };
        let is_real_call = |&inst: &Value| f.op(inst).call_info().is_some() && f.intrinsic(inst).is_none();
        let is_busy = |id| {
            let warm = || loops.insts(f, id).filter(|&inst| !self.frequencies.is_cold(f.block(inst)));
            loops.height(id) == 0 && warm().nth(BUSY_LOOP).is_some() && !warm().any(|inst| is_real_call(&inst))
        };
        let passes_another = |call: Value| {
            let is_other =
                |(index, &arg)| arg != context && f.call_has(cx, call, AttrSlot::Param(index), Attr::SwiftSelf);
            f.call_args(call).iter().enumerate().any(is_other)
        };
        if !loops.iter().any(is_busy) && !f.all_insts().filter(is_real_call).any(passes_another) {
            self.entry.pinned = Some(context);
        }
    }
}
