//! Keeping flags and metadata true when instructions are merged or moved.

use planish_analysis::facts::common_tbaa;
use planish_ir::Value;
use planish_ir::{Attachment, Attr, AttrSlot, CallInfo, Context, Function, MdId, Op, Word};
use smallvec::SmallVec;

/// Makes `kept` fit to stand for `dropped`, an equal computation, by keeping only what is true of both. `moves` says
/// that `kept` will run somewhere other than where it does now.
pub fn merge_into(f: &mut Function, cx: &Context, kept: Value, dropped: Value, moves: bool) {
    f.set_flags(kept, f.flags(kept) & f.flags(dropped));
    if f.attachments(kept).is_empty() || f.attachments(kept) == f.attachments(dropped) {
        return;
    }
    // With `!noundef`, a broken promise is undefined behaviour right where `kept` stands.
    let enforced = !moves && f.attachment(kept, Word::NOUNDEF).is_some();
    let merge = |&(kind, own): &Attachment| {
        let other = f.attachment(dropped, kind);
        let node = match kind {
            _ if other == Some(own) => own,
            Word::RANGE | Word::NONNULL | Word::ALIGN if enforced => own,
            Word::NOUNDEF | Word::INVARIANT_LOAD | Word::DEREFERENCEABLE | Word::DEREFERENCEABLE_OR_NULL if !moves => {
                own
            }
            // An access that stays where it is does not change, and the other is gone.
            Word::TBAA | Word::ALIAS_SCOPE | Word::NOALIAS | Word::ACCESS_GROUP if !moves && other.is_some() => own,
            Word::TBAA => common_tbaa(cx, own, other?)?,
            Word::NOALIAS => shared_items(cx, own, other?)?,
            _ => return None,
        };
        Some((kind, node))
    };
    let merged: SmallVec<[Attachment; 8]> = f.attachments(kept).iter().filter_map(merge).collect();
    f.set_attachments(kept, &merged);
}

fn shared_items(cx: &Context, first: MdId, second: MdId) -> Option<MdId> {
    let shared = cx.md_items(first).iter().filter(|item| cx.md_items(second).contains(item));
    let shared: SmallVec<[MdId; 8]> = shared.flatten().copied().collect();
    (!shared.is_empty()).then(|| cx.md_tuple(shared))
}

/// Readies an instruction to run where the program would not have run it: drops the promises that would be undefined
/// behaviour to break. Flags only make poison, and stay.
pub fn drop_position_facts(f: &mut Function, cx: &Context, inst: Value) {
    if !f.attachments(inst).is_empty() {
        f.retain_attachments(inst, |(kind, _)| {
            matches!(kind, Word::RANGE | Word::NONNULL | Word::ALIGN | Word::TBAA | Word::ALIAS_SCOPE | Word::NOALIAS)
                || matches!(kind, Word::PROF | Word::FPMATH | Word::ANNOTATION)
        });
    }
    let Op::Call(mut info) = f.op(inst) else { return };
    for slot in (0..f.call_args(inst).len()).map(AttrSlot::Param).chain([AttrSlot::Result]) {
        let set = cx.attrs(info.attrs, slot);
        if set.has(Attr::NoUndef) || set.dereferenceable | set.dereferenceable_or_null != 0 {
            let attrs = cx.edit_attrs(info.attrs, slot, |set| {
                set.remove(Attr::NoUndef);
                (set.dereferenceable, set.dereferenceable_or_null) = (0, 0);
            });
            info = CallInfo { attrs, ..info };
        }
    }
    f.set_op(inst, Op::Call(info));
}
