//! Rough latencies of the cores that run instructions in order, such as the Cortex-A55.

use crate::isa::A;
use crate::machine::AArch64Machine;
use planish_codegen::mir::{MFunction, MInst, Props};
use planish_codegen::schedule::{Timing, hide_latencies};
use planish_ir::Result;

fn latency(inst: &MInst) -> Option<u8> {
    use A::*;
    let Some(op) = A::of(inst) else { return Some(if inst.props.has_any(Props::LOADS) { 3 } else { 1 }) };
    Some(match op {
        Constant | AddressOf | Blend => 2,
        FloatConstant | LoadConstant => 4,
        _ if op.is_pseudo() => return None,
        Udiv | Sdiv | Fdiv | Fsqrt | VFdiv | VFsqrt => 14,
        Mul | Madd | Msub | Smull | Umull | Smaddl | Umaddl | Smsubl | Umsubl | Smulh | Umulh => 4,
        _ if inst.props.has_any(Props::LOADS) => 3 + u8::from(inst.size > 8 || op.is_pair()),
        // The table has the instructions for floats and vectors together, after those for integers.
        _ if op as u16 >= Fmov as u16 => 4,
        _ => 1,
    })
}

/// Cores that reorder instructions themselves gain nothing from it.
pub fn schedule(f: &mut MFunction, machine: &mut AArch64Machine) -> Result<()> {
    if machine.is_in_order {
        hide_latencies(f, &Timing { width: 2, latency });
    }
    Ok(())
}
