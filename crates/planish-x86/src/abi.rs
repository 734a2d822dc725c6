//! Where arguments and results go: System V, and the conventions that LLVM derives from it.

use crate::regs::{CALLEE_SAVED, R8, R9, R10, R13, R14, RAX, RCX, RDI, RDX, RSI, xmm};
use planish_codegen::legalize::AbiPart;
use planish_codegen::mir::{Reg, RegSet};
use planish_codegen::select::{Convention, Location, Taken, uses_int_registers};
use planish_ir::{
    Align, Attr, AttrSet, BinOp, Builder, CallConv, Context, Dialect, Error, Flags, IntPred, Result, Type, Value,
};
use smallvec::SmallVec;

pub const INT_ARGUMENTS: [Reg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const INT_COUNT: u8 = INT_ARGUMENTS.len() as u8;
pub const VECTOR_ARGUMENTS: u8 = 8;
/// Where the vector registers start in a variadic function's register save area, and where it ends.
pub const SAVED_INTS_END: i64 = 48;
pub const SAVED_VECTORS_END: i64 = 176;
/// Where the C library keeps the stack protector's secret, in the thread's control block.
pub const STACK_GUARD: i32 = 0x28;
pub const VA_LIST_BYTES: u64 = 24;

pub struct Arguments {
    conv: CallConv,
    /// Before LLVM 21, a wide integer that goes to the stack also uses up the last register.
    wide_ints_take_last_register: bool,
    taken: Taken,
    /// The rest of a wide integer follows its first word to the stack.
    in_stack_integer: bool,
}

impl Convention for Arguments {
    const CALLEE_SAVED: RegSet = CALLEE_SAVED;
    const CONTEXT: Reg = R13;
    const FORWARDED: Reg = RAX;
    const EXCEPTION: [Reg; 2] = [RAX, RDX];
    const RETURNS_ADDRESS: bool = true;

    fn new(cx: &Context, conv: CallConv) -> Self {
        let wide_ints_take_last_register = cx.dialect < Dialect(21);
        Self { conv, wide_ints_take_last_register, taken: Taken::default(), in_stack_integer: false }
    }

    /// Conventions that only ask the callee to save more registers can be called like any other.
    fn check(conv: CallConv, all_callers_are_ours: bool) -> Result<()> {
        match conv {
            CallConv::C | CallConv::FAST | CallConv::SWIFT | CallConv::X86_64_SYSV | CallConv::TAIL => Ok(()),
            CallConv::COLD | CallConv::PRESERVE_MOST | CallConv::PRESERVE_ALL if all_callers_are_ours => Ok(()),
            _ => Err(Error::unsupported(format!("calling convention {}", conv.0))),
        }
    }

    fn result_locations(conv: CallConv, parts: &[AbiPart]) -> Option<SmallVec<[Location; 4]>> {
        let is_swift = conv == CallConv::SWIFT;
        let mut ints = [RAX, RDX, RCX, R8].into_iter().take(if is_swift { 4 } else { 3 });
        let (mut vectors, mut x87) = (0, 0);
        let place = |part: &AbiPart| {
            let vector_limit = match part.ty {
                _ if part.fills_register => 4,
                Type::HALF | Type::BFLOAT => 3,
                ty if is_swift || ty.is_vector() => 4,
                Type::FLOAT | Type::DOUBLE if conv == CallConv::FAST => 3,
                _ => 2,
            };
            if uses_int_registers(part.ty) {
                ints.next().map(Location::Reg)
            } else if part.ty != Type::X86_FP80 && vectors < vector_limit {
                vectors += 1;
                Some(Location::Reg(xmm(vectors - 1)))
            } else {
                x87 += 1;
                (x87 <= 2 && matches!(part.ty, Type::FLOAT | Type::DOUBLE | Type::X86_FP80))
                    .then_some(Location::FloatStack)
            }
        };
        parts.iter().map(place).collect()
    }

    fn unnamed_registers(named: Taken) -> impl Iterator<Item = (Reg, Type, i32)> {
        let ints =
            (named.ints.into()..INT_ARGUMENTS.len()).map(|index| (INT_ARGUMENTS[index], Type::I64, index as i32 * 8));
        let place = |index: u8| (xmm(index), Type::FP128, SAVED_INTS_END as i32 + i32::from(index) * 16);
        ints.chain((named.vectors..VECTOR_ARGUMENTS).map(place))
    }

    fn taken(&mut self) -> &mut Taken {
        &mut self.taken
    }

    fn result_address(&mut self) -> Location {
        if self.conv == CallConv::SWIFT {
            return Location::Reg(RAX);
        }
        self.next(AbiPart::of(Type::PTR), &AttrSet::default())
    }

    #[inline]
    fn next(&mut self, part: AbiPart, attrs: &AttrSet) -> Location {
        if !uses_int_registers(part.ty) {
            if part.ty != Type::X86_FP80 && self.taken.vectors < VECTOR_ARGUMENTS {
                self.taken.vectors += 1;
                return Location::Reg(xmm(self.taken.vectors - 1));
            }
            let size = u64::from(part.ty.scalar_bits() * part.ty.lanes().max(1) / 8).next_power_of_two();
            let size = if part.fills_register { 16 } else { size };
            return Location::Stack(self.taken.on_stack(size, Align::of(size)));
        }
        match () {
            _ if attrs.has(Attr::SwiftSelf) => return Location::Reg(R13),
            _ if attrs.has(Attr::SwiftAsync) => return Location::Reg(R14),
            _ if attrs.has(Attr::Nest) => return Location::Reg(R10),
            _ if attrs.has(Attr::StructRet) && self.conv == CallConv::SWIFT => return Location::Reg(RAX),
            _ if std::mem::take(&mut self.in_stack_integer) => {}
            _ if part.starts_wide_int && self.taken.ints + 1 >= INT_COUNT => {
                self.in_stack_integer = true;
                self.taken.ints = if self.wide_ints_take_last_register { INT_COUNT } else { self.taken.ints };
                return Location::Stack(self.taken.on_stack(8, Align::of(16)));
            }
            _ if self.taken.ints < INT_COUNT => {
                self.taken.ints += 1;
                return Location::Reg(INT_ARGUMENTS[usize::from(self.taken.ints) - 1]);
            }
            _ => {}
        }
        Location::Stack(self.taken.on_stack(8, Align::of(8)))
    }
}

/// Builds `va_arg` of a scalar or vector: picks the register save area or the stack, and advances only that one.
pub fn next_variadic_argument(b: &mut Builder, list: Value, ty: Type) -> Result<Value> {
    let (size, word) = (b.cx.size_of(ty), Align::of(8));
    if ty.is_aggregate() || (uses_int_registers(ty) && size > 16) {
        return Err(Error::unsupported(format!("`va_arg` of {}", b.cx.type_name(ty))));
    }
    let stack_field = b.offset(list, 8);
    let stack = b.load(Type::I64, stack_field, word);
    let align = Align::of(size.next_power_of_two()).max(word).bytes() as i64;
    let raised = b.binary_imm(BinOp::Add, stack, align - 1);
    let mut address = b.binary_imm(BinOp::And, raised, -align);
    let mut next_stack = b.binary_imm(BinOp::Add, address, word.round_up(size) as i64);
    if ty != Type::X86_FP80 && size <= 16 {
        let (field, step, end) = if uses_int_registers(ty) {
            (0, word.round_up(size) as i64, SAVED_INTS_END)
        } else {
            (4, 16, SAVED_VECTORS_END)
        };
        let (field, area_field) = (b.offset(list, field), b.offset(list, 16));
        let (offset, area) = (b.load(Type::I32, field, Align::of(4)), b.load(Type::PTR, area_field, word));
        let (next_offset, saved) =
            (b.binary_imm(BinOp::Add, offset, step), b.gep(Type::I8, Flags::NONE, area, &[offset]));
        let fits = b.icmp_imm(IntPred::Ule, next_offset, end);
        let (next_offset, saved) =
            (b.select(fits, next_offset, offset), b.cast(planish_ir::CastOp::PtrToInt, saved, Type::I64));
        b.store(next_offset, field, Align::of(4));
        (address, next_stack) = (b.select(fits, saved, address), b.select(fits, stack, next_stack));
    }
    b.store(next_stack, stack_field, word);
    let address = b.cast(planish_ir::CastOp::IntToPtr, address, Type::PTR);
    Ok(b.load(ty, address, word))
}
