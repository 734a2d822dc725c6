//! `mergefunc`: of functions with the same body, one stays and the others call it.

use crate::dead_globals::{pinned_globals, replace_globals};
use planish_ir::{
    Attachment, Attr, AttrSlot, Builder, CallInfo, Constant, Context, EntityRef, Flags, Function, GlobalId, Module, Op,
    Result, TailKind, Type, UnnamedAddr, Value, Word,
};
use planish_pass::Environment;
use rustc_hash::FxHashMap;

/// A body as a flat list, with values and blocks numbered by their order.
#[derive(PartialEq, Eq, Hash)]
enum Token {
    Inst(Op, Type, Flags),
    Attachment(Attachment),
    Bundle(Word, u32),
    Constant(Constant),
    Special(Op),
    /// The function's own address, as a callee.
    Itself,
    Value(u32),
    Block(u32),
}

fn tokens(f: &Function) -> Vec<Token> {
    let (mut values, mut blocks, mut tokens) = (vec![0; f.value_count()], vec![0; f.block_count()], Vec::new());
    (0..).zip(f.args().chain(f.all_insts())).for_each(|(number, value)| values[value.index()] = number);
    (0..).zip(f.blocks()).for_each(|(number, block)| blocks[block.index()] = number);
    for inst in f.all_insts() {
        tokens.push(Token::Inst(f.op(inst), f.ty(inst), f.flags(inst)));
        tokens.extend(f.attachments(inst).iter().filter(|entry| entry.0 != Word::LOOP).copied().map(Token::Attachment));
        tokens.extend(f.bundle_shapes(inst).iter().map(|&(tag, count)| Token::Bundle(tag, count)));
        tokens.extend(f.operands(inst).iter().enumerate().map(|(index, &operand)| match f.as_constant(operand) {
            Some(_) if index == 0 && f.callee(inst) == Some(f.id()) => Token::Itself,
            Some(constant) => Token::Constant(constant),
            None if f.is_constant(operand) => Token::Special(f.op(operand)),
            None => Token::Value(values[operand.index()]),
        }));
        let sources = (0..f.operands(inst).len()).filter(|_| f.is_phi(inst)).map(|index| f.incoming_block(inst, index));
        let targets = f.succs(f.block(inst)).iter().copied().filter(|_| f.op(inst).is_terminator());
        tokens.extend(sources.chain(targets).map(|block| Token::Block(blocks[block.index()])));
    }
    tokens
}

fn thunk(cx: &Context, id: GlobalId, target: GlobalId) -> Box<Function> {
    let mut f = Box::new(Function::new(cx, id));
    let (entry, args) = (f.add_block(), f.args().collect::<Vec<Value>>());
    let mut b = Builder::at_end(&mut f, cx, entry);
    let call = b.call(target, &args);
    let copies = (0..args.len()).any(|index| b.f.own_attrs(cx, AttrSlot::Param(index)).has(Attr::ByVal));
    if let Op::Call(info) = b.f.op(call)
        && !copies
    {
        b.f.set_op(call, Op::Call(CallInfo { tail: TailKind::Tail, ..info }));
    }
    b.terminate(Op::Ret, Some(call).filter(|&call| b.f.ty(call) != Type::VOID).as_slice(), &[]);
    f
}

pub fn mergefunc(module: &mut Module, env: &Environment) -> Result<()> {
    let (cx, pinned) = (&module.cx, pinned_globals(&module.cx));
    let (mut first_with, mut replacements, mut thunks) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for f in module.functions() {
        let global = cx.global(f.id());
        if !global.linkage.is_exact() || global.comdat.is_some() || f.blocks().any(|block| f.is_address_taken(block)) {
            continue;
        }
        let key = (
            global.ty,
            global.attrs,
            global.operand(),
            global.align,
            global.address_space,
            global.section.clone(),
            tokens(f),
        );
        let kept = *first_with.entry(key).or_insert(f.id());
        if kept == f.id() {
            continue;
        }
        if global.linkage.is_local() && global.unnamed_addr == Some(UnnamedAddr::Global) && !pinned.contains(&f.id()) {
            replacements.insert(f.id(), cx.const_global(kept));
        } else if !cx.signature(global.ty).variadic && f.all_insts().nth(2).is_some() {
            thunks.push(thunk(cx, f.id(), kept));
        }
    }
    env.count("mergefunc", "functions merged", replacements.len() + thunks.len());
    for thunk in thunks {
        module.cx.global_mut(thunk.id()).attachments.retain(|entry| entry.0 != Word::DBG);
        module.set_body(thunk);
    }
    replace_globals(module, &replacements);
    module.retain_globals(|id| !replacements.contains_key(&id));
    Ok(())
}
