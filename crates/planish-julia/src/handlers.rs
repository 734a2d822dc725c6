//! `LowerExcHandlers`: a `try` becomes a handler on the stack and a `setjmp`.

use crate::runtime::Runtime;
use crate::{calls_of, safepoints};
use planish_ir::{
    Align, Attr, AttrListId, AttrSlot, Builder, CastOp, Context, EntityRef, Error, Function, Global, Intrinsic, Op,
    Result, Type, Value, reverse_post_order,
};
use planish_pass::{Analyses, FunctionPass};
use rustc_hash::FxHashMap;

pub(crate) struct LowerHandlers(pub &'static Runtime);

impl FunctionPass for LowerHandlers {
    fn run(&self, f: &mut Function, cx: &Context, _: &mut Analyses) -> Result<()> {
        let enters = calls_of(f, &[Intrinsic::ExceptEnter]);
        if enters.is_empty() {
            return Ok(());
        }
        // Handlers at one depth are never active together, and share their memory.
        let (depths, mut handlers) = (self.depths(f, cx), Vec::new());
        let (memory, size) =
            (cx.array_type(Type::I8, self.0.handler_bytes), f.int(cx, Type::I64, self.0.handler_bytes as i64));
        for (index, &enter) in enters.iter().enumerate() {
            let fits = f.ty(enter) == cx.struct_type(&[Type::I32, Type::PTR]) && f.call_args(enter).len() == 1;
            if !fits || f.op(enter).is_terminator() {
                return Err(Error::new("a call of @julia.except_enter has the wrong type"));
            }
            let depth = depths.as_ref().map_or(index, |depths| depths.get(&enter).copied().unwrap_or(0));
            let mut b = Builder::before(f, cx, enter);
            handlers.resize_with(handlers.len().max(depth + 1), || b.entry_alloca(memory, Align::of(16)));
            b.intrinsic(Intrinsic::LifetimeStart, Type::VOID, &[size, handlers[depth]]);
            self.enter(&mut b, enter, handlers[depth]);
        }
        const MAX_MARKERS: usize = 64;
        for exit in safepoints::exits(f).into_iter().take(MAX_MARKERS / handlers.len()) {
            handlers.iter().for_each(|&handler| {
                _ = Builder::before(f, cx, exit).intrinsic(Intrinsic::LifetimeEnd, Type::VOID, &[size, handler])
            });
        }
        Ok(())
    }
}

impl LowerHandlers {
    fn enter(&self, b: &mut Builder, enter: Value, handler: Value) {
        let (cx, names, task) = (b.cx, &self.0.entry_points, b.f.operand(enter, 1));
        let (handler, zero) = (b.cast(CastOp::AddrSpaceCast, handler, Type::PTR), b.int(Type::I32, 0));
        b.call_named(names.enter_handler, Type::VOID, &[task, handler]);
        let attrs = cx.edit_attrs(AttrListId::EMPTY, AttrSlot::Function, |set| set.add(Attr::ReturnsTwice));
        let ty = cx.function_type(Type::I32, &[Type::PTR, Type::I32], false);
        let callee = b.f.global(cx, cx.declare(names.set_jump, || Global::function(names.set_jump, ty, attrs)));
        let parts = [b.call_indirect(ty, attrs, callee, &[handler, zero]), handler];
        for user in b.f.users(enter).collect::<Vec<_>>() {
            if let Op::ExtractValue(path) = b.f.op(user) {
                b.f.replace(user, parts[cx.indices(path)[0] as usize]);
            }
        }
        if b.f.is_used(enter) {
            let empty = b.f.poison(b.f.ty(enter));
            let whole = (0..).zip(parts).fold(empty, |whole, (index, part)| b.insert_value(whole, part, &[index]));
            b.f.replace_uses(enter, whole);
        }
        b.f.erase(enter);
    }

    /// How many handlers are active at each enter. `None` if that depends on the path, as when exits that pop one
    /// and two handlers share a tail.
    fn depths(&self, f: &Function, cx: &Context) -> Option<FxHashMap<Value, usize>> {
        let pops = self.0.entry_points.pop_handlers.map(|name| cx.find_global(name));
        let (mut on_entry, mut depths) = (vec![None; f.block_count()], FxHashMap::default());
        for block in reverse_post_order(f) {
            let mut depth: usize = on_entry[block.index()].unwrap_or(0);
            for inst in f.insts(block) {
                if f.intrinsic(inst) == Some(Intrinsic::ExceptEnter) {
                    depths.insert(inst, depth);
                    depth += 1;
                } else if f.callee(inst).is_some() && pops.contains(&f.callee(inst)) {
                    depth = depth.checked_sub(f.as_unsigned(*f.call_args(inst).get(1)?)? as usize)?;
                }
            }
            for &next in f
                .succs(block)
                .iter()
                .filter(|&&next| !f.succs(next).is_empty() || f.op(f.terminator(next)) != Op::Unreachable)
            {
                (*on_entry[next.index()].get_or_insert(depth) == depth).then_some(())?;
            }
            for &next in f.succs(block) {
                on_entry[next.index()] = on_entry[next.index()].max(Some(depth));
            }
        }
        Some(depths)
    }
}
