//! The metadata that source locations need, in the form that clang gives it for line tables.

use planish_ir::{Context, Field, GlobalId, MdId, Metadata, Type, Word};

fn node(cx: &Context, distinct: bool, name: &str, fields: Vec<(&str, Field)>) -> MdId {
    let fields = fields.into_iter().map(|(name, field)| (Some(cx.word(name)), field)).collect();
    let node = Metadata::Debug { distinct, name: cx.word(name), fields };
    if !distinct {
        return cx.intern_md(node);
    }
    let id = cx.reserve_md(1);
    cx.define_md(id, node);
    id
}

fn string(text: impl AsRef<[u8]>) -> Field {
    Field::String(text.as_ref().into())
}

pub(crate) fn file(cx: &Context, path: &str) -> MdId {
    node(cx, false, "DIFile", vec![("filename", string(path)), ("directory", string(""))])
}

pub(crate) fn compile_unit(cx: &Context, file: MdId) -> MdId {
    let fields = vec![
        ("language", Field::Text(cx.word("DW_LANG_C11"))),
        ("file", Field::Node(file)),
        ("producer", string("planish")),
        ("isOptimized", Field::Text(cx.word("true"))),
        ("runtimeVersion", Field::Unsigned(0)),
        ("emissionKind", Field::Text(cx.word("LineTablesOnly"))),
    ];
    node(cx, true, "DICompileUnit", fields)
}

pub(crate) fn subprogram(cx: &Context, function: GlobalId, unit: MdId, file: MdId, line: u32) -> MdId {
    let ty = node(cx, false, "DISubroutineType", vec![("types", Field::Node(cx.md_tuple([])))]);
    let fields = vec![
        ("name", string(&cx.global(function).name)),
        ("scope", Field::Node(file)),
        ("file", Field::Node(file)),
        ("line", Field::Unsigned(line.into())),
        ("type", Field::Node(ty)),
        ("scopeLine", Field::Unsigned(line.into())),
        ("spFlags", Field::Text(cx.word("DISPFlagDefinition | DISPFlagOptimized"))),
        ("unit", Field::Node(unit)),
    ];
    node(cx, true, "DISubprogram", fields)
}

/// The scope of a function's code that stands in `file`.
pub(crate) fn scope_in(cx: &Context, subprogram: MdId, file: MdId) -> MdId {
    if cx.md_field(subprogram, "file") == Some(&Field::Node(file)) {
        return subprogram;
    }
    let fields =
        vec![("scope", Field::Node(subprogram)), ("file", Field::Node(file)), ("discriminator", Field::Unsigned(0))];
    node(cx, false, "DILexicalBlockFile", fields)
}

/// Makes `subprogram` the function's, and its unit one of the module's.
pub(crate) fn attach(cx: &mut Context, function: GlobalId, subprogram: MdId) {
    let attachments = &mut cx.global_mut(function).attachments;
    attachments.retain(|attachment| attachment.0 != Word::DBG);
    attachments.push((Word::DBG, subprogram));
    if let Some(&Field::Node(unit)) = cx.md_field(subprogram, "unit") {
        add_to_list(cx, "llvm.dbg.cu", unit);
    }
    // The first number says how linked modules merge the flag: by the larger value, or with a warning.
    for (merging, key, value) in [(7, "Dwarf Version", 5), (2, "Debug Info Version", 3)] {
        if cx.module_flag(key).is_none() {
            let [merging, value] = [merging, value].map(|number| cx.md_value(cx.const_int(Type::I32, number)));
            add_to_list(cx, "llvm.module.flags", cx.md_tuple([merging, cx.md_string(key), value]));
        }
    }
}

fn add_to_list(cx: &mut Context, name: &str, item: MdId) {
    match cx.named_metadata.iter_mut().find(|list| &*list.0 == name.as_bytes()) {
        Some((_, items)) if items.contains(&item) => {}
        Some((_, items)) => items.push(item),
        None => cx.named_metadata.push((name.as_bytes().into(), vec![item])),
    }
}
