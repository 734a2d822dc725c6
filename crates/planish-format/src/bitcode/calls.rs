//! Reads calls, invokes and debug records.

use super::body::BodyReader;
use super::metadata::Item;
use super::stream::{Fields, damaged, item};
use crate::upgrade::{self, Operands};
use planish_ir::{
    AttrListId, CallInfo, DebugArg, DebugRecord, GlobalId, Intrinsic, Metadata, Op, Result, TailKind, Type, Value,
};
use smallvec::smallvec;
use std::collections::hash_map::Entry;

const TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;
const NO_TAIL: u64 = 1 << 16;
const HAS_FLAGS: u64 = 1 << 17;

impl BodyReader<'_> {
    /// `None` for a call that stands for a debug record.
    pub fn call(&mut self, fields: &mut Fields, is_invoke: bool) -> Result<Option<Value>> {
        let (cx, list, marks) = (self.cx, fields.next()?, fields.next()?);
        let (mut flags, mut tail, mut targets) = (0, TailKind::None, None);
        if is_invoke {
            targets = Some([self.block_numbered(fields.next()?)?, self.block_numbered(fields.next()?)?]);
        } else {
            flags = if marks & HAS_FLAGS != 0 { fields.next()? } else { 0 };
            let kinds = [(NO_TAIL, TailKind::NoTail), (MUST_TAIL, TailKind::MustTail), (TAIL, TailKind::Tail)];
            tail = kinds.iter().find(|kind| marks & kind.0 != 0).map_or(TailKind::None, |kind| kind.1);
        }
        let attrs = self.attributes(list, if is_invoke { marks } else { marks >> 1 } & 0x3ff)?;
        let mut info = CallInfo { ty: self.tables.function_type(fields.next()?)?, attrs, tail };
        let (signature, callee) = (cx.signature(info.ty), self.typed_value(fields)?);
        let named = if let Op::Global(id, Some(intrinsic)) = self.f.op(callee) { Some((id, intrinsic)) } else { None };
        use Intrinsic::{DbgAssign, DbgDeclare, DbgLabel, DbgValue};
        if let Some((id, intrinsic @ (DbgAssign | DbgDeclare | DbgLabel | DbgValue))) = named.filter(|_| !is_invoke) {
            return self.debug_call(id, intrinsic, info, *fields).map(|()| None);
        }
        let mut operands: Operands = smallvec![callee];
        for &ty in &signature.params {
            operands.push(if ty == Type::METADATA {
                let node = self.scope().operand(self.absolute(fields.next()?))?;
                self.f.special_operand(Op::Metadata(node))
            } else {
                self.value(fields, ty)?
            });
        }
        while !fields.is_empty() {
            operands.push(self.typed_value(fields)?);
        }
        if let Some((id, intrinsic)) = named.filter(|&(id, _)| cx.global(id).ty != info.ty) {
            let mut attrs = cx.attr_list(info.attrs).clone();
            attrs.params.resize(operands.len() - 1, Default::default());
            upgrade::intrinsic_arguments(&mut self.f, cx, intrinsic, &mut operands, &mut attrs);
            (info.ty, info.attrs) = (cx.global(id).ty, cx.intern_attr_list(attrs));
        }
        operands.extend(self.bundle_operands.drain(..));
        let inst =
            self.emit(if is_invoke { Op::Invoke(info) } else { Op::Call(info) }, signature.result, flags, &operands);
        self.f.set_bundle_shapes(inst, &self.bundle_shapes);
        self.bundle_shapes.clear();
        targets.iter().for_each(|targets| self.f.set_succs(self.block, targets));
        Ok(Some(inst))
    }

    #[inline]
    fn attributes(&mut self, list: u64, conv: u64) -> Result<AttrListId> {
        if conv == 0 {
            return self.tables.attributes(self.cx, list, conv);
        }
        Ok(match self.call_attributes.entry((list, conv)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(entry) => *entry.insert(self.tables.attributes(self.cx, list, conv)?),
        })
    }

    /// A bundle comes before its call.
    pub fn bundle(&mut self, mut fields: Fields) -> Result<()> {
        let (tag, before) =
            (*item(&self.tables.bundle_tags, fields.next()?, "bundle tag")?, self.bundle_operands.len());
        while !fields.is_empty() {
            let value = self.typed_value(&mut fields)?;
            self.bundle_operands.push(value);
        }
        self.bundle_shapes.push((tag, (self.bundle_operands.len() - before) as u32));
        Ok(())
    }

    /// The value that a piece of metadata wraps, if it wraps one.
    fn wrapped_value(&mut self, number: u64) -> Result<Option<Value>> {
        let cx = self.cx;
        match self.scope().item(number)? {
            Item::Local { ty, number } => self.numbered_value(number, self.tables.value_type(ty)?).map(Some),
            Item::Node(node) if let Metadata::Value(constant) = *cx.md(node) => Ok(Some(self.f.constant(cx, constant))),
            _ => Ok(None),
        }
    }

    fn debug_arg(&mut self, number: u64) -> Result<DebugArg> {
        if let Item::List(members) = self.scope().item(number)? {
            let members = members.to_vec();
            let value = |member| self.wrapped_value(member)?.ok_or_else(|| damaged("a `DIArgList` holds a node"));
            return members.into_iter().map(value).collect::<Result<_>>().map(DebugArg::List);
        }
        match self.wrapped_value(number)? {
            Some(value) => Ok(DebugArg::Value(value)),
            None => self.scope().operand(number).map(DebugArg::Node),
        }
    }

    /// A record comes after the instruction that it stands before. `kind` counts from the first code of a record.
    pub fn debug_record(&mut self, kind: u64, mut fields: Fields) -> Result<()> {
        const NAMES: [&str; 6] =
            ["dbg_value", "dbg_declare", "dbg_assign", "dbg_value", "dbg_label", "dbg_declare_value"];
        const OF_PLAIN_VALUE: u64 = 3;
        if !self.options.keep_debug_records {
            return Ok(());
        }
        let inst = self.insts.last().copied().flatten().ok_or_else(|| damaged("a debug record has no instruction"))?;
        let (loc, mut args) = (Some(self.scope().operand(fields.next()?)?), Vec::new());
        while !fields.is_empty() {
            args.push(match (kind, args.len()) {
                (OF_PLAIN_VALUE, 2) => DebugArg::Value(self.defined_value(self.absolute(fields.next()?))?),
                _ => self.debug_arg(fields.next()?)?,
            });
        }
        // In text, the value comes before its variable and expression, and an address before its expression.
        args.get_mut(..3).into_iter().for_each(|first| first.rotate_right(1));
        args.get_mut(4..6).into_iter().for_each(|last| last.reverse());
        self.f.add_debug_record(inst, DebugRecord { kind: self.cx.word(NAMES[kind as usize]), args, loc, call: None });
        Ok(())
    }

    fn debug_call(&mut self, id: GlobalId, intrinsic: Intrinsic, info: CallInfo, fields: Fields) -> Result<()> {
        if self.options.keep_debug_records {
            let args =
                fields.0.iter().map(|&distance| self.debug_arg(self.absolute(distance))).collect::<Result<_>>()?;
            let kind = upgrade::debug_record_kind(self.cx, intrinsic);
            self.records.push(DebugRecord { kind, args, loc: None, call: Some((id, info)) });
        }
        Ok(())
    }
}
