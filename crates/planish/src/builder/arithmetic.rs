//! Constants, and the operations that touch no memory.

use super::Builder;
use crate::handles::{Checked, require};
use crate::{Type, Value};
use planish_ir as ir;
use planish_ir::{BinOp, CastOp, FloatPred, IntPred, Op};

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $op:expr,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$about])* $variant,)* }

        impl $name {
            fn op(self) -> Op {
                match self { $(Self::$variant => $op,)* }
            }
        }
    )*};
}

operations! {
    /// An operation on two values of one type.
    Operator {
        /** Wraps around. */ Add = Op::Binary(BinOp::Add),
        /** Wraps around. */ Sub = Op::Binary(BinOp::Sub),
        /** Wraps around. */ Mul = Op::Binary(BinOp::Mul),
        /** Signed, towards zero. Undefined for a zero divisor, and on overflow. */ SDiv = Op::Binary(BinOp::SDiv),
        /** Unsigned. Undefined for a zero divisor. */ UDiv = Op::Binary(BinOp::UDiv),
        /** The remainder of `SDiv`, and undefined where that is. */ SRem = Op::Binary(BinOp::SRem),
        /** The remainder of `UDiv`. */ URem = Op::Binary(BinOp::URem),
        /** Shifts left. As with all shifts, a count of the width or more gives poison. */ Shl = Op::Binary(BinOp::Shl),
        /** Shifts right, filling with zeros. */ LShr = Op::Binary(BinOp::LShr),
        /** Shifts right, filling with the sign. */ AShr = Op::Binary(BinOp::AShr),
        /** Bit by bit. */ And = Op::Binary(BinOp::And),
        /** Bit by bit. */ Or = Op::Binary(BinOp::Or),
        /** Bit by bit. */ Xor = Op::Binary(BinOp::Xor),
        /** Adds floats. */ FAdd = Op::Binary(BinOp::FAdd),
        /** Subtracts floats. */ FSub = Op::Binary(BinOp::FSub),
        /** Multiplies floats. */ FMul = Op::Binary(BinOp::FMul),
        /** Divides floats. */ FDiv = Op::Binary(BinOp::FDiv),
        /** C's `fmod`. */ FRem = Op::Binary(BinOp::FRem),
    }

    /// A test of two values of one type. Of those for floats, only `FNe` holds if either is NaN.
    Comparison {
        /** `==` on integers, pointers and references */ Eq = Op::ICmp(IntPred::Eq),
        /** `!=` on integers, pointers and references */ Ne = Op::ICmp(IntPred::Ne),
        /** Signed `<` */ SLt = Op::ICmp(IntPred::Slt),
        /** Signed `<=` */ SLe = Op::ICmp(IntPred::Sle),
        /** Signed `>` */ SGt = Op::ICmp(IntPred::Sgt),
        /** Signed `>=` */ SGe = Op::ICmp(IntPred::Sge),
        /** Unsigned `<` */ ULt = Op::ICmp(IntPred::Ult),
        /** Unsigned `<=` */ ULe = Op::ICmp(IntPred::Ule),
        /** Unsigned `>` */ UGt = Op::ICmp(IntPred::Ugt),
        /** Unsigned `>=` */ UGe = Op::ICmp(IntPred::Uge),
        /** `==` on floats */ FEq = Op::FCmp(FloatPred::Oeq),
        /** `!=` on floats */ FNe = Op::FCmp(FloatPred::Une),
        /** `<` on floats */ FLt = Op::FCmp(FloatPred::Olt),
        /** `<=` on floats */ FLe = Op::FCmp(FloatPred::Ole),
        /** `>` on floats */ FGt = Op::FCmp(FloatPred::Ogt),
        /** `>=` on floats */ FGe = Op::FCmp(FloatPred::Oge),
    }

    /// A way to give a value another type.
    Conversion {
        /** To a narrower integer. */ Truncate = Op::Cast(CastOp::Trunc),
        /** To a wider integer, unsigned. */ ZeroExtend = Op::Cast(CastOp::ZExt),
        /** To a wider integer, signed. */ SignExtend = Op::Cast(CastOp::SExt),
        /** To a narrower float. */ FloatTruncate = Op::Cast(CastOp::FpTrunc),
        /** To a wider float. */ FloatExtend = Op::Cast(CastOp::FpExt),
        /** Towards zero. Poison if it does not fit. */ FloatToSigned = Op::Cast(CastOp::FpToSi),
        /** Towards zero. Poison if it does not fit. */ FloatToUnsigned = Op::Cast(CastOp::FpToUi),
        /** To the nearest float. */ SignedToFloat = Op::Cast(CastOp::SiToFp),
        /** To the nearest float. */ UnsignedToFloat = Op::Cast(CastOp::UiToFp),
        /** The address as a number. */ PointerToInt = Op::Cast(CastOp::PtrToInt),
        /** The number as an address. */ IntToPointer = Op::Cast(CastOp::IntToPtr),
        /** The same bits, as a number of the same width. */ Reinterpret = Op::Cast(CastOp::BitCast),
    }
}

impl Builder<'_> {
    #[track_caller]
    fn constant(&self, ty: Type, make: impl FnOnce(&ir::Context, ir::Type) -> Checked<ir::Constant>) -> Value {
        self.inspect(|step| {
            let constant = make(step.b.cx, step.ty(ty)?)?;
            Ok(Value::new(step.notes.stamp, step.b.constant(constant)))
        })
    }

    /// An integer constant, sign-extended or truncated to `ty`. Constants can be used in any block.
    #[track_caller]
    pub fn int(&self, ty: Type, value: i64) -> Value {
        self.constant(ty, |cx, ty| {
            require!(ty.is_int(), "{} is not an integer type", cx.type_name(ty));
            Ok(cx.const_int(ty, value))
        })
    }

    /// A float constant, rounded to `ty`.
    #[track_caller]
    pub fn float(&self, ty: Type, value: f64) -> Value {
        self.constant(ty, |cx, ty| match ty {
            ir::Type::FLOAT => Ok(cx.const_bits(ty, (value as f32).to_bits().into())),
            ir::Type::DOUBLE => Ok(cx.const_bits(ty, value.to_bits().into())),
            _ => Err(format!("{} is neither `F32` nor `F64`", cx.type_name(ty))),
        })
    }

    /// The value of any type whose bits are all zero: `false`, a null pointer, a struct of zeros.
    #[track_caller]
    pub fn zero(&self, ty: Type) -> Value {
        self.constant(ty, |_, ty| Ok(ir::Constant::zero(ty)))
    }

    /// `left` and `right`, combined.
    #[track_caller]
    pub fn binary(&self, operator: Operator, left: Value, right: Value) -> Value {
        self.compute(|step| {
            let operands = [step.value(left)?, step.value(right)?];
            step.inst(operator.op(), step.b.f.ty(operands[0]), &operands)
        })
    }

    /// The value with the other sign, for an integer or a float.
    #[track_caller]
    pub fn negate(&self, value: Value) -> Value {
        self.compute(|step| {
            let value = step.value(value)?;
            let ty = step.b.f.ty(value);
            if ty.has_ints() { Ok(step.b.neg(value)) } else { step.inst(Op::FNeg, ty, &[value]) }
        })
    }

    /// Whether the comparison holds, as a [`Type::BOOL`].
    #[track_caller]
    pub fn compare(&self, comparison: Comparison, left: Value, right: Value) -> Value {
        self.compute(|step| step.inst(comparison.op(), ir::Type::I1, &[step.value(left)?, step.value(right)?]))
    }

    /// The value as type `ty`. References do not convert: see [`Builder::permanent`] and [`Builder::object_address`].
    #[track_caller]
    pub fn convert(&self, conversion: Conversion, value: Value, ty: Type) -> Value {
        self.compute(|step| {
            let (value, ty) = (step.value(value)?, step.ty(ty)?);
            require!(!ty.is_gc_pointer() && !step.b.f.ty(value).is_gc_pointer(), "a reference cannot be converted");
            step.inst(conversion.op(), ty, &[value])
        })
    }

    /// One of two values, without a branch.
    #[track_caller]
    pub fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.compute(|step| {
            let operands = [step.value(condition)?, step.value(if_true)?, step.value(if_false)?];
            step.inst(Op::Select, step.b.f.ty(operands[1]), &operands)
        })
    }

    /// A struct or an array with these members.
    #[track_caller]
    pub fn aggregate(&self, ty: Type, members: &[Value]) -> Value {
        self.compute(|step| {
            let (cx, ty) = (step.b.cx, step.ty(ty)?);
            let fits = ty.is_aggregate() && cx.member_count(ty) == members.len() as u64;
            require!(fits, "{} does not have {} members", cx.type_name(ty), members.len());
            let empty = step.b.zero(ty);
            (0..).zip(members).try_fold(empty, |whole, (index, &member)| {
                step.inst(Op::InsertValue(cx.index_list(&[index])), ty, &[whole, step.value(member)?])
            })
        })
    }

    /// One member of a struct or an array.
    #[track_caller]
    pub fn member(&self, aggregate: Value, index: u32) -> Value {
        self.compute(|step| {
            let (cx, whole) = (step.b.cx, step.value(aggregate)?);
            let ty = step.b.f.ty(whole);
            require!(
                cx.checked_member(ty, cx.index_list(&[index])).is_some(),
                "{} has no member {index}",
                cx.type_name(ty)
            );
            Ok(step.b.extract_value(whole, &[index]))
        })
    }

    /// Calls one of LLVM's intrinsics, named without its types: `llvm.sqrt`, `llvm.ctpop`, `llvm.memcpy`. An operation
    /// that checks for overflow, such as `llvm.sadd.with.overflow`, gives a struct of its result and a `BOOL`.
    #[track_caller]
    pub fn intrinsic(&self, name: &str, result: Type, args: &[Value]) -> Value {
        self.compute(|step| {
            let is_offered = |found: &ir::Intrinsic| found.name() == name && !name.contains("julia");
            let intrinsic = ir::Intrinsic::from_name(name.as_bytes()).filter(is_offered);
            let intrinsic = intrinsic.ok_or_else(|| format!("unknown intrinsic `{name:.80}`"))?;
            let args = args.iter().map(|&arg| step.value(arg)).collect::<Checked<Vec<_>>>()?;
            let (cx, types): (_, Vec<_>) = (step.b.cx, args.iter().map(|&arg| step.b.f.ty(arg)).collect());
            let result = if result == Type::VOID { ir::Type::VOID } else { step.ty(result)? };
            let fits = intrinsic.mangled_name(cx, cx.function_type(result, &types, false)).is_some();
            require!(fits, "`{name}` does not take and give these types");
            Ok(step.b.intrinsic(intrinsic, result, &args))
        })
    }
}
