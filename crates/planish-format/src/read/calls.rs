//! Reads calls, invokes and debug records.

use super::body::BodyParser;
use super::instructions::Parsed;
use super::lexer::{Kind, Token};
use crate::upgrade::{self, Operands};
use planish_ir::{
    AttrList, AttrListId, CallInfo, DebugArg, DebugRecord, Error, Global, GlobalId, InlineAsm, Intrinsic, Op, Result,
    TailKind, Type, TypeKind, Value, Word, check_global,
};
use smallvec::{SmallVec, smallvec};

impl<'a> BodyParser<'a, '_> {
    /// `None` for a call that stands for a debug record.
    pub fn call(&mut self, tail: TailKind, is_invoke: bool) -> Result<Option<Parsed>> {
        let (cx, flags) = (self.cx, self.flags());
        let mut attrs = AttrList { conv: self.calling_convention()?, ..AttrList::default() };
        attrs.result = self.value_attributes()?;
        let space = self.address_space()?.unwrap_or(cx.layout.program_space);
        let written = self.any_type()?;
        let undeclared = self.undeclared_intrinsic();
        let callee = match undeclared {
            Some(_) => self.f.poison(Type::PTR),
            None if self.eat_word("asm") => self.inline_asm()?,
            None => self.value(Type::ptr(space))?,
        };
        let named = if let Op::Global(id, Some(intrinsic)) = self.f.op(callee) { Some((id, intrinsic)) } else { None };
        self.expect(b'(')?;
        use Intrinsic::{DbgAssign, DbgDeclare, DbgLabel, DbgValue};
        if let Some((id, intrinsic @ (DbgAssign | DbgDeclare | DbgLabel | DbgValue))) = named {
            return self.debug_call(id, intrinsic, tail).map(|()| None);
        }
        let mut operands: Operands = smallvec![callee];
        self.each_until(b')', |body| {
            if tail == TailKind::MustTail && body.eat_word("...") {
                return Ok(());
            }
            let ty = body.value_type()?;
            attrs.params.push(body.value_attributes()?);
            operands.push(if ty == Type::METADATA {
                let node = body.metadata_operand()?;
                body.f.special_operand(Op::Metadata(node))
            } else {
                body.value(ty)?
            });
            Ok(())
        })?;
        if let Some((_, intrinsic)) = named {
            upgrade::intrinsic_arguments(&mut self.f, cx, intrinsic, &mut operands, &mut attrs);
        }
        attrs.function = self.function_attributes()?;
        let ty = if written.kind() == TypeKind::Function { written } else { self.inferred_type(written, &operands)? };
        if let Some(name) = undeclared {
            operands[0] = self.declare_intrinsic(name, ty)?;
        }
        let (info, result) = (CallInfo { ty, attrs: self.intern_attributes(attrs), tail }, cx.signature(ty).result);
        let bundles = self.bundles(&mut operands)?;
        let inst = self.emit(if is_invoke { Op::Invoke(info) } else { Op::Call(info) }, result, flags, &operands);
        self.f.set_bundle_shapes(inst, &bundles);
        if is_invoke {
            let normal = self.expect_word("to").and_then(|()| self.target())?;
            let unwind = self.expect_word("unwind").and_then(|()| self.target())?;
            self.f.set_succs(self.block, &[normal, unwind]);
        }
        Ok(Some((inst, self.eat(b','))))
    }

    /// The type of a call that spells only its result.
    fn inferred_type(&self, result: Type, operands: &[Value]) -> Result<Type> {
        let params: SmallVec<[Type; 8]> = operands[1..].iter().map(|&arg| self.f.ty(arg)).collect();
        if let Op::Global(id, _) = self.f.op(operands[0])
            && self.cx.global(id).is_function()
        {
            let (ty, own) = (self.cx.global(id).ty, self.cx.signature(self.cx.global(id).ty));
            if own.result == result && *own.params == *params && !own.variadic {
                return Ok(ty);
            }
        }
        self.check_result_type(result).map(|()| self.cx.function_type(result, &params, false))
    }

    /// An intrinsic needs no declaration.
    fn undeclared_intrinsic(&mut self) -> Option<Token<'a>> {
        let token = self.lexer.token;
        let is_undeclared = token.kind == Kind::Global
            && token.text.starts_with("llvm.")
            && !self.symbols.globals.contains_key(&token.name());
        is_undeclared.then(|| self.next())
    }

    fn declare_intrinsic(&mut self, name: Token, ty: Type) -> Result<Value> {
        let cx = self.cx;
        let id = cx.declare(name.text, || Global::function(name.text, ty, AttrListId::EMPTY));
        check_global(cx, id).map_err(|message| Error::new(message).at(name.start))?;
        Ok(self.f.global(cx, id))
    }

    fn bundles(&mut self, operands: &mut Operands) -> Result<SmallVec<[(Word, u32); 2]>> {
        let mut shapes = SmallVec::new();
        if self.eat(b'[') {
            self.each_until(b']', |body| {
                let (tag, before) = (body.text()?, operands.len());
                body.expect(b'(')?;
                body.each_until(b')', |body| body.typed_value().map(|value| operands.push(value)))?;
                shapes.push((body.cx.word(&tag), (operands.len() - before) as u32));
                Ok(())
            })?;
        }
        Ok(shapes)
    }

    fn inline_asm(&mut self) -> Result<Value> {
        let [side_effect, align_stack, intel_dialect, unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
        let text = self.string()?;
        self.expect(b',')?;
        let asm = InlineAsm { text, constraints: self.string()?, side_effect, align_stack, intel_dialect, unwind };
        let id = self.cx.intern_asm(asm);
        Ok(self.f.special_operand(Op::InlineAsm(id)))
    }

    fn debug_arg(&mut self) -> Result<DebugArg> {
        if self.kind() == Kind::Metadata && self.lexer.token.text == "DIArgList" {
            let mut values = Vec::new();
            self.next();
            self.expect(b'(')?;
            self.each_until(b')', |body| body.typed_value().map(|value| values.push(value)))?;
            return Ok(DebugArg::List(values));
        }
        match self.kind() {
            Kind::Metadata | Kind::Mark(b'!') => self.metadata_operand().map(DebugArg::Node),
            _ => self.typed_value().map(DebugArg::Value),
        }
    }

    fn keep_record(&mut self, record: DebugRecord) {
        if self.options.keep_debug_records {
            self.records.push(record);
        }
    }

    /// `#dbg_value(..., !location)`
    pub fn debug_record(&mut self) -> Result<()> {
        let (token, mut args) = (self.next(), Vec::new());
        self.saw_dialect(19);
        self.expect(b'(')?;
        self.each_until(b')', |body| body.debug_arg().map(|arg| args.push(arg)))?;
        let (true, Some(DebugArg::Node(loc))) = (token.text.starts_with("dbg_"), args.pop()) else {
            return Err(Error::new("invalid debug record").at(token.start));
        };
        let kind = self.intern_word(token.text);
        self.keep_record(DebugRecord { kind, args, loc: Some(loc), call: None });
        Ok(())
    }

    /// What follows `call void @llvm.dbg.value(`.
    fn debug_call(&mut self, id: GlobalId, intrinsic: Intrinsic, tail: TailKind) -> Result<()> {
        let (mut args, mut loc) = (Vec::new(), None);
        self.each_until(b')', |body| {
            body.expect_word("metadata")?;
            body.debug_arg().map(|arg| args.push(arg))
        })?;
        let attrs = AttrList { function: self.function_attributes()?, ..AttrList::default() };
        while self.eat(b',') {
            let (kind, node) = self.attachment()?;
            loc = loc.or((kind == Word::DBG).then_some(node));
        }
        let info = CallInfo { ty: self.cx.global(id).ty, attrs: self.intern_attributes(attrs), tail };
        let kind = upgrade::debug_record_kind(self.cx, intrinsic);
        self.keep_record(DebugRecord { kind, args, loc, call: Some((id, info)) });
        Ok(())
    }
}
