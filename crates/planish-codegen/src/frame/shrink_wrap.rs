//! Shrink-wrapping: paths that need no frame run without the prologue.
//!
//! Before block placement, `prepare` moves what needs the frame off such paths. Placement may then copy and merge
//! blocks, so `frameless_blocks` decides afresh where the frame begins. Once begun, it lasts until the return.

use crate::mir::{Anchor, Edge, MBlock, MBlockData, MFunction, MInst, Opcode, Operand, Props, RegSet};
use cranelift_entity::{EntityRef, SecondaryMap};

/// The share of calls that must return without a frame.
const MIN_GAIN: f32 = 0.05;
const MAX_PROLOGUES: usize = 4;
/// How many blocks are looked at for a way around the frame.
const MAX_REGION: usize = 32;
/// The longest return block that is copied for the paths without a frame.
const MAX_RETURN: usize = 8;
/// The variant of a barrier that stands where a prologue should go.
const FRAME_MARK: u8 = 1;

/// What a target says of a frame that is worth shrink-wrapping.
pub struct ShrinkWrap {
    pub callee_saved: RegSet,
    pub caller_saved: RegSet,
    /// The registers that mean nothing before the prologue, even to read.
    pub frame_registers: RegSet,
    /// An instruction that emits nothing.
    pub barrier: MInst,
    /// Whether an instruction works only with the very registers that it names.
    pub has_fixed_registers: fn(&MInst) -> bool,
}

impl ShrinkWrap {
    fn needs_frame(&self, inst: &MInst) -> bool {
        let is_frame_register = |operand: &Operand| {
            self.frame_registers.contains(operand.reg())
                || (self.callee_saved.contains(operand.reg()) && operand.is_def())
        };
        inst.props.has_any(Props::CALL)
            || matches!(inst.address.anchor, Anchor::Slot(_))
            || inst.operands.iter().any(is_frame_register)
            || (inst.opcode == self.barrier.opcode && inst.variant == FRAME_MARK)
    }

    fn is_movable(&self, inst: &MInst) -> bool {
        (inst.opcode == Opcode::COPY && self.callee_saved.contains(inst.reg(0))) || inst.opcode == Opcode::SPILL
    }

    pub fn prepare(&self, function: &mut MFunction) {
        if function.returns_twice {
            return;
        }
        let hopeful =
            region(function, |data| data.insts.iter().all(|inst| self.is_movable(inst) || !self.needs_frame(inst)));
        if gain(function, &hopeful) < MIN_GAIN {
            return;
        }
        if hopeful.iter().any(|&block| function.blocks[block].insts.iter().any(|inst| self.needs_frame(inst))) {
            let mut live = self.live_on_entry(function);
            for &block in &hopeful {
                if function.blocks[block].preds.len() <= 1 && !returns(&function.blocks[block]) {
                    self.sink_moves(function, block, &mut live);
                }
            }
        }
        let mut free = region(function, |data| !data.insts.iter().any(|inst| self.needs_frame(inst)));
        // Only a return can be copied. Any other block that is also reached with a frame must have one.
        while let Some(index) = free.iter().position(|&block| {
            let data = &function.blocks[block];
            !(returns(data) && data.insts.len() <= MAX_RETURN) && data.preds.iter().any(|pred| !free.contains(pred))
        }) {
            free.remove(index);
        }
        if gain(function, &free) >= MIN_GAIN {
            self.separate(function, &free);
        }
    }

    /// Gives the blocks in `free` their own returns, and each edge that leaves them a place for a prologue.
    fn separate(&self, function: &mut MFunction, free: &[MBlock]) {
        for &block in free {
            for index in 0..function.blocks[block].succs.len() {
                let target = function.blocks[block].succs[index].target;
                if function.blocks[target].preds.iter().all(|pred| free.contains(pred)) {
                    continue;
                }
                let Some(between) = split_edge(function, block, index) else { continue };
                if free.contains(&target) {
                    function.blocks[between].insts = function.blocks[target].insts.clone();
                    function.blocks[between].succs.clear();
                    function.blocks[target].preds.retain(|pred| *pred != between);
                } else {
                    function.blocks[between].insts.insert(0, MInst { variant: FRAME_MARK, ..self.barrier.clone() });
                }
            }
        }
    }

    /// The physical registers that are live at the start of each block.
    fn live_on_entry(&self, function: &MFunction) -> SecondaryMap<MBlock, RegSet> {
        let (mut live, mut written) = (SecondaryMap::<MBlock, RegSet>::new(), vec![0; function.blocks.len()]);
        for &block in &function.layout {
            for inst in function.blocks[block].insts.iter().rev() {
                let mut defined = if inst.clobbers != 0 { self.caller_saved } else { RegSet::EMPTY };
                inst.operands
                    .iter()
                    .filter(|operand| operand.is_def())
                    .for_each(|operand| defined.insert(operand.reg()));
                (live[block].0, written[block.index()]) =
                    (live[block].0 & !defined.0, written[block.index()] | defined.0);
                inst.operands
                    .iter()
                    .filter(|operand| !operand.is_def())
                    .for_each(|operand| live[block].insert(operand.reg()));
            }
        }
        let mut pending = function.layout.clone();
        while let Some(block) = pending.pop() {
            for &pred in &function.blocks[block].preds {
                let added = live[block].0 & !written[pred.index()] & !live[pred].0;
                live[pred].0 |= added;
                pending.extend((added != 0).then_some(pred));
            }
        }
        live
    }

    /// Moves a block's spills, and its copies into saved registers, to the successors that need them.
    fn sink_moves(&self, function: &mut MFunction, block: MBlock, live: &mut SecondaryMap<MBlock, RegSet>) {
        if function.blocks[block].succs.len() > 2 || function.blocks[block].insts.len() > 4 * MAX_REGION {
            return;
        }
        for index in (0..function.blocks[block].insts.len()).rev() {
            let (inst, rest) = function.blocks[block].insts[index..].split_first_mut().expect("the index is in range");
            if !self.needs_frame(inst) {
                continue;
            }
            if !self.is_movable(inst) || rest.iter().any(self.has_fixed_registers) {
                return;
            }
            let (source, copy) =
                (inst.reg(inst.operands.len() - 1), (inst.opcode == Opcode::COPY).then(|| inst.reg(0)));
            let overwrites =
                |other: &MInst| other.operands.iter().any(|operand| operand.is_def() && operand.reg() == source);
            let is_stuck =
                |other: &MInst| overwrites(other) || self.needs_frame(other) || other.props.has_any(Props::INDIRECT);
            let rename = |other: &mut MInst| {
                other
                    .operands
                    .iter_mut()
                    .filter(|operand| Some(operand.reg()) == copy)
                    .for_each(|operand| operand.set_reg(source));
            };
            let renamed: Vec<MInst> = rest
                .iter()
                .cloned()
                .map(|mut other| {
                    rename(&mut other);
                    other
                })
                .collect();
            // A later write of the copy has become one of the source.
            if renamed.iter().any(is_stuck) {
                return;
            }
            rest.clone_from_slice(&renamed);
            let inst = function.blocks[block].insts.remove(index);
            for edge in 0..function.blocks[block].succs.len() {
                let mut target = function.blocks[block].succs[edge].target;
                let data = &function.blocks[target];
                let is_needed = match copy {
                    Some(copy) => live[target].contains(copy),
                    None => !returns(data) || data.insts.iter().any(|inst| self.needs_frame(inst)),
                };
                if is_needed {
                    if data.preds.len() > 1 {
                        let between = split_edge(function, block, edge).expect("the block ends in a plain branch");
                        (live[between], target) = (live[target], between);
                    }
                    function.blocks[target].insts.insert(0, inst.clone());
                    live[target].0 &= !RegSet::of(copy.as_slice()).0;
                    live[target].insert(source);
                }
            }
        }
    }

    /// The blocks that run before any prologue. Every block's predecessors all are such blocks, or none is.
    pub fn frameless_blocks(&self, function: &MFunction) -> SecondaryMap<MBlock, bool> {
        let mut frameless = SecondaryMap::new();
        let mut free = region(function, |data| !data.insts.iter().any(|inst| self.needs_frame(inst)));
        loop {
            let is_mixed = |block: MBlock| function.blocks[block].preds.iter().any(|pred| !free.contains(pred));
            let leads_to_mixed = |block: MBlock| function.blocks[block].succs.iter().any(|edge| is_mixed(edge.target));
            let Some(index) = free.iter().position(|&block| is_mixed(block) || leads_to_mixed(block)) else { break };
            free.remove(index);
        }
        let exits =
            free.iter().flat_map(|&block| &function.blocks[block].succs).filter(|edge| !free.contains(&edge.target));
        if exits.count() <= MAX_PROLOGUES && free.iter().any(|&block| returns(&function.blocks[block])) {
            free.into_iter().for_each(|block| frameless[block] = true);
        }
        frameless
    }
}

fn returns(data: &MBlockData) -> bool {
    data.insts.last().is_some_and(|last| last.props.has_any(Props::RETURN))
}

/// The first blocks that the entry reaches through blocks that `passes` accepts, each after one of its predecessors.
fn region(function: &MFunction, passes: impl Fn(&MBlockData) -> bool) -> Vec<MBlock> {
    let (mut found, mut visited) = (Vec::new(), 0);
    found.extend(passes(&function.blocks[function.entry()]).then_some(function.entry()));
    while let Some(&block) = found.get(visited) {
        for edge in function.blocks[block].succs.iter().take(MAX_REGION) {
            if found.len() < MAX_REGION && !found.contains(&edge.target) && passes(&function.blocks[edge.target]) {
                found.push(edge.target);
            }
        }
        visited += 1;
    }
    found
}

/// How often the function returns from within a region.
fn gain(function: &MFunction, region: &[MBlock]) -> f32 {
    let edges = region.iter().flat_map(|&block| function.blocks[block].succs.iter().map(move |edge| (block, edge)));
    let to_returns = edges.filter(|(_, edge)| region.contains(&edge.target) && returns(&function.blocks[edge.target]));
    to_returns.map(|(block, edge)| function.blocks[block].frequency * edge.probability).sum()
}

/// `None` for the edges of an indirect jump, which may be many.
fn split_edge(function: &mut MFunction, from: MBlock, index: usize) -> Option<MBlock> {
    let (data, Edge { target, probability }) = (&function.blocks[from], function.blocks[from].succs[index].clone());
    if data.insts.last()?.props.has_any(Props::INDIRECT) {
        return None;
    }
    let (frequency, loop_depth) =
        (data.frequency * probability, data.loop_depth.min(function.blocks[target].loop_depth));
    let (between, cold) = (function.new_block(frequency), function.blocks[target].cold);
    let data = &mut function.blocks[between];
    (data.insts, data.loop_depth, data.cold) = (vec![MInst::jump()], loop_depth, cold);
    data.succs.push(Edge { target, probability: 1.0 });
    data.preds.push(from);
    function.blocks[from].succs[index].target = between;
    *function.blocks[target].preds.iter_mut().find(|pred| **pred == from)? = between;
    let position = function.layout.iter().position(|&block| block == from)?;
    function.layout.insert(position + 1, between);
    Some(between)
}
