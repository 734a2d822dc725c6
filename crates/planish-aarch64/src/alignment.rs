//! Every instruction is aligned already, and Arm's cores fetch several at once from anywhere in a line. So only the
//! tightest loops gain from padding.

use crate::machine::AArch64Machine;
use planish_codegen::mir::MFunction;
use planish_ir::{Align, Result};

const MAX_INSTRUCTIONS: usize = 8;

pub fn run(f: &mut MFunction, _: &mut AArch64Machine) -> Result<()> {
    for &block in &f.layout {
        let data = &mut f.blocks[block];
        if data.insts.len() > MAX_INSTRUCTIONS || data.succs.iter().all(|edge| edge.target != block) {
            data.align = Align::ONE;
        }
    }
    Ok(())
}
