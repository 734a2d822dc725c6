//! Instruction selection. `planish_codegen::select` has the walk, and all that is alike on every target.

mod address;
mod atomics;
mod bits;
mod calls;
mod conditions;
mod constants;
mod control;
mod emit;
mod floats;
mod integers;
mod intrinsics;
mod lanes;
mod memory;
mod multiply;
mod shuffles;
mod vectors;
mod widening;

pub use intrinsics::system_intrinsic;

use crate::frame::Frame;
use crate::legality::AArch64Legality;
use crate::machine::AArch64Machine;
use crate::regs::{BASE_POINTER, INT_ORDER, SWIFT_SELF};
use planish_analysis::control::{BlockFrequencies, Loops};
use planish_codegen::mir::{MFunction, MInst, Reg};
use planish_codegen::select::{Select, SelectCalls, Selection, select_function};
use planish_ir::{BinOp, CastOp, Context, DomTree, Function, Intrinsic, Op, Result, Type, Value};
use planish_pass::Analyses;
use std::ops::{Deref, DerefMut};

struct Selector<'a> {
    shared: Selection<'a>,
    target: AArch64Legality,
}

impl<'a> Deref for Selector<'a> {
    type Target = Selection<'a>;

    fn deref(&self) -> &Self::Target {
        &self.shared
    }
}

impl DerefMut for Selector<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.shared
    }
}

pub fn select(
    f: &Function,
    cx: &Context,
    analyses: &mut Analyses,
    optimize: bool,
) -> Result<(MFunction, AArch64Machine)> {
    let (tree, loops) = (analyses.get::<DomTree>(f, cx), analyses.get::<Loops>(f, cx));
    let (frequencies, features) = (analyses.get::<BlockFrequencies>(f, cx), analyses.features(f, cx));
    let shared = Selection::new(f, cx, (&tree, &loops, &frequencies), optimize);
    let mut this = Selector { shared, target: AArch64Legality { features } };
    select_function(&mut this)?;
    let Selection { out, frame, entry, .. } = this.shared;
    let reserved = [(BASE_POINTER, frame.is_dynamic), (SWIFT_SELF, entry.pinned.is_some())];
    let int_order = INT_ORDER.into_iter().filter(|&reg| !reserved.contains(&(reg, true))).collect();
    let is_in_order = features.has(planish_target::Feature::InOrder);
    Ok((out, AArch64Machine { optimize, is_in_order, frame: Frame::new(frame), int_order }))
}

impl<'a> Select<'a> for Selector<'a> {
    fn instruction(&mut self, inst: Value, op: Op) -> Option<Reg> {
        let (f, ty) = (self.f, self.f.ty(inst));
        Some(match op {
            Op::Load(access) => self.load(inst, access),
            Op::Store(access) => return self.store(inst, access),
            Op::Call(_) => return self.call(inst),
            Op::Gep(_) => self.address_value(inst),
            Op::ExtractValue(_) => return None,
            Op::Cast(_) if self.alias_of(inst).is_some() => self.reg(f.operand(inst, 0)),
            Op::Freeze => self.reg(f.operand(inst, 0)),
            Op::Binary(op) if op.is_float() => self.float_binary(inst, op),
            Op::FNeg => self.float_negate(f.operand(inst, 0)),
            Op::Select if !f.ty(f.operand(inst, 0)).is_vector() => self.select(inst),
            Op::Cast(CastOp::BitCast) => self.move_between_classes(f.operand(inst, 0), ty),
            Op::ExtractElement => self.extract_element(inst),
            Op::InsertElement => self.insert_element(inst),
            Op::Shuffle(mask) => self.shuffle(inst, self.cx.indices(mask)),
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select if ty.is_vector() => {
                self.vector_operation(inst, op)
            }
            Op::Binary(op) => return self.integer_binary(inst, op),
            Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => self.integer_cast(inst, op),
            Op::Cast(op) => self.float_cast(inst, op),
            Op::ICmp(_) | Op::FCmp(_) => self.compare_into_register(inst),
            Op::Alloca(element, align) => self.dynamic_alloca(inst, element, align),
            Op::AtomicRmw(op, access) => self.atomic_update(inst, op, access),
            Op::CmpXchg { access, failure, .. } => return self.compare_exchange(inst, access, failure),
            Op::Fence(ordering, scope) => return self.fence(ordering, scope),
            Op::LandingPad { .. } => return self.landing_pad(inst),
            _ => {
                self.refuse_instruction(inst);
                return None;
            }
        })
    }

    fn terminator(&mut self, inst: Value) {
        self.end_block(inst);
    }

    fn materialize(&mut self, value: Value) -> Reg {
        self.make_constant(value)
    }

    fn is_cheap_here(&self, constant: Value) -> bool {
        self.is_small_in_large_loop(constant)
    }

    /// Whatever writes a 32-bit register clears the upper half.
    fn is_zero_extended(&self, value: Value, through_phi: bool) -> bool {
        use Intrinsic::*;
        let (f, ty) = (self.f, self.f.ty(value));
        match f.op(value) {
            _ if ty == Type::I1 => true,
            Op::Int(_) | Op::Zero | Op::Load(_) | Op::Cast(CastOp::ZExt) | Op::Binary(BinOp::LShr) => true,
            Op::ExtractElement => true,
            Op::Binary(BinOp::And) if matches!(f.op(f.operand(value, 1)), Op::Int(_)) => true,
            Op::Binary(_) | Op::Cast(CastOp::SExt | CastOp::FpToSi | CastOp::FpToUi) | Op::Select => ty == Type::I32,
            Op::Call(_) if ty == Type::I32 => {
                matches!(f.intrinsic(value), Some(FShl | FShr | Ctlz | Cttz | CtPop | BSwap | BitReverse | Abs))
            }
            Op::Phi if through_phi && f.operands(value).len() <= 4 => {
                f.operands(value).iter().all(|&input| self.is_zero_extended(input, false))
            }
            _ => false,
        }
    }

    fn polish(&mut self, insts: &mut Vec<MInst>) {
        conditions::drop_repeated_compares(insts);
    }
}
