//! The function's own parameters and result.

use super::emit::{Mem, read};
use super::{Selector, bytes};
use crate::abi::{self, Arguments, INT_ARGUMENTS, Location, SAVED_INTS_END, SAVED_VECTORS_END, VECTOR_ARGUMENTS};
use crate::frame::MAX_FRAME;
use crate::opcodes::{X, variant};
use crate::regs::{R13, RAX, xmm};
use planish_codegen::legalize::{AbiPart, Legality, abi_parts, is_legal_scalar, joined_parts};
use planish_codegen::mir::{Anchor, Props, Reg, Slot};
use planish_ir::{Align, Attr, AttrSet, AttrSlot, CallConv, Error, Op, Result, Type, Value};
use smallvec::SmallVec;

/// A loop with more instructions than this may run out of registers.
const BUSY_LOOP: usize = 24;

struct Parameter {
    arg: Value,
    part: usize,
    location: Location,
    /// The argument is the address of its location.
    by_value: bool,
}

#[derive(Default)]
pub struct Entry {
    pub conv: CallConv,
    parameters: SmallVec<[Parameter; 6]>,
    /// Where the address for a result in memory arrives, and the register that keeps it to be returned.
    result_address: Option<(Reg, Reg)>,
    /// What the named parameters use of the integer registers, the vector registers and the stack.
    named: (usize, u8, u64),
    /// A tail call puts its arguments on the stack.
    pub overwrites_arguments: bool,
    save_area: Option<Slot>,
    /// The `swiftself` argument, if it stays in its register throughout.
    pub pinned: Option<Value>,
    /// The registers that a variadic `musttail` call passes on, each with the one that keeps it meanwhile.
    pub forwarded: Vec<(Reg, Reg)>,
}

impl Entry {
    pub fn returns_address(&self) -> bool {
        self.result_address.is_some() && self.conv != CallConv::SWIFT
    }

    /// The argument that arrives in a register.
    pub fn argument_in(&self, reg: Reg) -> Option<Value> {
        self.parameters.iter().find(|parameter| parameter.location == Location::Reg(reg)).map(|parameter| parameter.arg)
    }
}

impl Selector<'_> {
    pub(super) fn abi_parts(&self, ty: Type) -> SmallVec<[AbiPart; 4]> {
        abi_parts(self.cx, ty, self.target.argument_vector_bytes())
    }

    pub(super) fn check_stack_arguments(arguments: &Arguments, conv: CallConv) -> Result<()> {
        match arguments.stack {
            MAX_FRAME.. => Err(Error::unsupported("more than 1 GiB of arguments")),
            1.. if conv == CallConv::TAIL => Err(Error::unsupported("`tailcc` with arguments on the stack")),
            _ => Ok(()),
        }
    }

    pub(super) fn assign_parameters(&mut self) -> Result<()> {
        let (f, cx, own) = (self.f, self.cx, self.cx.global(self.f.id()));
        let (conv, result) = (cx.attr_list(own.attrs).conv, cx.signature(own.ty).result);
        abi::check_convention(conv, own.linkage.is_local())?;
        let (mut arguments, mut address) = (Arguments::new(cx, conv), None);
        if !is_legal_scalar(result) && abi::result_locations(conv, &self.abi_parts(result)).is_none() {
            let location = *address.insert(arguments.result_address());
            let hidden = f.insts(f.entry()).find(|&inst| matches!(f.op(inst), Op::Arg(_)));
            self.entry.parameters.extend(hidden.map(|arg| Parameter { arg, part: 0, location, by_value: false }));
        }
        for (index, arg) in f.args().enumerate() {
            let attrs = f.own_attrs(cx, AttrSlot::Param(index));
            if attrs.has(Attr::SwiftError) {
                return Err(Error::unsupported("a `swifterror` parameter"));
            } else if let Some((offset, _)) = arguments.by_value(cx, attrs) {
                self.entry.parameters.push(Parameter {
                    arg,
                    part: 0,
                    location: Location::Stack(offset),
                    by_value: true,
                });
                continue;
            }
            for (part, abi_part) in self.abi_parts(f.ty(arg)).into_iter().enumerate() {
                let location = arguments.next(abi_part, attrs);
                self.entry.parameters.push(Parameter { arg, part, location, by_value: false });
                address = address.or(attrs.has(Attr::StructRet).then_some(location));
            }
        }
        if let Some(Location::Reg(reg)) = address {
            self.entry.result_address = Some((reg, self.int_reg()));
        }
        (self.entry.conv, self.entry.named) = (conv, (arguments.ints, arguments.vectors, arguments.stack));
        Self::check_stack_arguments(&arguments, conv)
    }

    /// The register of `swiftself` is the caller's to keep, so leaving the argument there saves a push and many
    /// copies. A loop without calls may have better use for the register.
    pub(super) fn pin_context(&mut self) {
        let (f, cx, loops) = (self.f, self.cx, self.loops);
        let Some(context) = self.entry.argument_in(R13).filter(|&context| f.is_used(context)) else { return };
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

    /// The argument registers that no named parameter uses, each with its type and its offset in the save area.
    fn unnamed_registers(&self) -> impl Iterator<Item = (Reg, Type, i32)> + use<> {
        let (ints, vectors, _) = self.entry.named;
        let ints = (ints..INT_ARGUMENTS.len()).map(|index| (INT_ARGUMENTS[index], Type::I64, index as i32 * 8));
        let place = |index: u8| (xmm(index), Type::FP128, SAVED_INTS_END as i32 + i32::from(index) * 16);
        ints.chain((vectors..VECTOR_ARGUMENTS).map(place))
    }

    pub(super) fn forward_unnamed_registers(&mut self) {
        if self.entry.forwarded.is_empty() {
            let has_count = self.entry.argument_in(RAX).is_none();
            let all = self.unnamed_registers().chain(has_count.then_some((RAX, Type::I64, 0)));
            self.entry.forwarded = all.map(|(reg, ty, _)| (reg, self.new_reg(ty))).collect();
        }
    }

    /// Opens the entry block. The copies from registers must all come first.
    pub(super) fn receive_parameters(&mut self) {
        let f = self.f;
        let mut wanted = SmallVec::<[(Value, Location, bool); 8]>::new();
        for run in self.entry.parameters.chunk_by(|a, b| a.arg == b.arg) {
            let arg = run[0].arg;
            let mut parts = self.wanted_parts(arg);
            if parts.is_empty() && self.is_wanted(arg) {
                parts.push((0, arg));
            }
            let place = |(index, value): (usize, Value)| (value, run[index].location, run[index].by_value);
            wanted.extend(
                parts.into_iter().filter(|part| run.get(part.0).is_some_and(|found| found.part == part.0)).map(place),
            );
        }
        for (physical, kept) in self.entry.forwarded.clone().into_iter().chain(self.entry.result_address) {
            self.copy(kept, physical);
        }
        let mut unnamed = SmallVec::<[_; 4]>::new();
        for (physical, ty, offset) in
            self.unnamed_registers().take(if self.entry.save_area.is_some() { usize::MAX } else { 0 })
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
        for (value, location, by_value) in wanted {
            let Location::Stack(offset) = location else { continue };
            let mem = Mem::anchored(Anchor::IncomingArgs).plus(offset as i32);
            let result = if by_value { self.lea(8, mem) } else { self.load_from(f.ty(value), mem) };
            if !self.entry.overwrites_arguments && self.last().operands.len() == 1 {
                self.last().props = Props::REMATERIALIZABLE;
            }
            if f.ty(value) == Type::I1 { bits.push((value, result)) } else { self.define(value, result) }
        }
        for (value, byte) in bits {
            let bit = self.low_bit(byte);
            self.define(value, bit);
        }
    }

    pub(super) fn start_variadic_list(&mut self, list: Value) {
        let area = self.entry.save_area.unwrap_or_else(|| self.new_slot(SAVED_VECTORS_END as u64, Align::of(16)));
        let (list, (ints, vectors, stack)) = (self.address(list), self.entry.named);
        self.entry.save_area = Some(area);
        self.store_immediate(4, list, ints as i32 * 8);
        self.store_immediate(4, list.plus(4), SAVED_INTS_END as i32 + i32::from(vectors) * 16);
        for (field, target) in
            [(8, Mem::anchored(Anchor::IncomingArgs).plus(stack as i32)), (16, Mem::anchored(Anchor::Slot(area)))]
        {
            let address = self.lea(8, target);
            self.store_to(Type::PTR, list.plus(field), address);
        }
    }

    /// The register of an argument or result, extended as its attributes promise.
    pub(super) fn passed_reg(&mut self, value: Value, attrs: &[&AttrSet]) -> Reg {
        let has = |attr| attrs.iter().any(|attrs| attrs.has(attr));
        match self.f.ty(value).is_int() && (has(Attr::SignExt) || has(Attr::ZeroExt)) {
            true => self.extend(value, 4, has(Attr::SignExt)),
            false => self.reg(value),
        }
    }

    pub(super) fn return_values(&mut self, ret: Value) {
        let (f, attrs) = (self.f, self.f.own_attrs(self.cx, AttrSlot::Result));
        let mut moves = SmallVec::<[(Location, Type, Reg); 4]>::new();
        if let Some(result) = f.operands(ret).first() {
            let locations = abi::result_locations(self.entry.conv, &self.abi_parts(f.ty(*result)));
            for (&part, location) in
                joined_parts(f, result).iter().zip(locations.expect("larger results go through memory"))
            {
                if !f.is_undef_or_poison(part) || location == Location::X87 || f.ty(part) == Type::I1 {
                    moves.push((location, f.ty(part), self.passed_reg(part, &[attrs])));
                }
            }
        } else if let Some((_, kept)) = self.entry.result_address.filter(|_| self.entry.returns_address()) {
            moves.push((Location::Reg(RAX), Type::PTR, kept));
        }
        moves
            .iter()
            .rev()
            .filter(|entry| entry.0 == Location::X87)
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

    pub(super) fn pass_in(&mut self, physical: Reg, ty: Type, value: Reg) {
        self.copy_bytes(physical, value, if abi::uses_int_registers(ty) { 8 } else { bytes(ty).max(4) });
    }

    pub(super) fn low_bit(&mut self, byte: Reg) -> Reg {
        self.alu(X::And, 4, byte, super::emit::Source::Imm(1))
    }
}
