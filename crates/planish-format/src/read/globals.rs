//! Reads variables, aliases and the headers of functions, in two steps: first what others need to refer to the
//! global, then what refers to others.

use super::lexer::{Kind, Name, Token};
use super::outline::Span;
use super::parser::{Parser, undefined};
use crate::spelling::DROPS_ARGUMENTS;
use planish_ir::{
    AttrList, Comdat, Constant, DllStorage, Error, Global, GlobalKind, Linkage, Result, TlsModel, Type, UnnamedAddr,
    Visibility,
};

/// What the first step leaves for the second.
pub(super) struct Header<'a> {
    pub name: Token<'a>,
    /// The names of a function's parameters.
    pub params: Vec<Option<Token<'a>>>,
    pub has_definition: bool,
    /// What is not read yet.
    pub rest: Span,
}

impl<'a> Parser<'a, '_> {
    pub fn global_header(&mut self) -> Result<(Global, Header<'a>)> {
        let first = self.next();
        let mut global = Global::new("", Type::VOID, GlobalKind::Alias(Constant::poison(Type::PTR)));
        let mut header = Header { name: first, params: Vec::new(), has_definition: first.text == "define", rest: 0..0 };
        if first.kind == Kind::Global {
            self.expect(b'=')?;
            header.has_definition = !matches!(self.word(), "external" | "extern_weak");
            self.linkage_and_visibility(&mut global);
            self.variable_header(&mut global)?;
        } else {
            while self.kind() == Kind::Metadata && !header.has_definition {
                global.attachments.push(self.attachment()?);
            }
            self.linkage_and_visibility(&mut global);
            self.function_header(&mut global, &mut header)?;
        }
        (global.name, global.unnamed) = match header.name.name() {
            Name::Number(number) => (format!("__unnamed_{number}").into_bytes().into(), true),
            Name::Text(text) if text.is_empty() || text.contains(&0) => {
                return Err(Error::new("a name cannot be empty or hold a zero byte").at(header.name.start));
            }
            Name::Text(text) => (text.into(), false),
        };
        if global.is_function() && !header.has_definition {
            global.intrinsic = planish_ir::Intrinsic::from_name(&global.name);
            self.upgrade_intrinsic(&mut global);
        }
        header.rest = self.start()..self.lexer.source.len();
        Ok((global, header))
    }

    fn linkage_and_visibility(&mut self, global: &mut Global) {
        global.linkage = self.eat_with(Linkage::from_keyword).unwrap_or(Linkage::External);
        global.dso_local = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        global.visibility = self.eat_with(Visibility::from_keyword).unwrap_or(Visibility::Default);
        global.dll_storage = self.eat_with(DllStorage::from_keyword);
    }

    fn variable_header(&mut self, global: &mut Global) -> Result<()> {
        if self.eat_word("thread_local") {
            let model = |parser: &mut Self| parser.expect_with("a thread-local model", TlsModel::from_keyword);
            global.tls = Some(if self.at(b'(') { self.parenthesized(model)? } else { TlsModel::GeneralDynamic });
        }
        global.unnamed_addr = self.eat_with(UnnamedAddr::from_keyword);
        global.address_space = self.address_space()?.unwrap_or(0);
        let externally_initialized = self.eat_word("externally_initialized");
        let unread = Constant::poison(Type::PTR);
        global.kind = self.expect_with("`global`, `constant` or `alias`", |word| match word {
            "global" | "constant" => {
                Some(GlobalKind::Variable { init: None, constant: word == "constant", externally_initialized })
            }
            "alias" => Some(GlobalKind::Alias(unread)),
            "ifunc" => Some(GlobalKind::IFunc(unread)),
            _ => None,
        })?;
        if matches!(global.kind, GlobalKind::Variable { .. }) {
            global.ty = self.value_type()?;
            return Ok(());
        }
        global.ty = self.any_type()?;
        self.expect(b',')?;
        // An alias lies in the address space of what it stands for.
        let target = self.lexer.clone();
        global.address_space = self.value_type().ok().and_then(Type::address_space).unwrap_or(0);
        self.lexer = target;
        Ok(())
    }

    fn function_header(&mut self, global: &mut Global, header: &mut Header<'a>) -> Result<()> {
        let mut attrs = AttrList { conv: self.calling_convention()?, ..AttrList::default() };
        attrs.result = self.value_attributes()?;
        let result = self.any_type()?;
        self.check_result_type(result)?;
        header.name = self.expect_kind(Kind::Global, "the function's name")?;
        let (mut params, mut variadic) = (Vec::new(), false);
        self.expect(b'(')?;
        self.list(b')', |parser| {
            if variadic {
                return Err(parser.expected("`)`"));
            }
            variadic = parser.eat_word("...");
            if !variadic {
                params.push(parser.value_type()?);
                attrs.params.push(parser.value_attributes()?);
                header.params.push((parser.kind() == Kind::Local).then(|| parser.next()));
            }
            Ok(())
        })?;
        global.unnamed_addr = self.eat_with(UnnamedAddr::from_keyword);
        global.address_space = self.address_space()?.unwrap_or(self.cx.layout.program_space);
        attrs.function = self.function_attributes()?;
        global.kind = GlobalKind::Function { defined: header.has_definition, personality: None, gc: None };
        global.ty = self.cx.function_type(result, &params, variadic);
        global.attrs = self.intern_attributes(attrs);
        Ok(())
    }

    /// Gives an intrinsic that another version of LLVM declares differently the parameters that the IR has.
    fn upgrade_intrinsic(&mut self, global: &mut Global) {
        if crate::upgrade::intrinsic_declaration(self.cx, global) {
            self.saw_dialect(DROPS_ARGUMENTS);
        }
    }

    /// The second step. It stops at a function's body.
    pub fn global_rest(&mut self, global: &mut Global, has_definition: bool) -> Result<()> {
        match &mut global.kind {
            GlobalKind::Variable { init, .. } if has_definition => *init = Some(self.constant(global.ty)?),
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                // With typed pointers, an expression stands here without its type.
                let untyped = matches!(self.word(), "bitcast" | "getelementptr" | "addrspacecast" | "inttoptr");
                *target = if untyped { self.constant(Type::PTR)? } else { self.typed_constant()? };
            }
            GlobalKind::Variable { .. } => {}
            GlobalKind::Function { .. } => {
                while self.property(global, has_definition)? {}
                return if has_definition { Ok(()) } else { self.expect_end() };
            }
        }
        while self.eat(b',') {
            if !self.property(global, true)? {
                return Err(self.expected("a property of the global"));
            }
        }
        let attrs = AttrList { function: self.function_attributes()?, ..AttrList::default() };
        global.attrs = self.intern_attributes(attrs);
        self.expect_end()
    }

    fn property(&mut self, global: &mut Global, takes_metadata: bool) -> Result<bool> {
        if self.kind() == Kind::Metadata && takes_metadata {
            global.attachments.push(self.attachment()?);
            return Ok(true);
        }
        if self.kind() != Kind::Word {
            return Ok(false);
        }
        let keyword = self.next();
        match (keyword.text, &mut global.kind) {
            ("section", _) => global.section = Some(self.string()?),
            ("align", _) => global.align = Some(self.alignment()?),
            ("code_model", _) => global.code_model = Some(self.text()?.into()),
            ("comdat", _) => {
                let named = self.at(b'(').then(|| self.parenthesized(|p| p.expect_kind(Kind::Comdat, "a comdat")));
                let named = named.transpose()?;
                let name = named.map_or_else(|| global.name.clone(), |token| token.bytes().into());
                let kind =
                    *self.symbols.comdats.get(&name).ok_or_else(|| undefined("comdat", named.unwrap_or(keyword)))?;
                global.comdat = Some(Comdat { name, kind });
            }
            ("gc", GlobalKind::Function { gc, .. }) => *gc = Some(self.text()?.into()),
            ("personality", GlobalKind::Function { personality, .. }) => *personality = Some(self.typed_constant()?),
            ("prefix" | "prologue" | "partition", _) => return Err(Error::unsupported(keyword.text).at(keyword.start)),
            _ => return Err(Error::new(format!("unknown attribute `{:.40}`", keyword.text)).at(keyword.start)),
        }
        Ok(true)
    }
}
