//! Shuffles, seen as picking each byte of the result from the 32 of two registers.

use super::Selector;
use super::emit::{Form, lane};
use crate::isa::A;
use planish_codegen::mir::Reg;
use planish_codegen::select::{Select, splat_source};
use planish_ir::{IndexList, Value};

/// `None` stands for any byte.
type Picks = [Option<u8>; 16];

/// For a lane of the result and the number of lanes, the lane of the two inputs that an instruction puts there.
type Pattern = fn(u8, u8) -> u8;

const PERMUTATIONS: [(A, Pattern); 6] = [
    (A::Zip1, |at, lanes| at / 2 + at % 2 * lanes),
    (A::Zip2, |at, lanes| (at + lanes) / 2 + at % 2 * lanes),
    (A::Uzp1, |at, _| 2 * at),
    (A::Uzp2, |at, _| 2 * at + 1),
    (A::Trn1, |at, lanes| (at & !1) + at % 2 * lanes),
    (A::Trn2, |at, lanes| (at | 1) + at % 2 * lanes),
];

/// One instruction that does a shuffle, and which of the two registers it reads, in order.
fn single_instruction(picks: &Picks) -> Option<(Form, Vec<usize>)> {
    let known = || (0..).zip(picks).filter_map(|(at, pick): (u8, _)| Some((at, (*pick)?)));
    let (first_at, first) = known().next()?;
    for sides in [[0, 0], [1, 1], [0, 1], [1, 0]] {
        let source = |byte: u8| 16 * sides[usize::from(byte / 16)] as u8 + byte % 16;
        let fits = |size: u8, lane_for: &dyn Fn(u8) -> u8| {
            known().all(|(at, pick)| pick == source(lane_for(at / size) * size + at % size))
        };
        for size in [8, 4, 2, 1] {
            let (lanes, repeated) = (16 / size, first % 16 / size);
            let reversal = [(A::VRev16, 2), (A::VRev32, 4), (A::VRev64, 8)]
                .into_iter()
                .find(|&(_, group)| group > size && fits(size, &|at| at ^ (group / size - 1)));
            if fits(size, &|_| repeated) {
                return Some((A::DupLane.in_lanes(size).immediate(repeated), vec![sides[0]]));
            } else if let Some((op, _)) = reversal {
                return Some((op.in_lanes(size), vec![sides[0]]));
            } else if let Some((op, _)) = PERMUTATIONS.iter().find(|entry| fits(size, &|at| entry.1(at, lanes))) {
                return Some((op.in_lanes(size), sides.into()));
            }
        }
        let start = first.wrapping_sub(first_at) % 16;
        if fits(1, &|at| at + start) {
            return Some((A::Ext.in_lanes(1).immediate(start), sides.into()));
        }
    }
    // All but one lane may be in place.
    [8, 4, 2, 1].into_iter().flat_map(|size| [(size, 0), (size, 1)]).find_map(|(size, kept): (u8, u8)| {
        let (at, pick) = known().find(|&(at, pick)| pick != 16 * kept + at)?;
        let expected =
            |byte: u8| if byte / size == at / size { pick / size * size + byte % size } else { 16 * kept + byte };
        let form = A::InsLane.in_lanes(size).immediate((pick % 16 / size) << 4 | (at / size));
        known().all(|(byte, pick)| pick == expected(byte)).then(|| (form, vec![kept.into(), usize::from(pick / 16)]))
    })
}

impl Selector<'_> {
    pub(super) fn shuffle(&mut self, inst: Value, mask: &[u32]) -> Reg {
        let (f, size) = (self.f, lane(self.f.ty(inst)));
        if let Some(scalar) = splat_source(f, self.cx, inst) {
            return self.splat(scalar, f.has_one_use(f.operand(inst, 0)));
        }
        let picks: Picks = std::array::from_fn(|at| {
            let lane = Some(mask[at / usize::from(size)]).filter(|&lane| lane != IndexList::POISON_LANE)?;
            Some(lane as u8 * size + at as u8 % size)
        });
        let is_in_place =
            |side: &usize| (16 * *side as u8..).zip(picks).all(|(own, pick)| pick.is_none_or(|pick| pick == own));
        if let Some(side) = (0..2).find(is_in_place) {
            return self.reg(f.operand(inst, side));
        } else if let Some((form, sides)) = single_instruction(&picks) {
            let inputs: Vec<Reg> = sides.into_iter().map(|side| self.reg(f.operand(inst, side))).collect();
            return self.vector_from(form, &inputs);
        }
        // An index past the table gives zero from `tbl`, and leaves the byte alone in `tbx`.
        let mut result = None;
        for side in (0..2).filter(|&side| picks.iter().flatten().any(|pick| pick / 16 == side)) {
            let index = |pick: &Option<u8>| pick.filter(|pick| pick / 16 == side).map_or(u8::MAX, |pick| pick % 16);
            let (table, indices) =
                (self.reg(f.operand(inst, side.into())), self.vector_constant(picks.iter().map(index).collect()));
            result = Some(match result {
                None => self.vector_from(A::Tbl.in_lanes(1), &[table, indices]),
                Some(partial) => self.vector_from(A::Tbx.in_lanes(1), &[partial, table, indices]),
            });
        }
        result.expect("a shuffle that picks nothing is in place")
    }
}
