//! Prints a module in the dialect that it was read in.

mod attributes;
mod body;
mod constants;
mod globals;
mod metadata;

use crate::spelling::is_name_byte;
use body::LocalNames;
use planish_ir::{AttrSetId, Context, Function, GlobalId, GlobalKind, MdId, Module, Type, TypeKind};
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::rc::Rc;

/// Appends to the printer's text, which cannot fail.
macro_rules! put {
    ($printer:expr, $($format:tt)+) => {{
        use std::fmt::Write;
        let _ = write!($printer.out, $($format)+);
    }};
}
use put;

pub fn print_module(module: &Module) -> String {
    let mut printer = Printer::new(&module.cx, Some(module));
    printer.definitions();
    let definitions = std::mem::take(&mut printer.out);
    printer.preamble();
    printer.out + &definitions
}

/// One function, without the types, attribute groups and metadata that it refers to.
pub fn print_function(function: &Function, cx: &Context) -> String {
    let mut printer = Printer::new(cx, None);
    printer.function(function.id(), Some(function));
    printer.out
}

/// Numbers things in the order of their first mention.
struct Numbering<T> {
    order: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Self { order: Vec::new(), numbers: FxHashMap::default() }
    }

    fn number(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with(|| (self.order.len(), self.order.push(item)).0)
    }
}

struct Printer<'a> {
    cx: &'a Context,
    module: Option<&'a Module>,
    out: String,
    types: Numbering<Type>,
    groups: Numbering<AttrSetId>,
    nodes: Numbering<MdId>,
    unnamed_globals: Numbering<GlobalId>,
    /// Of the function being printed, and of those that a `blockaddress` names.
    local_names: FxHashMap<GlobalId, Rc<LocalNames>>,
}

impl<'a> Printer<'a> {
    fn new(cx: &'a Context, module: Option<&'a Module>) -> Self {
        let (types, groups, nodes) = (Numbering::new(), Numbering::new(), Numbering::new());
        let (unnamed_globals, local_names) = (Numbering::new(), FxHashMap::default());
        Self { cx, module, out: String::new(), types, groups, nodes, unnamed_globals, local_names }
    }

    fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn separated<T>(&mut self, items: impl IntoIterator<Item = T>, mut each: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            each(self, item);
        }
    }

    fn string(&mut self, bytes: &[u8]) {
        push_quoted(&mut self.out, bytes);
    }

    fn name(&mut self, sigil: char, name: &[u8]) {
        self.out.push(sigil);
        push_name(&mut self.out, name);
    }

    fn ty(&mut self, ty: Type) {
        let cx = self.cx;
        if let Some((element, count)) = cx.as_array(ty) {
            put!(self, "[{count} x ");
            self.ty(element);
            self.text("]");
        } else if let Some(data) = cx.as_struct(ty) {
            match &data.name {
                None => return self.struct_body(ty),
                Some(name) if name.iter().all(u8::is_ascii_digit) => put!(self, "%{}", name.escape_ascii()),
                Some(name) => self.name('%', name),
            }
            self.types.number(ty);
        } else if ty.kind() == TypeKind::Function {
            let signature = cx.signature(ty);
            self.ty(signature.result);
            self.text(" (");
            self.separated(signature.params.iter().copied(), Self::ty);
            self.close_parameters(signature.variadic, signature.params.len());
        } else {
            put!(self, "{ty:?}");
        }
    }

    fn close_parameters(&mut self, variadic: bool, count: usize) {
        self.text(if !variadic {
            ")"
        } else if count == 0 {
            "...)"
        } else {
            ", ...)"
        });
    }

    fn struct_body(&mut self, ty: Type) {
        let data = self.cx.as_struct(ty).expect("the type is a struct");
        if data.opaque {
            return self.text("opaque");
        }
        self.in_braces(data.packed, data.fields.is_empty(), |printer| {
            printer.separated(data.fields.iter().copied(), Self::ty)
        });
    }

    fn in_braces(&mut self, packed: bool, empty: bool, inside: impl FnOnce(&mut Self)) {
        let pad = if empty { "" } else { " " };
        put!(self, "{}{{{pad}", if packed { "<" } else { "" });
        inside(self);
        put!(self, "{pad}}}{}", if packed { ">" } else { "" });
    }

    /// What goes before the definitions, and is known only after them.
    fn preamble(&mut self) {
        let cx = self.cx;
        let filled = |text: &'a str| (!text.is_empty()).then_some(text.as_bytes());
        let settings = [
            ("source_filename = ", cx.source_filename.as_deref()),
            ("target datalayout = ", filled(&cx.layout.text)),
            ("target triple = ", filled(&cx.triple)),
        ];
        for (key, value) in settings.into_iter().chain(cx.assembly.iter().map(|line| ("module asm ", Some(&**line)))) {
            if let Some(value) = value {
                self.text(key);
                self.string(value);
                self.text("\n");
            }
        }
        self.text("\n");
        let mut done = 0;
        while let Some(&ty) = self.types.order.get(done) {
            self.ty(ty);
            self.text(" = type ");
            self.struct_body(ty);
            self.text("\n");
            done += 1;
        }
        let mut comdats = rustc_hash::FxHashSet::default();
        for comdat in cx.global_ids().iter().filter_map(|&id| cx.global(id).comdat.as_ref()) {
            if comdats.insert(&comdat.name) {
                self.name('$', &comdat.name);
                put!(self, " = comdat {}\n", comdat.kind.keyword());
            }
        }
    }

    fn definitions(&mut self) {
        let (cx, mut ids) = (self.cx, self.cx.global_ids().to_vec());
        ids.sort_by_key(|&id| {
            (cx.global(id).is_function(), !matches!(cx.global(id).kind, GlobalKind::Variable { .. }))
        });
        for &id in ids.iter().filter(|&&id| cx.global(id).unnamed) {
            self.unnamed_globals.number(id);
        }
        // As in LLVM, the nodes of variables are numbered first, and then the named ones.
        let variables = ids.iter().map(|&id| cx.global(id)).filter(|global| !global.is_function());
        let named = cx.named_metadata.iter().flat_map(|list| list.1.iter().copied());
        for node in variables.flat_map(|variable| &variable.attachments).map(|entry| entry.1).chain(named) {
            if self.is_numbered(node) {
                self.number_from(node);
            }
        }
        for id in ids {
            if cx.global(id).is_function() {
                self.text("\n");
                self.function(id, self.module.and_then(|module| module.body(id)));
            } else {
                self.variable_or_alias(id);
            }
        }
        self.text("\n");
        for (number, id) in self.groups.order.clone().into_iter().enumerate() {
            put!(self, "attributes #{number} = {{");
            self.attributes(cx.attr_set(id), true);
            self.text(" }\n");
        }
        self.text("\n");
        self.metadata_definitions();
    }
}

fn push_quoted(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for &byte in bytes {
        match byte {
            b'\\' => out.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte.into()),
            _ => out.push_str(&format!("\\{byte:02X}")),
        }
    }
    out.push('"');
}

fn push_name(out: &mut String, name: &[u8]) {
    let is_plain = |&byte: &u8| is_name_byte(byte) && byte != b'$';
    if name.first().is_some_and(|first| !first.is_ascii_digit() && *first != b'-') && name.iter().all(is_plain) {
        out.extend(name.iter().map(|&byte| char::from(byte)));
    } else {
        push_quoted(out, name);
    }
}
