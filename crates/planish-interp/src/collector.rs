//! A collector that is as unforgiving as Julia's can be.
//!
//! An object's type is `16 * (n + 1)` if its first `n` words are references. Every collection first frees the young
//! objects that only an unreported old parent holds, then every object that no frame reaches, and ages the rest. So a
//! missing barrier or root shows at the next access.

use crate::machine::Machine;
use crate::memory::{Owner, start_of};
use crate::value::{Run, Stop, undefined};
use rustc_hash::FxHashSet;

const WORD: u64 = 8;
/// The header is the last word of this, so that objects are aligned to 16 bytes.
const PREFIX: u64 = 16;
const FLAGS: u64 = 15;
const MARKED: u64 = 1;
const OLD_AND_MARKED: u64 = 3;

#[derive(Default)]
pub(crate) struct Heap {
    objects: Vec<u64>,
    remembered: Vec<u64>,
    /// Code that is not lowered has no frames, and nothing can be collected under it.
    pub unlowered: bool,
}

impl Machine<'_> {
    /// Its header and its fields start as poison.
    pub(crate) fn allocate_object(&mut self, size: u64) -> Run<u64> {
        let object = self.memory.allocate(PREFIX.saturating_add(size), Owner::Collector, None)? + PREFIX;
        self.heap.objects.push(object);
        Ok(object)
    }

    pub(crate) fn type_of(&self, object: u64) -> Run<u64> {
        Ok(self.memory.load_word(self.cx, object.wrapping_sub(WORD))? & !FLAGS)
    }

    pub(crate) fn set_header(&mut self, object: u64, header: u64) -> Run<()> {
        self.memory.store_word(object.wrapping_sub(WORD), header)
    }

    pub(crate) fn remember(&mut self, parent: u64) -> Run<()> {
        self.heap.remembered.push(parent);
        self.set_header(parent, self.type_of(parent)? | MARKED)
    }

    pub(crate) fn collect(&mut self, top_frame: u64) -> Run<()> {
        if self.heap.unlowered {
            return Ok(());
        }
        self.mark_and_sweep(top_frame).map_err(|stop| match stop {
            Stop::Undefined(what) => Stop::Undefined(format!("the collector met {what}")),
            other => other,
        })
    }

    fn mark_and_sweep(&mut self, mut frame: u64) -> Run<()> {
        let (mut roots, mut frames) = (Vec::new(), FxHashSet::default());
        while frame != 0 {
            if !frames.insert(frame) {
                return undefined("a frame that was pushed twice");
            }
            for slot in 0..self.memory.load_word(self.cx, frame)? >> 2 {
                roots.push(self.memory.load_word(self.cx, frame + (2 + slot) * WORD)?);
            }
            frame = self.memory.load_word(self.cx, frame + WORD)?;
        }
        let remembered = std::mem::take(&mut self.heap.remembered);
        let reachable = self.reach(roots.clone(), true)?;
        let found_quickly = self.reach([roots, remembered].concat(), false)?;
        for object in std::mem::take(&mut self.heap.objects) {
            if reachable.contains(&object) && (found_quickly.contains(&object) || self.is_marked(object)?) {
                self.set_header(object, self.type_of(object)? | OLD_AND_MARKED)?;
                self.heap.objects.push(object);
            } else {
                self.memory.free(object);
            }
        }
        Ok(())
    }

    fn is_marked(&self, object: u64) -> Run<bool> {
        Ok(self.memory.load_word(self.cx, object - WORD)? & MARKED != 0)
    }

    fn reach(&self, mut pending: Vec<u64>, through_old: bool) -> Run<FxHashSet<u64>> {
        let mut reached = FxHashSet::default();
        while let Some(object) = pending.pop() {
            // Null and types lie below the first object.
            if object >> 32 == 0 || !reached.insert(object) {
                continue;
            }
            if object != start_of(object) + PREFIX
                || self.memory.object(object).is_none_or(|found| found.owner != Owner::Collector)
            {
                return undefined("a reference to what is no object");
            }
            if through_old || self.memory.load_word(self.cx, object - WORD)? & OLD_AND_MARKED != OLD_AND_MARKED {
                for field in 0..(self.type_of(object)? / 16).saturating_sub(1) {
                    pending.push(self.memory.load_word(self.cx, object + field * WORD)?);
                }
            }
        }
        Ok(reached)
    }
}
