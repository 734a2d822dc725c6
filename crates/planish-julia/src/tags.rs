//! The metadata that Julia puts on memory accesses.

use planish_ir::{Context, Function, MdId, Metadata, Type, Value, Word};

/// The tags of the accesses that lowering makes. They last as long as one function's analyses.
pub(crate) struct Tags {
    pub frame: MdId,
    pub header: MdId,
}

impl planish_pass::Analysis for Tags {
    const DEPENDS_ON: planish_pass::DependsOn = planish_pass::DependsOn::Nothing;

    fn compute(_: &Function, cx: &Context, _: &mut planish_pass::Analyses) -> Self {
        let zero = cx.md_value(cx.const_int(Type::I64, 0));
        let child = |name: &str, parent: MdId| cx.md_tuple([cx.md_string(name), parent, zero]);
        let all = child("jtbaa", cx.md_tuple([cx.md_string("jtbaa")]));
        let access = |ty: MdId| cx.md_tuple([ty, ty, zero]);
        Self {
            frame: access(child("jtbaa_gcframe", all)),
            header: access(child("jtbaa_tag", child("jtbaa_data", all))),
        }
    }
}

/// Whether the load's type-based tag says that its memory never changes.
pub(crate) fn has_constant_tag(f: &Function, cx: &Context, load: Value) -> bool {
    let flag = f.attachment(load, Word::TBAA).and_then(|tag| cx.md_item(tag, 3));
    flag.and_then(|flag| cx.md_as_int(flag)) == Some(1)
}

/// Whether the load reads a field that keeps its value for as long as its object lives.
pub(crate) fn reads_immutable_field(f: &Function, cx: &Context, load: Value) -> bool {
    const IMMUTABLE: &[&[u8]] = &[b"jtbaa_immut", b"jtbaa_const", b"jtbaa_datatype", b"jtbaa_memoryown"];
    let name = f.attachment(load, Word::TBAA).and_then(|tag| cx.md_item(cx.md_item(tag, 1)?, 0));
    f.attachment(load, Word::INVARIANT_LOAD).is_some()
        || matches!(name.map(|name| cx.md(name)), Some(Metadata::String(name)) if IMMUTABLE.contains(&&**name))
}

/// Takes back any claim that the load's memory never changes.
pub(crate) fn forget_constancy(f: &mut Function, cx: &Context, load: Value) {
    f.set_attachment(load, Word::INVARIANT_LOAD, None);
    if let Some(tag) = f.attachment(load, Word::TBAA).filter(|_| has_constant_tag(f, cx, load)) {
        f.set_attachment(load, Word::TBAA, Some(cx.md_tuple(cx.md_items(tag)[..3].iter().flatten().copied())));
    }
}

/// `!prof` for a branch whose first successor is taken about `taken` times for every `not_taken`.
pub(crate) fn set_weights(f: &mut Function, cx: &Context, branch: Value, taken: i64, not_taken: i64) {
    let [taken, not_taken] = [taken, not_taken].map(|weight| cx.md_value(cx.const_int(Type::I32, weight)));
    f.set_attachment(branch, Word::PROF, Some(cx.md_tuple([cx.md_string("branch_weights"), taken, not_taken])));
}
