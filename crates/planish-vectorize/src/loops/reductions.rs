//! Finds the phis that fold a value from each iteration into one result, in an order that does not matter.

use planish_analysis::control::SimpleLoop;
use planish_ir::{BinOp, Flags, Function, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

const MAX_CHAIN: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Binary(BinOp),
    /// A minimum or maximum.
    Extreme(Intrinsic),
    /// Becomes this invariant if any iteration says so.
    Flag(Value),
}

pub struct Reduction {
    pub phi: Value,
    pub next: Value,
    pub kind: Kind,
    /// Every value that holds a partial result, the phi first.
    pub chain: SmallVec<[Value; 4]>,
    /// The fast-math flags that all its steps have.
    pub flags: Flags,
}

impl Reduction {
    /// With `leaves`, vectors may run the last iteration, and only `next` may be used afterwards.
    pub fn of(f: &Function, current: SimpleLoop, phi: Value, leaves: bool) -> Option<Self> {
        let (next, mut chain, mut visited) =
            (current.start_and_next(f, phi).1, SmallVec::<[Value; 4]>::from_slice(&[phi]), 0);
        while let Some(&member) = chain.get(visited) {
            visited += 1;
            for user in f.users(member) {
                if !current.contains(f.block(user)) {
                    if leaves && member != next {
                        return None;
                    }
                } else if chain.len() == MAX_CHAIN || f.ty(user) != f.ty(phi) {
                    return None;
                } else if !chain.contains(&user) {
                    chain.push(user);
                }
            }
        }
        let (mut kind, mut flags) = (None, Flags::FAST);
        for &member in &chain[1..] {
            let Some(own) = step_kind(f, current, &chain, member)? else { continue };
            flags = flags & f.flags(member);
            if *kind.get_or_insert(own) != own {
                return None;
            }
        }
        let kind = kind.filter(|_| chain.contains(&next) && !f.ty(phi).has_ptrs())?;
        let may_reorder = match kind {
            Kind::Binary(op) => !op.is_float() || flags.has(Flags::REASSOC),
            Kind::Extreme(Intrinsic::MinNum | Intrinsic::MaxNum) => flags.has(Flags::NNAN | Flags::NSZ),
            Kind::Extreme(_) => true,
            Kind::Flag(_) => f.ty(phi).is_int(),
        };
        may_reorder.then_some(Self { phi, next, kind, chain, flags })
    }

    /// What an unconditional sum adds in its only step.
    pub fn only_addend(&self, f: &Function) -> Option<Value> {
        let is_plain_sum =
            self.chain.len() == 2 && f.op(self.next) == Op::Binary(BinOp::Add) && f.ty(self.phi) != Type::I1;
        is_plain_sum.then(|| f.operand(self.next, usize::from(f.operand(self.next, 0) == self.phi)))
    }
}

/// `None` if `member` cannot be part of a reduction, and `Some(None)` if it only chooses between partial results.
fn step_kind(f: &Function, current: SimpleLoop, chain: &[Value], member: Value) -> Option<Option<Kind>> {
    use Intrinsic::*;
    let operands = if f.op(member).call_info().is_some() { f.call_args(member) } else { f.operands(member) };
    let partial: SmallVec<[bool; 4]> = operands.iter().map(|operand| chain.contains(operand)).collect();
    let is_invariant = |index: usize| current.is_invariant(f, operands[index]);
    Some(Some(match (f.op(member), &partial[..]) {
        (Op::Phi, _) if f.block(member) != current.header && !partial.contains(&false) => return Some(None),
        (Op::Select, [false, true, true]) => return Some(None),
        (Op::Select, [false, false, true]) if is_invariant(1) => Kind::Flag(operands[1]),
        (Op::Select, [false, true, false]) if is_invariant(2) => Kind::Flag(operands[2]),
        (Op::Binary(BinOp::Sub), [true, false]) => Kind::Binary(BinOp::Add),
        (Op::Binary(BinOp::FSub), [true, false]) => Kind::Binary(BinOp::FAdd),
        (Op::Binary(op), [true, false] | [false, true]) if op.is_commutative() => Kind::Binary(op),
        (Op::Call(_), [false, false, true]) if f.intrinsic(member) == Some(FMulAdd) => Kind::Binary(BinOp::FAdd),
        (Op::Call(_), [true, false] | [false, true]) => Kind::Extreme(
            f.intrinsic(member)
                .filter(|kind| matches!(kind, SMin | SMax | UMin | UMax | MinNum | MaxNum | Minimum | Maximum))?,
        ),
        _ => return None,
    }))
}
