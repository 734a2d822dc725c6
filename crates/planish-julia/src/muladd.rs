//! `CombineMulAdd`: a multiply whose one user is a contractible add or subtract may fuse with it.

use planish_ir::{BinOp, Context, EntityRef, Flags, Function, Op, Result, Value};
use planish_pass::Analyses;

pub(crate) fn run(f: &mut Function, _: &Context, _: &mut Analyses) -> Result<()> {
    for value in (0..f.value_count()).map(Value::new) {
        let contracts =
            |user| matches!(f.op(user), Op::Binary(BinOp::FAdd | BinOp::FSub)) && f.flags(user).has(Flags::CONTRACT);
        if matches!(f.op(value), Op::Binary(BinOp::FMul)) && f.has_one_use(value) && f.users(value).all(contracts) {
            f.set_flags(value, f.flags(value) | Flags::CONTRACT);
        }
    }
    Ok(())
}
