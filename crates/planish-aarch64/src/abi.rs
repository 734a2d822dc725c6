//! Where arguments and results go: AAPCS64, and the conventions that LLVM derives from it.

use crate::regs::{CALLEE_SAVED, RESULT_ADDRESS, SWIFT_SELF, v, x};
use planish_codegen::legalize::AbiPart;
use planish_codegen::mir::{Reg, RegSet};
use planish_codegen::select::{Convention, Location, Taken, bytes, uses_int_registers};
use planish_ir::{
    Align, Attr, AttrSet, BinOp, Builder, CallConv, CastOp, Context, Dialect, Error, IntPred, Result, Type, Value,
};
use smallvec::SmallVec;

/// Of each class, for arguments and for results.
pub const REGISTERS: u8 = 8;
/// Where the integer and the vector registers end in a variadic function's save area.
pub const SAVED_INTS_END: i32 = 64;
pub const SAVED_VECTORS_END: i32 = 192;
/// The C library's variable with the stack protector's secret.
pub const STACK_GUARD: &str = "__stack_chk_guard";
const VECTOR_PCS: CallConv = CallConv(97);

/// The fields of a `va_list`. Each offset counts up to zero, from the top of its registers' save area.
pub mod list {
    pub const STACK: i32 = 0;
    pub const INT_TOP: i32 = 8;
    pub const VECTOR_TOP: i32 = 16;
    pub const INT_OFFSET: i32 = 24;
    pub const VECTOR_OFFSET: i32 = 28;
    pub const BYTES: u64 = 32;
}

pub struct Arguments {
    /// LLVM 21 moved the register of `nest`.
    nest: Reg,
    taken: Taken,
    /// The offsets of the members still to come of a homogeneous aggregate on the stack.
    members: std::ops::Range<u64>,
    /// How many more parts the current homogeneous aggregate has.
    parts_left: u32,
}

impl Arguments {
    fn taken_of(&mut self, ty: Type) -> &mut u8 {
        if uses_int_registers(ty) { &mut self.taken.ints } else { &mut self.taken.vectors }
    }

    /// A homogeneous aggregate is all in registers or all on the stack, and then no later argument takes those.
    fn place_aggregate(&mut self, first: AbiPart, attrs: &AttrSet) {
        let (count, size) = (u64::from(first.homogeneous_parts), u64::from(bytes(first.in_memory)));
        self.parts_left = first.homogeneous_parts - 1;
        if u64::from(*self.taken_of(first.ty)) + count > REGISTERS.into() {
            *self.taken_of(first.ty) = REGISTERS;
            let asked = attrs.argument(Attr::AlignStack).and_then(|bytes| bytes.parse().ok());
            let natural = first.homogeneous_align.bytes();
            let start =
                self.taken.on_stack(count * size, Align::of(if asked.unwrap_or(natural) >= 16 { 16 } else { 8 }));
            self.members = start..start + count * size;
        }
    }
}

impl Convention for Arguments {
    const CALLEE_SAVED: RegSet = CALLEE_SAVED;
    const CONTEXT: Reg = SWIFT_SELF;
    const FORWARDED: Reg = RESULT_ADDRESS;
    const EXCEPTION: [Reg; 2] = [x(0), x(1)];
    const RETURNS_ADDRESS: bool = false;
    const TRUSTS_EXTENDED_BITS: bool = false;

    fn new(cx: &Context, _: CallConv) -> Self {
        Self {
            nest: x(if cx.dialect < Dialect(21) { 18 } else { 15 }),
            taken: Taken::default(),
            members: 0..0,
            parts_left: 0,
        }
    }

    /// Conventions that only ask the callee to save more registers can be called like any other.
    fn check(conv: CallConv, all_callers_are_ours: bool) -> Result<()> {
        match conv {
            CallConv::C | CallConv::FAST | CallConv::COLD | CallConv::SWIFT | CallConv::TAIL => Ok(()),
            CallConv::PRESERVE_MOST | CallConv::PRESERVE_ALL | VECTOR_PCS if all_callers_are_ours => Ok(()),
            _ => Err(Error::unsupported(format!("calling convention {}", conv.0))),
        }
    }

    fn result_locations(_: CallConv, parts: &[AbiPart]) -> Option<SmallVec<[Location; 4]>> {
        let (mut ints, mut vectors) = ((0..REGISTERS).map(x), (0..REGISTERS).map(v));
        let place = |part: &AbiPart| if uses_int_registers(part.ty) { ints.next() } else { vectors.next() };
        parts.iter().map(place).map(|reg| reg.map(Location::Reg)).collect()
    }

    fn unnamed_registers(named: Taken) -> impl Iterator<Item = (Reg, Type, i32)> {
        let ints = (named.ints..REGISTERS).map(|index| (x(index), Type::I64, i32::from(index) * 8));
        ints.chain(
            (named.vectors..REGISTERS).map(|index| (v(index), Type::FP128, SAVED_INTS_END + i32::from(index) * 16)),
        )
    }

    fn taken(&mut self) -> &mut Taken {
        &mut self.taken
    }

    fn result_address(&mut self) -> Location {
        Location::Reg(RESULT_ADDRESS)
    }

    #[inline]
    fn next(&mut self, part: AbiPart, attrs: &AttrSet) -> Location {
        let (is_int, size) = (uses_int_registers(part.ty), u64::from(bytes(part.in_memory)));
        match () {
            _ if is_int && attrs.has(Attr::SwiftSelf) => return Location::Reg(SWIFT_SELF),
            _ if is_int && attrs.has(Attr::SwiftAsync) => return Location::Reg(x(22)),
            _ if is_int && attrs.has(Attr::Nest) => return Location::Reg(self.nest),
            _ if is_int && attrs.has(Attr::StructRet) => return Location::Reg(RESULT_ADDRESS),
            _ if self.parts_left != 0 => self.parts_left -= 1,
            _ if part.homogeneous_parts != 0 && (!is_int || size == 8) => self.place_aggregate(part, attrs),
            _ if part.starts_wide_int => self.taken.ints = self.taken.ints.next_multiple_of(2),
            _ => {}
        }
        if !self.members.is_empty() {
            self.members.start += size;
            return Location::Stack(self.members.start - size);
        }
        let taken = self.taken_of(part.ty);
        if *taken < REGISTERS {
            *taken += 1;
            return Location::Reg(if is_int { x(*taken - 1) } else { v(*taken - 1) });
        }
        Location::Stack(self.taken.on_stack(size, Align::of(if part.starts_wide_int { 16 } else { size })))
    }
}

/// How LLVM passes a vector. NEON's registers have 8 or 16 bytes, and a vector that fits neither is widened: in its
/// length if that is odd, and else in its lanes. Where that fails, the lanes go one by one.
pub fn vector_argument(ty: Type) -> (AbiPart, usize) {
    let (lanes, scalar) = (ty.lanes(), ty.scalar());
    let (bits, room) = (if scalar.is_ptr() { 64 } else { scalar.scalar_bits() }, lanes.next_power_of_two());
    let in_registers = |lane_bits: u32| {
        let lane = if matches!(scalar, Type::FLOAT | Type::DOUBLE) { scalar } else { Type::int(lane_bits) };
        let (part, total) = (AbiPart::of(lane.with_lanes(128 / lane_bits)), room * lane_bits);
        (AbiPart { in_memory: if total <= 64 { Type::DOUBLE } else { part.ty }, ..part }, total.div_ceil(128) as usize)
    };
    let by_lane = |ty: Type| (AbiPart::of(ty), lanes as usize);
    match (lanes, bits) {
        (_, 65..) | (1 | 17.., 1) => by_lane(scalar),
        (1, 16) if scalar.is_float() => by_lane(scalar),
        // The lane is the first of a vector of 8 bytes, which shows where an array packs them on the stack.
        (1, _) => {
            let lane = [Type::HALF, Type::FLOAT, Type::DOUBLE][bits as usize / 32];
            (AbiPart { in_memory: Type::DOUBLE, ..AbiPart::of(lane) }, 1)
        }
        _ if bits != 1 && (matches!(room * bits, 64 | 128) || scalar.is_float() && room * bits < 64) => {
            in_registers(bits)
        }
        _ if lanes == room => in_registers(bits.max(8).max(64 / lanes)),
        (_, 64) => by_lane(Type::DOUBLE),
        _ => by_lane(scalar),
    }
}

/// Builds `va_arg` of a scalar or vector: picks a register save area or the stack, and advances only that one.
pub fn next_variadic_argument(b: &mut Builder, list: Value, ty: Type) -> Result<Value> {
    let (size, word, is_int) = (b.cx.size_of(ty), Align::of(8), uses_int_registers(ty));
    if ty.is_aggregate() || size > 16 || (ty.is_vector() && size < 8) {
        return Err(Error::unsupported(format!("`va_arg` of {}", b.cx.type_name(ty))));
    }
    let room = word.round_up(size) as i64;
    let aligned = |b: &mut Builder, value: Value| {
        let raised = b.binary_imm(BinOp::Add, value, room - 1);
        b.binary_imm(BinOp::And, raised, -room)
    };
    let (top, offset, step) =
        if is_int { (list::INT_TOP, list::INT_OFFSET, room) } else { (list::VECTOR_TOP, list::VECTOR_OFFSET, 16) };
    let [stack_field, top_field, offset_field] = [list::STACK, top, offset].map(|field| b.offset(list, field.into()));
    let (stack, top) = (b.load(Type::I64, stack_field, word), b.load(Type::I64, top_field, word));
    let offset = b.load(Type::I32, offset_field, Align::of(4));
    let (offset, on_stack) = (aligned(b, offset), aligned(b, stack));
    let (fits, distance) = (b.icmp_imm(IntPred::Slt, offset, 0), b.cast(CastOp::SExt, offset, Type::I64));
    let (saved, next_offset) = (b.binary(BinOp::Add, top, distance), b.binary_imm(BinOp::Add, offset, step));
    let (next_offset, next_stack) = (b.select(fits, next_offset, offset), b.binary_imm(BinOp::Add, on_stack, room));
    let (address, next_stack) = (b.select(fits, saved, on_stack), b.select(fits, stack, next_stack));
    b.store(next_offset, offset_field, Align::of(4));
    b.store(next_stack, stack_field, word);
    let address = b.cast(CastOp::IntToPtr, address, Type::PTR);
    Ok(b.load(ty, address, word))
}
