//! Replaces stores that fill a stretch of memory with `memset` or `memcpy` before the loop.

use planish_analysis::control::{Evolution, Linear, Recurrence, SimpleLoop};
use planish_analysis::facts::{Aliases, Location, Tags};
use planish_ir::{AttrSlot, CallInfo, Context, Function, Intrinsic, ModRef, Op, Result, Type, Value, Word};
use planish_rewrite::loops::{Expander, LoopContext};
use planish_rewrite::values::erase_with_dead_operands;
use smallvec::SmallVec;

const MAX_ACCESSES: usize = 24;

enum Source {
    Byte(u8),
    Variable(Value),
    Memory(Value, Recurrence),
}

pub fn run(f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
    let (current, env) = (at.current, at.analyses.env);
    let is_store = |inst: &Value| {
        matches!(f.op(*inst), Op::Store(access) if access.is_simple()) && current.runs_each_iteration(f.block(*inst))
    };
    if !current.is_innermost() || current.only_exit(f).is_none() {
        return Ok(());
    }
    let is_candidate = |store: &Value| {
        is_store(store)
            && (current.is_invariant(f, f.operand(*store, 0)) || matches!(f.op(f.operand(*store, 0)), Op::Load(_)))
    };
    let stores: SmallVec<[Value; 4]> = current.insts(f).filter(is_candidate).take(MAX_ACCESSES).collect();
    // The library's own functions are such loops.
    let attrs = f.own_attrs(cx, AttrSlot::Function);
    let is_barred = || {
        matches!(&*cx.global(f.id()).name, b"memset" | b"memcpy" | b"memmove")
            || ["no-builtins", "no-builtin-memset", "no-builtin-memcpy"].iter().any(|key| attrs.string(key).is_some())
    };
    if stores.is_empty() || is_barred() || !current.insts(f).all(|inst| f.always_continues(cx, inst)) {
        return Ok(());
    }
    let (mut evolution, mut aliases) = (Evolution::new(cx, current), Aliases::new(env));
    let Some(back_edges) = evolution.back_edges(f) else { return Ok(()) };
    let replaced: SmallVec<[Value; 4]> = stores
        .into_iter()
        .filter(|&store| replace(f, cx, &mut evolution, &mut aliases, store, &back_edges).is_some())
        .collect();
    env.count("loop-idiom", "stores replaced", replaced.len());
    replaced.into_iter().for_each(|store| erase_with_dead_operands(f, cx, store));
    Ok(())
}

fn source_of(
    f: &Function,
    cx: &Context,
    evolution: &mut Evolution,
    value: Value,
    target: &Recurrence,
) -> Option<Source> {
    let (ty, size) = (f.ty(value), cx.store_size(f.ty(value)));
    match f.op(value) {
        _ if cx.holds_gc_pointer(ty) || ty.is_aggregate() || u64::from(cx.bits_of(ty)) != 8 * size => None,
        _ if f.is_zero(value) => Some(Source::Byte(0)),
        Op::Int(bits) | Op::Float(bits) => {
            let bytes = &bits.to_le_bytes()[..(ty.scalar_bits() as usize).div_ceil(8)];
            (ty.scalar_bits().is_multiple_of(8) && bytes.iter().all(|&byte| byte == bytes[0]))
                .then_some(Source::Byte(bytes[0]))
        }
        _ if evolution.current.is_invariant(f, value) => (ty == Type::I8).then_some(Source::Variable(value)),
        Op::Load(access) if access.is_simple() => {
            Some(Source::Memory(value, evolution.of(f, f.operand(value, 0)).filter(|from| from.step == target.step)?))
        }
        _ => None,
    }
}

/// Whether an instruction of the loop, other than `except`, may have one of `effects` on the object of `access`.
fn is_disturbed(
    f: &Function,
    cx: &Context,
    current: SimpleLoop,
    aliases: &mut Aliases,
    access: Value,
    except: Value,
    effects: ModRef,
) -> bool {
    let tags = Tags { scopes: None, noalias: None, ..Tags::of(f, access) };
    let whole = Location::new(f, cx, f.address(access).expect("it is a load or a store"), None, tags);
    let mut others = current
        .insts(f)
        .filter(|&inst| inst != except && f.memory_access(cx, inst) & effects != ModRef::NONE)
        .enumerate();
    others.any(|(index, inst)| index >= MAX_ACCESSES || aliases.effect(f, cx, inst, &whole) & effects != ModRef::NONE)
}

fn replace(
    f: &mut Function,
    cx: &Context,
    evolution: &mut Evolution,
    aliases: &mut Aliases,
    store: Value,
    back_edges: &Linear,
) -> Option<()> {
    let (current, (value, pointer)) = (evolution.current, f.pair(store));
    let (target, size) = (evolution.of(f, pointer)?, cx.store_size(f.ty(value)));
    let step = target.step.as_constant().filter(|step| step.unsigned_abs() == size)?;
    let source = source_of(f, cx, evolution, value, &target)?;
    let is_read_back =
        matches!(source, Source::Memory(load, _) if is_disturbed(f, cx, current, aliases, load, load, ModRef::WRITE));
    if is_read_back || is_disturbed(f, cx, current, aliases, store, store, ModRef::READ_WRITE) {
        return None;
    }
    let mut expander = Expander::before(cx, f.terminator(current.preheader));
    let mut lowest = |f: &mut Function, address: &Recurrence| {
        let offset = if step < 0 { evolution.at_iteration(address, back_edges) } else { address.start.clone() };
        expander.value(f, evolution, address.base, &offset)
    };
    let to = lowest(f, &target);
    let (intrinsic, from) = match &source {
        Source::Byte(byte) => (Intrinsic::MemSet, f.int(cx, Type::I8, (*byte).into())),
        Source::Variable(byte) => (Intrinsic::MemSet, *byte),
        Source::Memory(_, address) => (Intrinsic::MemCpy, lowest(f, address)),
    };
    let length = expander.integer(f, evolution, &back_edges.clone().offset(1).times(size as i64));
    let call = expander.builder(f).fill_memory(intrinsic, to, from, length);
    f.set_loc(call, f.loc(store));
    if let (Op::Call(info), Some(access)) = (f.op(call), f.op(store).access()) {
        let attrs = cx.edit_attrs(info.attrs, AttrSlot::Param(0), |set| set.align = Some(access.align.at_offset(size)));
        f.set_op(call, Op::Call(CallInfo { attrs, ..info }));
    }
    if intrinsic == Intrinsic::MemSet {
        f.set_attachment(call, Word::TBAA, f.attachment(store, Word::TBAA));
    }
    Some(())
}
