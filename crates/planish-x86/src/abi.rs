//! Where arguments and results go: System V, and the conventions that LLVM derives from it.

use crate::regs::{R8, R9, R10, R13, R14, RAX, RCX, RDI, RDX, RSI, xmm};
use planish_codegen::legalize::AbiPart;
use planish_codegen::mir::Reg;
use planish_ir::{
    Align, Attr, AttrSet, BinOp, Builder, CallConv, Context, Dialect, Error, Flags, IntPred, Result, Type, Value,
};
use smallvec::SmallVec;

pub const INT_ARGUMENTS: [Reg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const VECTOR_ARGUMENTS: u8 = 8;
/// Where the vector registers start in a variadic function's register save area, and where it ends.
pub const SAVED_INTS_END: i64 = 48;
pub const SAVED_VECTORS_END: i64 = 176;
/// Where the C library keeps the stack protector's secret, in the thread's control block.
pub const STACK_GUARD: i32 = 0x28;
pub const VA_LIST_BYTES: u64 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Reg(Reg),
    /// An offset among the stack arguments.
    Stack(u64),
    /// The x87 register stack.
    X87,
}

pub fn uses_int_registers(ty: Type) -> bool {
    ty.is_int() || ty.is_ptr()
}

/// Conventions that only ask the callee to save more registers can be called like any other.
pub fn check_convention(conv: CallConv, all_callers_are_ours: bool) -> Result<()> {
    match conv {
        CallConv::C | CallConv::FAST | CallConv::SWIFT | CallConv::X86_64_SYSV | CallConv::TAIL => Ok(()),
        CallConv::COLD | CallConv::PRESERVE_MOST | CallConv::PRESERVE_ALL if all_callers_are_ours => Ok(()),
        _ => Err(Error::unsupported(format!("calling convention {}", conv.0))),
    }
}

/// Hands out the places of a call's arguments, in order.
pub struct Arguments {
    conv: CallConv,
    /// Before LLVM 21, a wide integer that goes to the stack also uses up the last register.
    wide_ints_take_last_register: bool,
    pub ints: usize,
    pub vectors: u8,
    pub stack: u64,
    pub stack_align: Align,
    /// The rest of a wide integer follows its first word to the stack.
    in_stack_integer: bool,
}

impl Arguments {
    pub fn new(cx: &Context, conv: CallConv) -> Self {
        let wide_ints_take_last_register = cx.dialect < Dialect(21);
        Self {
            conv,
            wide_ints_take_last_register,
            ints: 0,
            vectors: 0,
            stack: 0,
            stack_align: Align::ONE,
            in_stack_integer: false,
        }
    }

    fn on_stack(&mut self, size: u64, align: Align) -> u64 {
        let (word, offset) = (Align::of(8), align.max(Align::of(8)).round_up(self.stack));
        (self.stack, self.stack_align) = (offset.saturating_add(word.round_up(size)), self.stack_align.max(align));
        offset
    }

    /// The offset and size of the copy that a `byval` argument is.
    pub fn by_value(&mut self, cx: &Context, attrs: &AttrSet) -> Option<(u64, u64)> {
        let ty = attrs.pointee.filter(|_| attrs.has(Attr::ByVal))?;
        let size = cx.size_of(ty);
        Some((self.on_stack(size.max(1), attrs.align.unwrap_or_else(|| cx.align_of(ty))), size))
    }

    pub fn result_address(&mut self) -> Location {
        if self.conv == CallConv::SWIFT {
            return Location::Reg(RAX);
        }
        self.next(AbiPart { ty: Type::PTR, starts_wide_int: false, fills_register: false }, &AttrSet::default())
    }

    #[inline]
    pub fn next(&mut self, part: AbiPart, attrs: &AttrSet) -> Location {
        if !uses_int_registers(part.ty) {
            if part.ty != Type::X86_FP80 && self.vectors < VECTOR_ARGUMENTS {
                self.vectors += 1;
                return Location::Reg(xmm(self.vectors - 1));
            }
            let size = u64::from(part.ty.scalar_bits() * part.ty.lanes().max(1) / 8).next_power_of_two();
            let size = if part.fills_register { 16 } else { size };
            return Location::Stack(self.on_stack(size, Align::of(size)));
        }
        match () {
            _ if attrs.has(Attr::SwiftSelf) => return Location::Reg(R13),
            _ if attrs.has(Attr::SwiftAsync) => return Location::Reg(R14),
            _ if attrs.has(Attr::Nest) => return Location::Reg(R10),
            _ if attrs.has(Attr::StructRet) && self.conv == CallConv::SWIFT => return Location::Reg(RAX),
            _ if std::mem::take(&mut self.in_stack_integer) => {}
            _ if part.starts_wide_int && self.ints + 1 >= INT_ARGUMENTS.len() => {
                self.in_stack_integer = true;
                self.ints = if self.wide_ints_take_last_register { INT_ARGUMENTS.len() } else { self.ints };
                return Location::Stack(self.on_stack(8, Align::of(16)));
            }
            _ if self.ints < INT_ARGUMENTS.len() => {
                self.ints += 1;
                return Location::Reg(INT_ARGUMENTS[self.ints - 1]);
            }
            _ => {}
        }
        Location::Stack(self.on_stack(8, Align::of(8)))
    }
}

/// `None` if the result does not fit the registers.
pub fn result_locations(conv: CallConv, parts: &[AbiPart]) -> Option<SmallVec<[Location; 4]>> {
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
            (x87 <= 2 && matches!(part.ty, Type::FLOAT | Type::DOUBLE | Type::X86_FP80)).then_some(Location::X87)
        }
    };
    parts.iter().map(place).collect()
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
