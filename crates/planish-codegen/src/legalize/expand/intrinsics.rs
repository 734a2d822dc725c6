//! Decides what becomes of each intrinsic.

use super::Expander;
use crate::legalize::is_legal_scalar;
use crate::legalize::parts::register_lane;
use planish_ir::{Align, BinOp, CastOp, Error, Flags, IntPred, Intrinsic, Result, Type, Value};
use smallvec::SmallVec;

impl Expander<'_> {
    pub(super) fn intrinsic_call(&mut self, inst: Value, intrinsic: Intrinsic) -> Result<Option<Value>> {
        use Intrinsic::*;
        let (ty, args) = (self.f.ty(inst), SmallVec::<[Value; 4]>::from_slice(self.f.call_args(inst)));
        let source = args.first().map_or(ty, |&first| self.f.ty(first));
        let has_registers = |ty: Type| is_legal_scalar(ty) || (register_lane(ty).is_some() && ty.scalar() != Type::I1);
        let carries_whole = matches!(intrinsic, SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow)
            && source.is_int()
            && source.scalar_bits() % 64 == 0;
        if carries_whole || (has_registers(source) && source != Type::I1 && self.selects(inst)) {
            return Ok(None);
        }
        Ok(Some(match intrinsic {
            Assume | NoAliasScopeDecl | SideEffect | DoNothing | InvariantStart | InvariantEnd | VaEnd | DbgDeclare
            | DbgValue | DbgAssign | DbgLabel | LifetimeStart | LifetimeEnd => {
                self.f.erase(inst);
                return Ok(None);
            }
            Expect | ExpectWithProbability | ThreadLocalAddress => args[0],
            IsConstant => self.zero(ty),
            ObjectSize => {
                let unknown = -i64::from(self.f.is_zero(args[1]));
                self.int(ty, unknown)
            }
            PtrMask => {
                let (word, mask) = (ty.with_scalar(Type::I64), self.resize_to(args[1], 64, false));
                let address = self.cast(CastOp::PtrToInt, args[0], word);
                let masked = self.binary(BinOp::And, address, mask);
                self.cast(CastOp::IntToPtr, masked, ty)
            }
            LoadRelative => {
                let entry = self.gep(Type::I8, Flags::NONE, args[0], &args[1..]);
                let distance = self.load(Type::I32, entry, Align::of(4));
                self.gep(Type::I8, Flags::NONE, args[0], &[distance])
            }
            MemCpy | MemCpyInline | MemMove => {
                let size = self.resize_to(args[2], 64, false);
                self.call_named(
                    if intrinsic == MemMove { "memmove" } else { "memcpy" },
                    Type::PTR,
                    &[args[0], args[1], size],
                )
            }
            MemSet | MemSetInline => {
                let (byte, size) = (self.resize_to(args[1], 32, false), self.resize_to(args[2], 64, false));
                self.call_named("memset", Type::PTR, &[args[0], byte, size])
            }
            MaskedLoad | MaskedStore | MaskedGather | MaskedScatter => self.masked_by_lane(inst, intrinsic, &args)?,
            ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMax | ReduceSMin | ReduceUMax
            | ReduceUMin | ReduceFAdd | ReduceFMul | ReduceFMax | ReduceFMin | ReduceFMaximum | ReduceFMinimum => {
                self.reduction(inst, intrinsic, &args)
            }
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
                let (result, overflowed) = self.checked(intrinsic, args[0], args[1]);
                self.pair_of(result, overflowed)
            }
            SMax => self.pick(IntPred::Sgt, args[0], args[1]),
            SMin => self.pick(IntPred::Slt, args[0], args[1]),
            UMax => self.pick(IntPred::Ugt, args[0], args[1]),
            UMin => self.pick(IntPred::Ult, args[0], args[1]),
            Abs => self.magnitude(args[0]),
            SCmp => self.three_way(IntPred::Sgt, ty, args[0], args[1]),
            UCmp => self.three_way(IntPred::Ugt, ty, args[0], args[1]),
            SAddSat | UAddSat | SSubSat | USubSat => self.saturating(intrinsic, args[0], args[1]),
            FShl | FShr => self.funnel_shift(intrinsic == FShl, args[0], args[1], args[2]),
            CtPop | Ctlz | Cttz | BSwap | BitReverse if !has_registers(ty) && ty.is_vector() => self.lane_by_lane(inst),
            CtPop | Ctlz | Cttz => self.count_bits(intrinsic, args[0]),
            BSwap if ty.lanes() * ty.scalar_bits() / 8 > planish_ir::MAX_LANES => self.lane_by_lane(inst),
            BSwap | BitReverse => self.reverse(intrinsic, args[0]),
            _ if intrinsic.is_pure() && source.has_floats() => match self.float_intrinsic(inst, intrinsic, &args) {
                Some(result) => result,
                None if ty.is_vector() => self.lane_by_lane(inst),
                None => self.float_library_call(intrinsic, ty, &args),
            },
            _ => {
                let callee = self.f.callee(inst).expect("an intrinsic is called by name");
                let name = self.cx.global(callee).display_name();
                let expanded = name.strip_prefix("llvm.").and_then(|name| self.named_intrinsic(inst, name, &args));
                expanded.ok_or_else(|| Error::unsupported(format!("the intrinsic @{name}")))?
            }
        }))
    }
}
