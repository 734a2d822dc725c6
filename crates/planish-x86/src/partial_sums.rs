//! Sums whose lanes only matter in total. Their terms may land in any lane, so `psadbw` and `pmaddwd`, which add up
//! neighbouring lanes, can stand in for widening each term.

use planish_ir::{BinOp, Builder, CastOp, Context, Function, Intrinsic, Op, Type, Value};
use planish_target::{Feature, Features};

/// The most additions and phis in one sum.
const MAX_NODES: usize = 64;

pub fn narrow_terms(f: &mut Function, cx: &Context, features: Features) {
    if !f.may_call(Intrinsic::ReduceAdd) {
        return;
    }
    let is_reduction = |&inst: &Value| f.intrinsic(inst) == Some(Intrinsic::ReduceAdd);
    for reduction in f.all_insts().filter(is_reduction).collect::<Vec<_>>() {
        for term in terms_of(f, f.operand(reduction, 1)).unwrap_or_default() {
            let mut b = Builder::before(f, cx, term);
            if let Some(partial) = partial_sums(&mut b, term, features.has(Feature::Avx2)) {
                let (given, ty) = (b.f.ty(partial), b.f.ty(term));
                let lanes = cx.bits_of(given) / ty.scalar_bits();
                let partial = b.cast(CastOp::BitCast, partial, ty.with_lanes(lanes));
                let padded = slice(&mut b, partial, 0, ty.lanes());
                f.replace(term, padded);
            }
        }
    }
}

/// What is added up to give `total`, if nothing but reductions can see the sums along the way.
fn terms_of(f: &Function, total: Value) -> Option<Vec<Value>> {
    let (mut nodes, mut terms, mut pending) = (Vec::new(), Vec::new(), vec![total]);
    while let Some(value) = pending.pop() {
        if !f.is_inst(value) || nodes.contains(&value) {
            continue;
        } else if !matches!(f.op(value), Op::Phi | Op::Binary(BinOp::Add)) {
            terms.extend(f.has_one_use(value).then_some(value));
        } else if nodes.len() + f.operands(value).len() > MAX_NODES {
            return None;
        } else {
            nodes.push(value);
            pending.extend_from_slice(f.operands(value));
        }
    }
    let is_inside = |user: Value| nodes.contains(&user) || f.intrinsic(user) == Some(Intrinsic::ReduceAdd);
    nodes.iter().all(|&node| f.users(node).all(is_inside)).then_some(terms)
}

/// `count` lanes from `first` on, with zeros past the end.
fn slice(b: &mut Builder, vector: Value, first: u32, count: u32) -> Value {
    let ty = b.f.ty(vector);
    if b.f.is_zero(vector) {
        return b.zero(ty.with_lanes(count));
    } else if (first, count) == (0, ty.lanes()) {
        return vector;
    }
    let (zeros, lanes) = (b.zero(ty), ty.lanes());
    let mask: Vec<u32> =
        (first..first + count).map(|lane| if lane < lanes { lane } else { lanes + lane % lanes }).collect();
    b.shuffle(vector, zeros, &mask)
}

/// The narrow vector that `value` extends.
fn extended(f: &Function, value: Value, op: CastOp, lane: Type) -> Option<Value> {
    (f.op(value) == Op::Cast(op)).then(|| f.operand(value, 0)).filter(|&narrow| f.ty(narrow).scalar() == lane)
}

/// A vector of at most a register whose lanes add up to what the lanes of `term` do.
fn partial_sums(b: &mut Builder, term: Value, has_avx2: bool) -> Option<Value> {
    let (f, ty) = (&*b.f, b.f.ty(term));
    if !matches!(ty.scalar(), Type::I32 | Type::I64) || ty.lanes() < 8 || !ty.lanes().is_power_of_two() {
        return None;
    }
    let bytes = |value| extended(f, value, CastOp::ZExt, Type::I8);
    let distance = |value: Value| {
        let difference = (f.intrinsic(value) == Some(Intrinsic::Abs)).then(|| f.operand(value, 1))?;
        let (left, right) = (f.op(difference) == Op::Binary(BinOp::Sub)).then(|| f.pair(difference))?;
        bytes(left).zip(bytes(right))
    };
    let is_extension = matches!(f.op(term), Op::Cast(CastOp::ZExt | CastOp::SExt));
    let is_byte_test = |mask: Value| match f.op(mask) {
        Op::Binary(_) => f.operands(f.operand(mask, 0)).first().is_some_and(|&x| f.ty(x).scalar() == Type::I8),
        op => matches!(op, Op::ICmp(_)) && f.ty(f.operand(mask, 0)).scalar() == Type::I8,
    };
    let byte_type = ty.with_scalar(Type::I8);
    let (name, result_lane, sides) =
        if let Some(sides) = distance(term).or_else(|| is_extension.then(|| distance(f.operand(term, 0)))?) {
            ("psad.bw", Type::I64, sides)
        } else if let Some(narrow) = bytes(term) {
            ("psad.bw", Type::I64, (narrow, b.zero(byte_type)))
        } else if let Some(mask) = extended(f, term, CastOp::ZExt, Type::I1).filter(|&mask| is_byte_test(mask)) {
            ("psad.bw", Type::I64, (b.cast(CastOp::ZExt, mask, byte_type), b.zero(byte_type)))
        } else if f.op(term) == Op::Binary(BinOp::Mul) && ty.scalar() == Type::I32 {
            let as_short = |value| {
                let signed = extended(f, value, CastOp::SExt, Type::I16).or(extended(f, value, CastOp::SExt, Type::I8));
                signed.map(|narrow| (narrow, true)).or(bytes(value).map(|narrow| (narrow, false)))
            };
            let factors = [as_short(f.operand(term, 0))?, as_short(f.operand(term, 1))?];
            let [left, right] = factors.map(|(narrow, signed)| b.resize(narrow, ty.with_scalar(Type::I16), signed));
            ("pmadd.wd", Type::I32, (left, right))
        } else {
            return None;
        };
    let lane_bits = b.f.ty(sides.0).scalar_bits();
    let (family, bits) = if has_avx2 && ty.lanes() * lane_bits >= 256 { ("avx2", 256) } else { ("sse2", 128) };
    let (name, result) =
        (format!("llvm.x86.{family}.{name}"), result_lane.with_lanes(bits / result_lane.scalar_bits()));
    let starts = (0..ty.lanes()).step_by((bits / lane_bits) as usize);
    starts.fold(None, |sum, first| {
        let args = [sides.0, sides.1].map(|side| slice(b, side, first, bits / lane_bits));
        let partial = b.call_named(&name, result, &args);
        Some(sum.map_or(partial, |sum| b.binary(BinOp::Add, sum, partial)))
    })
}
