//! `print<memoryssa>`: a function's text with its memory SSA in comments, as LLVM shows it.

use planish_analysis::facts::{Aliases, Location, MemorySsa, MemoryState};
use planish_ir::{Block, Context, DomTree, Error, Function, Result, Value};
use planish_pass::Analyses;
use rustc_hash::FxHashMap;

const REACH: u32 = 100;

/// The last state that may have written what `reader` reads, looking through phis that make no difference.
fn clobber_of(
    f: &Function,
    cx: &Context,
    tree: &DomTree,
    memory: &mut MemorySsa,
    aliases: &mut Aliases,
    reader: Value,
) -> MemoryState {
    let (mut state, mut budget) = (memory.before(reader), REACH);
    let Some(place) = Location::of_access(f, cx, reader) else { return state };
    if place.is_constant(f, cx) {
        return MemoryState::Entry;
    }
    loop {
        state = memory.clobber(f, cx, aliases, state, &place, &mut budget);
        let MemoryState::Phi(block) = state else { return state };
        let above = tree.idom(block).map_or(MemoryState::Entry, |parent| memory.on_exit(parent));
        let is_fixed = f.block_of(place.base).is_none_or(|home| !tree.dominates(block, home));
        if !is_fixed
            || !memory.is_undisturbed(f, (above, state), &mut budget, |write| aliases.may_write(f, cx, write, &place))
        {
            return state;
        }
        state = above;
    }
}

pub fn print_memory_ssa(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let (f, tree, mut aliases) = (&*f, analyses.get::<DomTree>(f, cx), Aliases::new(analyses.env));
    let printer =
        analyses.env.instrumentation.printer.as_ref().ok_or_else(|| Error::new("`print<memoryssa>` has no printer"))?;
    let mut memory = MemorySsa::new(f, cx, &tree);
    memory.remove_trivial_phis(f, &tree);
    let is_def = |inst: &Value| tree.is_reachable(f.block(*inst)) && MemorySsa::is_def(f, cx, *inst);
    let phis = f
        .blocks()
        .map(MemoryState::Phi)
        .zip(f.blocks())
        .filter(|&(phi, block)| memory.on_entry(block) == phi)
        .map(|entry| entry.0);
    let numbers: FxHashMap<MemoryState, usize> =
        f.all_insts().filter(is_def).map(MemoryState::Def).chain(phis).zip(1..).collect();
    let name = |state: MemoryState| numbers.get(&state).map_or("liveOnEntry".into(), usize::to_string);
    let label = |block: Block| {
        f.block_name(block).map_or_else(|| block.to_string(), |name| String::from_utf8_lossy(name).into())
    };
    let (mut text, mut insts) =
        (format!("MemorySSA for function: {}\n", cx.global(f.id()).display_name()), f.all_insts());
    for line in printer.function(f, cx).lines() {
        let starts_inst = line
            .strip_prefix("  ")
            .is_some_and(|rest| !rest.starts_with([' ', ']', '#']) && !rest.contains("@llvm.dbg."));
        if let Some(inst) = starts_inst.then(|| insts.next()).flatten() {
            let (block, phi) = (f.block(inst), MemoryState::Phi(f.block(inst)));
            if f.prev(inst).is_none() && numbers.contains_key(&phi) {
                let mut preds = f.preds(block).to_vec();
                preds.sort_by_key(|&pred| tree.preorder_index(pred));
                let inputs: Vec<String> =
                    preds.iter().map(|&pred| format!("{{{},{}}}", label(pred), name(memory.on_exit(pred)))).collect();
                text += &format!("; {} = MemoryPhi({})\n", name(phi), inputs.join(","));
            }
            if is_def(&inst) {
                text += &format!("; {} = MemoryDef({})\n", name(MemoryState::Def(inst)), name(memory.before(inst)));
            } else if f.may_read(cx, inst) && !f.may_write(cx, inst) {
                text += &format!("; MemoryUse({})\n", name(clobber_of(f, cx, &tree, &mut memory, &mut aliases, inst)));
            }
        }
        text += line;
        text.push('\n');
    }
    eprint!("{text}");
    Ok(())
}
