//! The tree of one function's inlined calls, and the code that belongs to each.

use super::scopes::MAX_CHAIN;
use planish_ir::{Context, Location, MdId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) struct Frame {
    /// The subprogram that is called, and where. `None` for the function itself.
    pub call: Option<(MdId, Location)>,
    pub parent: usize,
    pub children: SmallVec<[u32; 4]>,
    /// Sorted, apart, and within the parent's.
    pub ranges: SmallVec<[(u32, u32); 2]>,
    depth: u32,
}

#[derive(Default)]
pub(super) struct Frames {
    /// The function itself is first.
    pub all: Vec<Frame>,
    by_call: FxHashMap<(MdId, MdId), usize>,
    current: usize,
}

impl Frames {
    pub fn begin(&mut self) {
        self.all.clear();
        // Clearing takes time by the capacity, which one large function must not charge to all later ones.
        self.by_call.clear();
        self.by_call.shrink_to(256);
        self.all.push(Frame { call: None, parent: 0, children: SmallVec::new(), ranges: SmallVec::new(), depth: 0 });
        self.current = 0;
    }

    /// The frame that a location is in.
    pub fn frame_of(
        &mut self,
        cx: &Context,
        mut location: Location,
        mut subprogram_around: impl FnMut(MdId) -> MdId,
    ) -> usize {
        let (mut missing, mut frame) = (SmallVec::<[_; 8]>::new(), 0);
        while let Some(site) = location.inlined_at.filter(|_| missing.len() < MAX_CHAIN) {
            let key = (subprogram_around(location.scope), site);
            if let Some(&known) = self.by_call.get(&key) {
                frame = known;
                break;
            }
            let Some(&caller) = cx.md_as_location(site) else { break };
            missing.push((key, caller));
            location = caller;
        }
        for (key, caller) in missing.into_iter().rev() {
            let (parent, depth) = (frame, self.all[frame].depth + 1);
            frame = self.all.len();
            self.all[parent].children.push(frame as u32);
            self.all.push(Frame {
                call: Some((key.0, caller)),
                parent,
                children: SmallVec::new(),
                ranges: SmallVec::new(),
                depth,
            });
            self.by_call.insert(key, frame);
        }
        frame
    }

    /// The code from `offset` on is in `frame`. The function ends by entering frame 0.
    pub fn enter(&mut self, frame: usize, offset: u32) {
        let (mut left, mut entered) = (std::mem::replace(&mut self.current, frame), frame);
        while left != entered {
            if self.all[left].depth >= self.all[entered].depth {
                self.all[left].ranges.last_mut().expect("the frame was entered").1 = offset;
                left = self.all[left].parent;
            } else {
                self.all[entered].ranges.push((offset, offset));
                entered = self.all[entered].parent;
            }
        }
    }
}
