//! LLVM's intrinsics.

use crate::machine::Machine;

use crate::operations::{Typed, by_lane};
use crate::value::{Run, Val, mask, undefined, unsupported};
use crate::{floats, integers};
use ethnum::U256;
use planish_ir::{Align, BinOp, Flags, Intrinsic, Op, Type};

impl Machine<'_> {
    pub(crate) fn intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Typed]) -> Run<Val> {
        use Intrinsic::*;
        let word = |index: usize| args[index].0.word();
        match intrinsic {
            MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline if word(2)? == 0 => {}
            MemCpy | MemCpyInline if (1..word(2)?).contains(&word(0)?.abs_diff(word(1)?)) => {
                return undefined("a `memcpy` that overlaps");
            }
            MemCpy | MemCpyInline | MemMove => {
                let bytes = self.memory.read(word(1)?, word(2)?)?.to_vec();
                self.memory.write(word(0)?, &bytes)?;
            }
            MemSet | MemSetInline => {
                let length = self.memory.read(word(0)?, word(2)?)?.len();
                self.memory.write(word(0)?, &vec![args[1].0.bits().map(U256::as_u8); length])?;
            }
            LifetimeStart | LifetimeEnd => {
                let unwritten = self.unwritten();
                if let Some(object) = args[1].0.bits().and_then(|address| self.memory.object_mut(address.as_u64())) {
                    object.live = intrinsic == LifetimeStart;
                    object.bytes.fill(unwritten);
                }
            }
            Assume if word(0)? == 0 => return undefined("an assumption is false"),
            Trap => return undefined("a trap"),
            Assume | NoAliasScopeDecl | SideEffect | DoNothing | Prefetch | InvariantEnd | StackRestore => {}
            InvariantStart | StackSave | IsConstant => return Ok(Val::of(0u8)),
            ThreadLocalAddress => return Ok(args[0].0.clone()),
            MaskedLoad | MaskedGather | MaskedStore | MaskedScatter => return self.masked_access(intrinsic, ty, args),
            _ if intrinsic.name().starts_with("llvm.vector.reduce") => return self.reduce(intrinsic, ty, args),
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
                let ((a, source), (b, _)) = (args[0], args[1]);
                let lane = |lane: usize| {
                    integers::with_overflow(intrinsic, source.scalar_bits(), a.part(lane).bits()?, b.part(lane).bits()?)
                };
                let part = |pick: fn((U256, bool)) -> U256| by_lane(source, |index| Ok(lane(index).map(pick).into()));
                return Ok([part(|both| both.0)?, part(|both| both.1.into())?].into_iter().collect());
            }
            _ if args.is_empty() => return unsupported(intrinsic.name()),
            _ => return by_lane(ty, |lane| lane_of(intrinsic, ty.scalar(), args, lane)),
        }
        Ok(Val::Poison)
    }

    fn masked_access(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Typed]) -> Run<Val> {
        let stores = matches!(intrinsic, Intrinsic::MaskedStore | Intrinsic::MaskedScatter);
        let (data, rest) = if stores { (args[0], &args[1..]) } else { ((args[3].0, ty), args) };
        let ((pointers, shape), enabled, element) = (rest[0], rest[2].0, data.1.scalar());
        by_lane(data.1, |lane| {
            if enabled.part(lane).word()? == 0 {
                return Ok(data.0.part(lane).clone());
            }
            let step = if shape.is_vector() { 0 } else { self.cx.store_size(element) };
            let address = pointers.part(lane).word()?.wrapping_add(step * lane as u64);
            match stores {
                true => {
                    self.memory.store(self.cx, element, data.0.part(lane), address, Align::ONE).map(|()| Val::Poison)
                }
                false => self.memory.load(self.cx, element, address, Align::ONE),
            }
        })
    }

    fn reduce(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Typed]) -> Run<Val> {
        use Intrinsic::*;
        let combine = |a: Val, b: &Val| {
            let pair = [(&a, ty), (b, ty)];
            let by_operation = |op: BinOp| self.compute(Op::Binary(op), Flags::NONE, ty, &pair);
            let by_intrinsic = |other: Intrinsic| lane_of(other, ty, &pair, 0);
            match intrinsic {
                ReduceAdd => by_operation(BinOp::Add),
                ReduceMul => by_operation(BinOp::Mul),
                ReduceAnd => by_operation(BinOp::And),
                ReduceOr => by_operation(BinOp::Or),
                ReduceXor => by_operation(BinOp::Xor),
                ReduceFAdd => by_operation(BinOp::FAdd),
                ReduceFMul => by_operation(BinOp::FMul),
                ReduceSMax => by_intrinsic(SMax),
                ReduceSMin => by_intrinsic(SMin),
                ReduceUMax => by_intrinsic(UMax),
                ReduceUMin => by_intrinsic(UMin),
                ReduceFMax => by_intrinsic(MaxNum),
                ReduceFMin => by_intrinsic(MinNum),
                ReduceFMaximum => by_intrinsic(Maximum),
                _ => by_intrinsic(Minimum),
            }
        };
        args.iter().flat_map(|arg| arg.0.parts()).skip(1).try_fold(args[0].0.part(0).clone(), combine)
    }
}

fn lane_of(intrinsic: Intrinsic, ty: Type, args: &[Typed], lane: usize) -> Run<Val> {
    let (source, mut inputs) = (args[0].1.scalar(), [U256::ZERO; 3]);
    for (input, arg) in inputs.iter_mut().zip(args) {
        let Some(bits) = arg.0.part(lane).bits() else { return Ok(Val::Poison) };
        *input = bits;
    }
    let result = match intrinsic {
        Intrinsic::FpToSiSat | Intrinsic::FpToUiSat if ty.scalar_bits() <= 128 => {
            Some(Some(floats::to_int(source, inputs[0], ty.scalar_bits(), intrinsic == Intrinsic::FpToSiSat).0))
        }
        _ if source.has_floats() => floats::intrinsic(intrinsic, source, inputs).map(Some),
        _ if source.has_ints() && ty.has_ints() => integers::intrinsic(intrinsic, source.scalar_bits(), inputs),
        _ => None,
    };
    result
        .map_or_else(|| unsupported(intrinsic.name()), |bits| Ok(bits.map(|bits| bits & mask(ty.scalar_bits())).into()))
}
