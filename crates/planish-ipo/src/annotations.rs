//! `annotation2metadata` and `annotation-remarks`: what became of the code that a front end marked.

use planish_ir::{Compound, ConstKind, Constant, Context, Function, GlobalId, Module, Result, Word};
use planish_pass::{Analyses, Environment, Remark, Streamable};
use std::collections::BTreeMap;

const REMARKS: &str = "annotation-remarks";

/// The function and the text of an entry of `llvm.global.annotations`.
fn annotation(cx: &Context, entry: Constant) -> Option<(GlobalId, String)> {
    let global =
        |index: u64| if let ConstKind::Global(id) = cx.const_member(entry, index)?.kind { Some(id) } else { None };
    let Compound::Bytes(text) = cx.as_compound(cx.global(global(1)?).operand()?)? else { return None };
    Some((global(0)?, String::from_utf8_lossy(text).trim_end_matches('\0').into()))
}

pub(crate) const ANNOTATION_TO_METADATA: Streamable = Streamable {
    run: annotation_to_metadata,
    streams: |_, env| !env.instrumentation.remarks.matches(REMARKS),
    start: |_| Ok(()),
};

/// Marks the instructions only if the remarks are asked for, since nothing else reads the marks.
fn annotation_to_metadata(module: &mut Module, env: &Environment) -> Result<()> {
    let list = module.cx.find_global("llvm.global.annotations").and_then(|id| module.cx.global(id).operand());
    let Some(list) = list.filter(|_| env.instrumentation.remarks.matches(REMARKS)) else { return Ok(()) };
    for index in 0..module.cx.member_count(list.ty) {
        let Some((id, text)) = module.cx.const_member(list, index).and_then(|entry| annotation(&module.cx, entry))
        else {
            continue;
        };
        let Some((f, cx)) = module.body_mut(id) else { continue };
        for inst in f.all_insts().collect::<Vec<_>>() {
            let earlier = f.attachment(inst, Word::ANNOTATION).map_or(&[][..], |node| cx.md_items(node));
            f.set_attachment(
                inst,
                Word::ANNOTATION,
                Some(cx.md_tuple(earlier.iter().flatten().copied().chain([cx.md_string(&text)]))),
            );
        }
    }
    Ok(())
}

pub fn annotation_remarks(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    if !analyses.env.instrumentation.remarks.matches(REMARKS) {
        return Ok(());
    }
    let mut counts = BTreeMap::<&[u8], usize>::new();
    let items = f
        .all_insts()
        .filter_map(|inst| f.attachment(inst, Word::ANNOTATION))
        .flat_map(|node| cx.md_items(node))
        .flatten();
    items.filter_map(|&item| cx.md_as_string(item)).for_each(|text| *counts.entry(text).or_default() += 1);
    for (text, count) in counts {
        analyses.env.remark(Remark::Applied, REMARKS, f, cx, || {
            format!("{count} instructions are annotated with {}", String::from_utf8_lossy(text))
        });
    }
    Ok(())
}
