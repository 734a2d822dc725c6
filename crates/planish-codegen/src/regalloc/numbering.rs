//! Positions: one line through the function, with cold blocks last.
//!
//! Each block's label and each instruction has two positions. An instruction reads at the even one, and clobbers and
//! writes at the odd one. Moves go just before an even position.

use crate::mir::{MBlock, MFunction};
use cranelift_entity::EntityRef;

pub type Pos = u32;

/// The warm blocks of a loop, which are consecutive.
#[derive(Clone, Copy)]
pub struct LoopSpan {
    pub start: Pos,
    pub end: Pos,
    /// How often the loop is entered.
    pub entries: f32,
    pub parent: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Pred {
    pub block: u32,
    pub frequency: f32,
}

/// Blocks are known by their index in `order`.
pub struct Numbering {
    pub order: Vec<MBlock>,
    pub frequency: Vec<f32>,
    pub spans: Vec<LoopSpan>,
    /// Where the cold blocks begin.
    pub cold_start: Pos,
    index: Vec<u32>,
    starts: Vec<Pos>,
    /// For each label and instruction.
    block_at: Vec<u32>,
    innermost: Vec<Option<u32>>,
    first_pred: Vec<u32>,
    preds: Vec<Pred>,
}

impl Numbering {
    pub fn new(f: &MFunction) -> Self {
        let is_cold = |block: MBlock| f.blocks[block].cold && block != f.entry();
        let mut order = Vec::with_capacity(f.layout.len());
        order.extend(f.layout.iter().filter(|&&block| !is_cold(block)));
        let warm = order.len();
        order.extend(f.layout.iter().filter(|&&block| is_cold(block)));
        let count = order.len();
        let (mut index, mut starts) = (vec![0; f.blocks.len()], Vec::with_capacity(count + 1));
        let (mut frequency, mut first_pred) = (Vec::with_capacity(count), Vec::with_capacity(count + 1));
        let (mut end, mut edges) = (0, 0);
        for (at, &block) in order.iter().enumerate() {
            let data = &f.blocks[block];
            index[MBlock::index(block)] = at as u32;
            starts.push(end);
            end += 2 * (data.insts.len() as Pos + 1);
            frequency.push(data.frequency.max(1e-9));
            first_pred.push(0);
        }
        starts.push(end);
        for edge in order.iter().flat_map(|&block| &f.blocks[block].succs) {
            first_pred[index[edge.target.index()] as usize] += 1;
        }
        for slot in &mut first_pred {
            edges += *slot;
            *slot = edges;
        }
        first_pred.push(edges);
        let mut preds = vec![Pred { block: 0, frequency: 0.0 }; edges as usize];
        let mut block_at = Vec::with_capacity(end as usize / 2);
        for (at, &block) in order.iter().enumerate() {
            block_at.resize(starts[at + 1] as usize / 2, at as u32);
            for edge in &f.blocks[block].succs {
                let slot = &mut first_pred[index[edge.target.index()] as usize];
                *slot -= 1;
                preds[*slot as usize] = Pred { block: at as u32, frequency: frequency[at] * edge.probability };
            }
        }
        let (cold_start, spans, innermost) = (starts[warm], Vec::new(), Vec::new());
        let mut numbering =
            Self { order, frequency, spans, cold_start, index, starts, block_at, innermost, first_pred, preds };
        numbering.find_spans(f, warm);
        numbering
    }

    fn find_spans(&mut self, f: &MFunction, warm: usize) {
        const MAX_DEPTH: usize = 16;
        let mut open: Vec<u32> = Vec::new();
        for block in 0..warm as u32 {
            let depth = usize::from(f.blocks[self.order[block as usize]].loop_depth).min(MAX_DEPTH);
            open.truncate(depth);
            while open.len() < depth {
                let entries = self.preds(block).iter().filter(|pred| pred.block < block).map(|pred| pred.frequency);
                let (start, parent) = (self.start(block), open.last().copied());
                self.spans.push(LoopSpan { start, end: start, entries: entries.sum(), parent });
                open.push(self.spans.len() as u32 - 1);
            }
            open.iter().for_each(|&span| self.spans[span as usize].end = self.starts[block as usize + 1]);
            if let Some(&span) = open.last() {
                self.innermost.resize(block as usize, None);
                self.innermost.push(Some(span));
            }
        }
    }

    pub fn end(&self) -> Pos {
        self.starts[self.order.len()]
    }

    #[inline]
    pub fn index(&self, block: MBlock) -> u32 {
        self.index[block.index()]
    }

    #[inline]
    pub fn start(&self, block: u32) -> Pos {
        self.starts[block as usize]
    }

    #[inline]
    pub fn end_of(&self, block: u32) -> Pos {
        self.starts[block as usize + 1]
    }

    #[inline]
    pub fn block_at(&self, pos: Pos) -> u32 {
        self.block_at[pos as usize / 2]
    }

    #[inline]
    pub fn frequency_at(&self, pos: Pos) -> f32 {
        self.frequency[self.block_at(pos) as usize]
    }

    #[inline]
    pub fn preds(&self, block: u32) -> &[Pred] {
        &self.preds[self.first_pred[block as usize] as usize..self.first_pred[block as usize + 1] as usize]
    }

    /// The loops around a position, innermost first.
    pub fn spans_at(&self, pos: Pos) -> impl Iterator<Item = &LoopSpan> {
        let span = |id: Option<u32>| id.map(|id| &self.spans[id as usize]);
        let innermost = self.innermost.get(self.block_at(pos) as usize).copied().flatten();
        std::iter::successors(span(innermost), move |inner| span(inner.parent))
    }

    /// The block and index of the instruction at a position.
    pub fn inst_at(&self, pos: Pos) -> (MBlock, usize) {
        let block = self.block_at(pos);
        (self.order[block as usize], (pos - self.start(block)) as usize / 2 - 1)
    }
}
