//! Prints variables, aliases and the headers of functions.

use super::body::LocalNames;
use super::{Printer, put};
use crate::spelling::{DROPS_ARGUMENTS, dropped_argument};
use planish_ir::{AttrSlot, Function, Global, GlobalId, GlobalKind, Intrinsic, Linkage, TlsModel, Visibility};
use std::rc::Rc;

impl Printer<'_> {
    /// The position of the intrinsic's argument that the dialect leaves out.
    pub(super) fn hidden_argument(&self, intrinsic: Option<Intrinsic>) -> Option<usize> {
        Some(dropped_argument(intrinsic.filter(|_| self.cx.dialect.0 >= DROPS_ARGUMENTS)?)?.0)
    }

    fn linkage_and_visibility(&mut self, global: &Global) {
        let is_declared_variable = matches!(global.kind, GlobalKind::Variable { init: None, .. });
        let hidden = global.visibility != Visibility::Default;
        let implied = global.linkage.is_local() || (hidden && global.linkage != Linkage::ExternWeak);
        let words = [
            (global.linkage != Linkage::External || is_declared_variable).then(|| global.linkage.keyword()),
            (global.dso_local && !implied).then_some("dso_local"),
            hidden.then(|| global.visibility.keyword()),
            global.dll_storage.map(|storage| storage.keyword()),
        ];
        words.into_iter().flatten().for_each(|word| put!(self, " {word}"));
    }

    fn address_properties(&mut self, global: &Global, usual_space: u32) {
        if let Some(unnamed) = global.unnamed_addr {
            put!(self, " {}", unnamed.keyword());
        }
        if global.address_space != usual_space {
            put!(self, " addrspace({})", global.address_space);
        }
    }

    fn placement(&mut self, global: &Global, separator: &str) {
        if let Some(section) = &global.section {
            put!(self, "{separator}section ");
            self.string(section);
        }
        if let Some(model) = &global.code_model {
            put!(self, "{separator}code_model ");
            self.string(model.as_bytes());
        }
        if let Some(comdat) = &global.comdat {
            put!(self, "{separator}comdat");
            if comdat.name != global.name {
                self.text("(");
                self.name('$', &comdat.name);
                self.text(")");
            }
        }
        if let Some(align) = global.align {
            put!(self, "{separator}align {}", align.bytes());
        }
    }

    pub(super) fn variable_or_alias(&mut self, id: GlobalId) {
        let global = self.cx.global(id);
        self.global_name(id);
        self.text(" =");
        self.linkage_and_visibility(global);
        match global.tls {
            Some(TlsModel::GeneralDynamic) => self.text(" thread_local"),
            Some(model) => put!(self, " thread_local({})", model.keyword()),
            None => {}
        }
        if let GlobalKind::Variable { init, constant, externally_initialized } = global.kind {
            self.address_properties(global, 0);
            self.text(if externally_initialized { " externally_initialized" } else { "" });
            self.text(if constant { " constant " } else { " global " });
            match init {
                Some(init) => self.typed_constant(init),
                None => self.ty(global.ty),
            }
        } else if let Some(target) = global.operand() {
            self.address_properties(global, global.address_space);
            self.text(if matches!(global.kind, GlobalKind::Alias(_)) { " alias " } else { " ifunc " });
            self.ty(global.ty);
            self.text(", ");
            // LLVM reads an expression here without a type before it.
            if self.cx.as_compound(target).is_some() { self.constant(target) } else { self.typed_constant(target) }
        }
        self.placement(global, ", ");
        self.attachments(", ", global.attachments.iter().copied());
        self.group(self.cx.attr_list(global.attrs).function);
        self.text("\n");
    }

    pub(super) fn function(&mut self, id: GlobalId, body: Option<&Function>) {
        let (cx, global) = (self.cx, self.cx.global(id));
        let (signature, attrs) = (cx.signature(global.ty), cx.attr_list(global.attrs));
        let named = body.map(|body| (body, Rc::new(LocalNames::of(body))));
        self.text(if body.is_some() { "define" } else { "declare" });
        if body.is_none() {
            self.attachments(" ", global.attachments.iter().copied());
        }
        self.linkage_and_visibility(global);
        self.convention(attrs.conv);
        self.attributes(cx.attr_set(attrs.result), false);
        self.text(" ");
        self.ty(signature.result);
        self.text(" ");
        self.global_name(id);
        self.text("(");
        let hidden = self.hidden_argument(global.intrinsic);
        self.separated((0..signature.params.len()).filter(|&index| Some(index) != hidden), |printer, index| {
            printer.ty(signature.params[index]);
            printer.attributes(cx.attrs(global.attrs, AttrSlot::Param(index)), false);
            if let Some((body, names)) = &named {
                put!(printer, " %{}", names.value(body.arg(index)));
            }
        });
        self.close_parameters(signature.variadic, signature.params.len());
        self.address_properties(global, cx.layout.program_space);
        self.group(attrs.function);
        self.placement(global, " ");
        if let GlobalKind::Function { gc: Some(strategy), .. } = &global.kind {
            self.text(" gc ");
            self.string(strategy.as_bytes());
        }
        if let Some(personality) = global.operand().filter(|_| body.is_some()) {
            self.text(" personality ");
            self.typed_constant(personality);
        }
        if let Some((body, names)) = named {
            self.attachments(" ", global.attachments.iter().copied());
            self.body(body, names);
        }
        self.text("\n");
    }
}
