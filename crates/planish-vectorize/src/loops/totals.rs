//! Generates the reductions of a vector loop.

use super::emit::{Emitter, Parts, Site};
use super::reductions::{Kind, Reduction};
use planish_ir::{BinOp, CastOp, Flags, IntPred, Intrinsic, Op, Type, Value};

impl Emitter<'_, '_> {
    /// For a sum of narrow unsigned numbers, their source and width: several of them share a lane of the total.
    pub fn narrow_addend(&self, reduction: &Reduction) -> Option<(Value, Type)> {
        let (addend, ty) = (reduction.only_addend(self.f)?, self.f.ty(reduction.phi));
        let (source, lane, signed) = self.narrowest_form(addend, ty);
        let fills_lanes = if lane == Type::I1 {
            self.shape.lanes >= 8
        } else {
            self.shape.lanes * lane.scalar_bits() >= 2 * ty.scalar_bits()
        };
        (lane != ty && !signed && fills_lanes).then_some((source, lane))
    }

    pub fn open_reduction(&mut self, reduction: &Reduction, start: Value) {
        let (ty, cx) = (self.f.ty(reduction.phi), self.setting.cx);
        let total = ty.with_lanes(match self.narrow_addend(reduction) {
            Some((_, Type::I1)) => 0,
            Some((_, lane)) => self.shape.lanes * lane.scalar_bits() / ty.scalar_bits(),
            None => self.shape.lanes,
        });
        let initial = match reduction.kind {
            Kind::Binary(BinOp::Add | BinOp::Or | BinOp::Xor) => self.f.zero(cx, total),
            Kind::Binary(op @ (BinOp::Mul | BinOp::And)) => {
                self.f.int(cx, total, if op == BinOp::Mul { 1 } else { -1 })
            }
            Kind::Binary(op) => self.f.constant(cx, cx.const_bits(total, float_identity(op, ty).into())),
            Kind::Extreme(_) | Kind::Flag(_) => self.splat(start, ty),
        };
        let phis = self.each(|this, _| this.phi(total, initial));
        self.vectors.insert((reduction.phi, ty), phis);
    }

    /// Adds narrow numbers to a total: a mask by counting its bits, and others in pairs until the lanes are wide.
    pub fn add_narrow(&mut self, reduction: &Reduction, source: Value, lane: Type) -> Parts {
        let (totals, addends, ty) =
            (self.vector(reduction.phi), self.vector_in(source, lane), self.f.ty(reduction.phi));
        self.each(|this, part| {
            let mut sums = addends[part];
            if lane == Type::I1 {
                let bits = this.cast(CastOp::BitCast, sums, Type::int(this.shape.lanes));
                let bits = this.resize(bits, Type::int(this.shape.lanes.max(32)), false);
                let count = this.intrinsic(Intrinsic::CtPop, this.f.ty(bits), this.f.ty(bits), Flags::NONE, &[bits]);
                sums = this.resize(count, ty, false);
            }
            while this.f.ty(sums).scalar() != ty {
                let (bits, lanes) = (this.f.ty(sums).scalar_bits(), this.f.ty(sums).lanes());
                let pairs = this.cast(CastOp::BitCast, sums, Type::int(2 * bits).with_lanes(lanes / 2));
                let (low, high) = (
                    this.binary_imm(BinOp::And, pairs, (1 << bits) - 1),
                    this.binary_imm(BinOp::LShr, pairs, bits.into()),
                );
                sums = this.binary(BinOp::Add, low, high);
            }
            this.binary(BinOp::Add, totals[part], sums)
        })
    }

    /// Folds the partial results and the value on entry into one. Call it while the place is after the loop.
    pub fn close_reduction(&mut self, reduction: &Reduction, start: Value) -> Value {
        use Intrinsic::*;
        let (mut parts, ty, flags) = (self.vector(reduction.next), self.f.ty(reduction.phi), reduction.flags);
        if let Some(&Site { body, latch, after, .. }) = self.site.as_ref().filter(|site| site.latch != site.body) {
            // A round that fails a check adds nothing.
            for (part, before) in parts.iter_mut().zip(self.vector(reduction.phi)) {
                let ty = self.f.ty(before);
                *part = self.builder().phi(after, ty, &[(body, before), (latch, *part)]);
            }
        }
        let mut kind = reduction.kind;
        if let Kind::Flag(_) = kind {
            let unchanged = self.splat(start, ty);
            (parts, kind) = (
                self.each(|this, part| this.builder().icmp(IntPred::Ne, parts[part], unchanged)),
                Kind::Binary(BinOp::Or),
            );
        }
        let combine = |this: &mut Self, left: Value, right: Value| match (kind, this.f.ty(left)) {
            (Kind::Extreme(extreme), ty) => this.intrinsic(extreme, ty, ty, flags, &[left, right]),
            (Kind::Binary(op), ty) => this.inst(Op::Binary(op), ty, flags, &[left, right]),
            (Kind::Flag(_), _) => unreachable!("a flag is folded as a mask"),
        };
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| combine(self, pair[0], pair[1])).collect();
        }
        let across = match kind {
            Kind::Binary(BinOp::FAdd) => return self.intrinsic(ReduceFAdd, ty, ty, flags, &[start, parts[0]]),
            Kind::Binary(BinOp::FMul) => return self.intrinsic(ReduceFMul, ty, ty, flags, &[start, parts[0]]),
            Kind::Binary(BinOp::Add) => ReduceAdd,
            Kind::Binary(BinOp::Mul) => ReduceMul,
            Kind::Binary(BinOp::And) => ReduceAnd,
            Kind::Binary(BinOp::Xor) => ReduceXor,
            Kind::Binary(_) | Kind::Flag(_) => ReduceOr,
            Kind::Extreme(SMin) => ReduceSMin,
            Kind::Extreme(SMax) => ReduceSMax,
            Kind::Extreme(UMin) => ReduceUMin,
            Kind::Extreme(UMax) => ReduceUMax,
            Kind::Extreme(MinNum) => ReduceFMin,
            Kind::Extreme(MaxNum) => ReduceFMax,
            Kind::Extreme(Minimum) => ReduceFMinimum,
            Kind::Extreme(_) => ReduceFMaximum,
        };
        let vector = self.f.ty(parts[0]);
        let folded =
            if vector.is_vector() { self.intrinsic(across, vector.scalar(), vector, flags, &parts) } else { parts[0] };
        match reduction.kind {
            Kind::Flag(value) => self.select(folded, value, start),
            Kind::Extreme(_) => folded,
            Kind::Binary(_) => combine(self, start, folded),
        }
    }
}

/// The bits of -0 for a sum, and of 1 for a product.
fn float_identity(op: BinOp, ty: Type) -> u64 {
    match (op, ty) {
        (BinOp::FAdd, _) => 1 << (ty.scalar_bits() - 1),
        (_, Type::HALF) => 0x3c00,
        (_, Type::FLOAT) => 1f32.to_bits().into(),
        _ => 1f64.to_bits(),
    }
}
