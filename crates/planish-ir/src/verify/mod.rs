//! The verifier: what makes IR well formed.

mod attributes;
mod calls;
mod globals;
mod operations;

pub use globals::check_global;
pub use operations::check_types;

use crate::{Block, Context, DomTree, Error, Function, GlobalKind, Module, Op, Result, Type, Use, Value};
use smallvec::SmallVec;

/// The message of the first rule that is broken.
pub type Verdict = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
use require;

/// What is wrong with a function.
#[derive(Debug)]
pub struct Fault {
    pub inst: Option<Value>,
    pub message: String,
}

pub fn verify_module(module: &Module) -> Result<()> {
    for &id in module.cx.global_ids() {
        let name = module.cx.global(id).display_name();
        check_global(&module.cx, id).map_err(|message| Error::new(format!("@{name}: {message}")))?;
    }
    module.functions().try_for_each(|function| verify_function(function, &module.cx))
}

pub fn verify_function(f: &Function, cx: &Context) -> Result<()> {
    check_function(f, cx).map_err(|fault| {
        let at = fault.inst.map_or(String::new(), |inst| match f.name(inst) {
            Some(name) => format!(" (at `%{}`)", String::from_utf8_lossy(name)),
            None => format!(" (at the `{}` numbered {inst})", f.op(inst).keyword()),
        });
        Error::new(fault.message + &at).in_function(&cx.global(f.id()).name)
    })
}

pub fn check_function(f: &Function, cx: &Context) -> Result<(), Fault> {
    if f.blocks().next().is_none() {
        return Err(Fault { inst: None, message: "a function needs a block".into() });
    }
    for block in f.blocks() {
        check_edges(f, block).map_err(|message| Fault { inst: f.last_inst(block), message })?;
    }
    let tree = (f.block_count() > 1).then(|| DomTree::new(f));
    for block in f.blocks() {
        let mut preds = SmallVec::<[Block; 8]>::new();
        if f.has_phis(block) {
            preds.extend_from_slice(f.preds(block));
            preds.sort_unstable();
        }
        for inst in f.insts(block) {
            check_place(f, cx, inst, &preds)
                .and_then(|()| check_operands(f, tree.as_ref(), inst))
                .and_then(|()| operations::check_inst(f, cx, inst))
                .map_err(|message| Fault { inst: Some(inst), message })?;
        }
    }
    Ok(())
}

fn check_edges(f: &Function, block: Block) -> Verdict {
    let end = f.last_inst(block).filter(|&last| f.op(last).is_terminator());
    let end = end.ok_or("a block must end with a terminator")?;
    let wanted = match f.op(end) {
        Op::Br => 1,
        Op::CondBr | Op::Invoke(_) => 2,
        Op::Switch => f.operands(end).len(),
        Op::IndirectBr => f.succs(block).len(),
        _ => 0,
    };
    require!(f.succs(block).len() == wanted, "the terminator has the wrong number of successors");
    for (index, &succ) in f.succs(block).iter().enumerate() {
        require!(succ != f.entry(), "the entry block cannot have predecessors");
        require!(!f.is_block_erased(succ), "a branch goes to an erased block");
        let first = f.insts(succ).find(|&inst| !f.is_phi(inst));
        let is_pad = first.is_some_and(|first| matches!(f.op(first), Op::LandingPad { .. }));
        let unwinds = matches!(f.op(end), Op::Invoke(_)) && index == 1;
        require!(is_pad == unwinds, "an invoke unwinds to a landing pad, and nothing else goes to one");
    }
    Ok(())
}

/// `preds` are the block's, sorted.
#[inline]
fn check_place(f: &Function, cx: &Context, inst: Value, preds: &[Block]) -> Verdict {
    let follows_phis = || f.prev(inst).is_none_or(|prev| f.is_phi(prev));
    let has_personality = || matches!(cx.global(f.id()).kind, GlobalKind::Function { personality: Some(_), .. });
    match f.op(inst) {
        Op::Phi => {
            require!(follows_phis(), "phis must come first in their block");
            let mut entries: SmallVec<[(Block, Value); 8]> = f.incoming(inst).collect();
            entries.sort_unstable();
            let sources = entries.iter().map(|entry| entry.0);
            require!(sources.eq(preds.iter().copied()), "a phi needs one entry for each edge into its block");
            let agree = entries.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1 == pair[1].1);
            require!(agree, "a phi has different values for one predecessor");
        }
        Op::LandingPad { .. } => {
            require!(follows_phis(), "a landing pad must come first in its block");
            require!(has_personality(), "a function with a landing pad needs a personality");
        }
        Op::Resume => require!(has_personality(), "a function with `resume` needs a personality"),
        op if op.is_terminator() => require!(f.next(inst).is_none(), "a terminator must end its block"),
        _ => {}
    }
    Ok(())
}

#[inline]
fn check_operands(f: &Function, tree: Option<&DomTree>, user: Value) -> Verdict {
    let (home, is_phi) = (f.block(user), f.is_phi(user));
    for (index, &operand) in f.operands(user).iter().enumerate() {
        match f.block_of(operand) {
            Some(block) if block == home && !is_phi && f.comes_before(operand, user) => {}
            Some(_) => {
                let at = Use { user, index };
                let allows = |tree: &DomTree| !tree.is_reachable(f.use_block(at)) || tree.dominates_use(f, operand, at);
                require!(tree.is_some_and(allows), "a value is used where its definition does not dominate");
            }
            None => match f.op(operand) {
                Op::Global(_, Some(intrinsic)) if index != 0 || f.op(user).call_info().is_none() => {
                    require!(!intrinsic.name().starts_with("llvm"), "an intrinsic has no address");
                }
                Op::InlineAsm(_) => {
                    require!(index == 0 && f.op(user).call_info().is_some(), "inline assembly can only be called");
                }
                Op::Arg(_) => {}
                _ => require!(f.is_constant(operand), "an operand was erased, or is in no block"),
            },
        }
        require!(f.ty(operand) != Type::VOID, "an operand has no value");
    }
    Ok(())
}
