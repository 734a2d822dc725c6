//! Runs loop passes on every loop of a function, innermost first.
//!
//! Loops go in waves. The loops of one wave are disjoint, so a pass can transform all of them with one set of
//! analyses, which are computed again only between passes. No pass has to update an analysis, and the work is linear
//! in the size of the function for each wave.

use super::{SimpleLoop, simplify_loops};
use planish_analysis::control::{Loop, Loops};
use planish_ir::{Block, Context, EntityRef, Function, Result};
use planish_pass::{Analyses, FunctionPass, Scheduled};

/// Past this many waves, loops are not visited again, and past twice as many the outer loops are left alone.
const MAX_WAVES: usize = 12;

/// Changes one loop, its preheader and its exit blocks. It may add blocks and leave blocks unreachable, but erases
/// no block outside the loop.
pub trait LoopPass: Send + Sync {
    fn run(&self, function: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()>;
}

impl<F: Fn(&mut Function, &Context, &mut LoopContext) -> Result<()> + Send + Sync> LoopPass for F {
    fn run(&self, function: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
        self(function, cx, at)
    }
}

/// The loop that a pass is given.
pub struct LoopContext<'a, 'env> {
    pub current: SimpleLoop<'a>,
    /// Asking for an analysis that the last loop's edits made stale takes time in proportion to the function.
    pub analyses: &'a mut Analyses<'env>,
    /// Set this to have all the passes run again on the loop, and on the copies that were made of it.
    pub revisit: bool,
}

pub struct LoopAdaptor(Vec<Scheduled<dyn LoopPass>>);

impl LoopAdaptor {
    pub fn new(passes: Vec<Scheduled<dyn LoopPass>>) -> Self {
        Self(passes)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    InWave,
    /// In this wave and the next.
    Again,
    Done,
}

/// Loops are known by the progress of their headers, which lasts while ids change. New blocks are in the wave.
struct Worklist(Vec<Progress>);

impl Worklist {
    fn of(&self, block: Block) -> Progress {
        self.0.get(block.index()).copied().unwrap_or(Progress::InWave)
    }

    fn mark(&mut self, blocks: &[Block], progress: Progress) {
        for block in blocks {
            if let Some(known) = self.0.get_mut(block.index()) {
                *known = progress;
            }
        }
    }

    /// Picks the waiting loops that hold no waiting loop, and says whether there are any.
    fn start_wave(&mut self, loops: &Loops) -> bool {
        let (mut holds_waiting, mut any) = (vec![false; loops.len()], false);
        for id in loops.iter().rev() {
            let waits = self.of(loops.header(id)) == Progress::Waiting;
            if waits && !holds_waiting[id.index()] {
                self.mark(loops.blocks(id), Progress::InWave);
                any = true;
            }
            if let Some(parent) = loops.parent(id) {
                holds_waiting[parent.index()] |= waits || holds_waiting[id.index()];
            }
        }
        any
    }

    fn wave(&self, loops: &Loops) -> Vec<Loop> {
        let is_in = |id: Loop| matches!(self.of(loops.header(id)), Progress::InWave | Progress::Again);
        loops.iter().filter(|&id| is_in(id) && !loops.parent(id).is_some_and(is_in)).collect()
    }

    fn end_wave(&mut self, f: &Function, loops: &Loops, revisit_new: bool) {
        let wave = self.wave(loops);
        let is_new = |header: Block| header.index() >= self.0.len();
        let again = |header: Block| self.of(header) == Progress::Again || (revisit_new && is_new(header));
        // A loop that was split in two keeps its header for the inner one.
        let was_split = |id: &Loop| {
            self.of(loops.header(*id)) == Progress::Again
                && loops.parent(*id).is_some_and(|outer| is_new(loops.header(outer)))
        };
        let revisited = wave.into_iter().chain(loops.iter().filter(was_split));
        let waiting: Vec<Block> = revisited.map(|id| loops.header(id)).filter(|&header| again(header)).collect();
        self.0.iter_mut().filter(|state| **state != Progress::Waiting).for_each(|state| *state = Progress::Done);
        self.0.resize(f.block_count(), Progress::Done);
        self.mark(&waiting, Progress::Waiting);
    }
}

impl FunctionPass for LoopAdaptor {
    fn run(&self, f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        if f.next_block(f.entry()).is_none() || analyses.get::<Loops>(f, cx).is_empty() {
            return Ok(());
        }
        let env = analyses.env;
        let (mut loops, mut tree) = simplify_loops(f, cx, analyses);
        let mut worklist = Worklist(vec![Progress::Waiting; f.block_count()]);
        for wave_number in 0..2 * MAX_WAVES {
            if !worklist.start_wave(&loops) {
                break;
            }
            let mut any_revisit = false;
            for step in &self.0 {
                let before = f.cfg_version();
                step.run_on_function(f, cx, env, |pass, f| {
                    for id in worklist.wave(&loops) {
                        let Some(current) = SimpleLoop::new(f, &loops, &tree, id) else { continue };
                        let mut at = LoopContext { current, analyses, revisit: false };
                        pass.run(f, cx, &mut at)?;
                        if at.revisit && wave_number < MAX_WAVES {
                            worklist.mark(loops.blocks(id), Progress::Again);
                            any_revisit = true;
                        }
                    }
                    if f.cfg_version() != before {
                        f.remove_unreachable_blocks();
                    }
                    Ok(())
                })?;
                if f.cfg_version() != before {
                    (loops, tree) = simplify_loops(f, cx, analyses);
                }
            }
            worklist.end_wave(f, &loops, any_revisit);
        }
        Ok(())
    }
}
