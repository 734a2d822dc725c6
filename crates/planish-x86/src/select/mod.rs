//! Instruction selection. `planish_codegen::select` has the walk, and all that is alike on every target.

mod address;
mod arguments;
mod atomics;
mod builtins;
mod calls;
mod conditions;
mod constants;
mod control;
mod emit;
mod floats;
mod hooks;
mod integers;
mod intrinsics;
mod lanes;
mod masks;
mod memory;
mod multiply;
mod shuffles;
mod vectors;
mod x87;

pub use builtins::builtin;

use crate::frame::Frame;
use crate::legality::X86Legality;
use crate::machine::X86Machine;
use crate::peephole;
use crate::regs::{BASE_POINTER, INT_ORDER, R13, RBP};
use planish_analysis::control::{BlockFrequencies, Loops};
use planish_codegen::mir::{MFunction, MInst, Reg, Slot};
use planish_codegen::select::{Select, SelectCalls};
use planish_codegen::select::{Selection, select_function};
use planish_ir::{BinOp, CastOp, Context, DomTree, Function, Holds, Intrinsic, Op, Result, Type, Value};
use planish_pass::Analyses;
use planish_target::Feature;
use std::ops::{Deref, DerefMut};

struct Selector<'a> {
    shared: Selection<'a>,
    target: X86Legality,
    machine: X86Machine,
    x87_scratch: Option<Slot>,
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

pub fn select(f: &Function, cx: &Context, analyses: &mut Analyses, optimize: bool) -> Result<(MFunction, X86Machine)> {
    let (tree, loops) = (analyses.get::<DomTree>(f, cx), analyses.get::<Loops>(f, cx));
    let (frequencies, features) = (analyses.get::<BlockFrequencies>(f, cx), analyses.features(f, cx));
    let mut this = Selector {
        shared: Selection::new(f, cx, (&tree, &loops, &frequencies), optimize),
        target: X86Legality::new(f, cx, features),
        machine: X86Machine { features, optimize, ..X86Machine::default() },
        x87_scratch: None,
    };
    select_function(&mut this)?;
    let (Selection { out, frame, entry, .. }, mut machine) = (this.shared, this.machine);
    let reserved =
        [(RBP, frame.has_frame_pointer), (BASE_POINTER, frame.has_base_pointer()), (R13, entry.pinned.is_some())];
    machine.int_order = INT_ORDER.into_iter().filter(|&reg| !reserved.contains(&(reg, true))).collect();
    machine.frame = Frame::new(frame);
    machine.has_wide_vectors |= f.may_hold(Holds::Vector) && out.virtual_regs().any(|reg| reg.bytes >= 32);
    Ok((out, machine))
}

impl Selector<'_> {
    fn has(&self, feature: Feature) -> bool {
        self.target.features.has(feature)
    }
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
            Op::Shuffle(mask) => self.shuffle_instruction(inst, self.cx.indices(mask)),
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select if ty.is_vector() => {
                self.vector_operation(inst)
            }
            Op::Binary(op) => return self.integer_binary(inst, op),
            Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => self.integer_cast(inst, op),
            Op::Cast(op) => self.float_cast(inst, op),
            Op::ICmp(_) | Op::FCmp(_) => {
                let condition = self.compare(inst, true);
                self.set(condition)
            }
            Op::Alloca(element, align) => self.dynamic_alloca(inst, element, align),
            Op::AtomicRmw(op, _) => return self.atomic_update(inst, op),
            Op::CmpXchg { .. } => return self.compare_exchange(inst),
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

    fn is_zero_extended(&self, value: Value, through_phi: bool) -> bool {
        let (f, ty) = (self.f, self.f.ty(value));
        match f.op(value) {
            Op::Int(_) | Op::Load(_) => true,
            Op::Cast(CastOp::ZExt) => f.ty(f.operand(value, 0)) != Type::I32,
            Op::Binary(BinOp::LShr) => true,
            Op::Binary(BinOp::And)
                if f.as_unsigned(f.operand(value, 1)).is_some() && !f.is_constant(f.operand(value, 0)) =>
            {
                true
            }
            Op::Binary(_) | Op::Cast(CastOp::SExt) | Op::Select => ty == Type::I32,
            Op::Call(_) if ty == Type::I32 => match f.intrinsic(value) {
                Some(Intrinsic::FShl | Intrinsic::FShr) => {
                    f.as_unsigned(f.operand(value, 3)).is_some_and(|amount| amount % 32 != 0)
                }
                intrinsic => matches!(intrinsic, Some(Intrinsic::CtPop | Intrinsic::BSwap | Intrinsic::Abs)),
            },
            Op::Phi if through_phi && f.operands(value).len() <= 4 => {
                f.operands(value).iter().all(|&input| self.is_zero_extended(input, false))
            }
            _ => false,
        }
    }

    fn polish(&mut self, insts: &mut Vec<MInst>) {
        peephole::drop_repeated_compares(insts);
    }
}
