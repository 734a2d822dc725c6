//! Reads every instruction but calls. The verifier checks their types.

use super::body::BodyParser;
use super::lexer::{Kind, Token, split_number};
use planish_ir::{
    Access, Align, BinOp, Block, CastOp, Error, Flags, FloatPred, IntPred, Op, Ordering, Place, Result, RmwOp,
    SyncScope, TailKind, Type, Value,
};
use smallvec::{SmallVec, smallvec};

/// An instruction, and whether a comma came after it.
pub(super) type Parsed = (Value, bool);

impl BodyParser<'_, '_> {
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let inst = self.f.insert(Place::End(self.block), op, ty, operands);
        if flags != Flags::NONE {
            self.f.set_flags(inst, flags);
            self.note_flags(op, flags);
        }
        inst
    }

    #[inline]
    fn finish(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Result<Parsed> {
        Ok((self.emit(op, ty, flags, operands), self.eat(b',')))
    }

    /// `None` for a call that stands for a debug record.
    #[inline]
    pub fn instruction(&mut self) -> Result<Option<Parsed>> {
        let keyword = self.expect_kind(Kind::Word, "an instruction")?;
        let parsed = match keyword.text {
            "load" => self.load(),
            "store" => self.store(),
            "getelementptr" => self.element_pointer(),
            "br" => self.branch(),
            "call" => return self.call(TailKind::None, false),
            "invoke" => return self.call(TailKind::None, true),
            "tail" | "musttail" | "notail" => {
                self.expect_word("call")?;
                return self.call(TailKind::from_keyword(keyword.text).unwrap_or(TailKind::None), false);
            }
            "icmp" | "fcmp" => self.compare(keyword.text == "fcmp"),
            "phi" => self.phi(),
            "alloca" => self.alloca(),
            "extractvalue" | "insertvalue" => self.aggregate_access(keyword),
            "unreachable" => self.terminate(Op::Unreachable, &[], &[]),
            text => match (CastOp::from_keyword(text), BinOp::from_keyword(text)) {
                (Some(cast), _) => {
                    let (flags, value) = (self.flags(), self.typed_value()?);
                    self.expect_word("to")?;
                    let ty = self.value_type()?;
                    self.finish(Op::Cast(cast), ty, flags, &[value])
                }
                (_, Some(binary)) => {
                    let (flags, (ty, operands)) = (self.flags(), self.pair()?);
                    self.finish(Op::Binary(binary), ty, flags, &operands)
                }
                _ => self.rare_instruction(keyword),
            },
        };
        parsed.map(Some)
    }

    fn rare_instruction(&mut self, keyword: Token) -> Result<Parsed> {
        let flags = self.flags();
        match keyword.text {
            "select" => {
                let operands = [self.typed_value()?, self.next_typed_value()?, self.next_typed_value()?];
                self.finish(Op::Select, self.f.ty(operands[1]), flags, &operands)
            }
            "fneg" | "freeze" => {
                let (op, value) = (if keyword.text == "fneg" { Op::FNeg } else { Op::Freeze }, self.typed_value()?);
                self.finish(op, self.f.ty(value), flags, &[value])
            }
            _ if flags != Flags::NONE => Err(Error::new("this instruction takes no flags").at(keyword.start)),
            "ret" => {
                let value = if self.eat_word("void") { None } else { Some(self.typed_value()?) };
                self.terminate(Op::Ret, value.as_slice(), &[])
            }
            "resume" => self.typed_value().and_then(|exception| self.terminate(Op::Resume, &[exception], &[])),
            "switch" => self.switch(),
            "indirectbr" => {
                let (address, mut targets) = (self.typed_value()?, Vec::new());
                self.expect(b',')?;
                self.expect(b'[')?;
                self.each_until(b']', |body| body.target().map(|target| targets.push(target)))?;
                self.terminate(Op::IndirectBr, &[address], &targets)
            }
            "extractelement" => {
                let operands = [self.typed_value()?, self.next_typed_value()?];
                self.finish(Op::ExtractElement, self.f.ty(operands[0]).scalar(), flags, &operands)
            }
            "insertelement" => {
                let operands = [self.typed_value()?, self.next_typed_value()?, self.next_typed_value()?];
                self.finish(Op::InsertElement, self.f.ty(operands[0]), flags, &operands)
            }
            "shufflevector" => self.shuffle(),
            "atomicrmw" => self.atomic_update(),
            "cmpxchg" => self.compare_exchange(),
            "fence" => self
                .ordering()
                .and_then(|(scope, ordering)| self.finish(Op::Fence(ordering, scope), Type::VOID, flags, &[])),
            "va_arg" => {
                let list = self.typed_value()?;
                self.expect(b',')?;
                self.value_type().and_then(|ty| self.finish(Op::VaArg, ty, flags, &[list]))
            }
            "landingpad" => {
                let (ty, cleanup, mut clauses) = (self.value_type()?, self.eat_word("cleanup"), Vec::new());
                while self.eat_word("catch") || self.eat_word("filter") {
                    clauses.push(self.typed_value()?);
                }
                self.finish(Op::LandingPad { cleanup }, ty, flags, &clauses)
            }
            "callbr" | "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret" => {
                Err(Error::unsupported(format_args!("`{}`", keyword.text)).at(keyword.start))
            }
            _ => Err(Error::new(format!("unknown instruction `{:.40}`", keyword.text)).at(keyword.start)),
        }
    }

    /// `type a, b`
    #[inline]
    fn pair(&mut self) -> Result<(Type, [Value; 2])> {
        let ty = self.value_type()?;
        let first = self.value(ty)?;
        self.expect(b',')?;
        Ok((ty, [first, self.value(ty)?]))
    }

    fn compare(&mut self, floats: bool) -> Result<Parsed> {
        let flags = self.flags();
        let op = self.expect_with("a predicate", |word| {
            if floats { FloatPred::from_keyword(word).map(Op::FCmp) } else { IntPred::from_keyword(word).map(Op::ICmp) }
        })?;
        let (ty, operands) = self.pair()?;
        self.finish(op, ty.with_scalar(Type::I1), flags, &operands)
    }

    fn terminate(&mut self, op: Op, operands: &[Value], succs: &[Block]) -> Result<Parsed> {
        Ok((self.f.set_terminator(self.block, op, operands, succs), self.eat(b',')))
    }

    fn branch(&mut self) -> Result<Parsed> {
        if self.word() == "label" {
            return self.target().and_then(|target| self.terminate(Op::Br, &[], &[target]));
        }
        let condition = self.typed_value()?;
        let if_true = self.expect(b',').and_then(|()| self.target())?;
        let if_false = self.expect(b',').and_then(|()| self.target())?;
        self.terminate(Op::CondBr, &[condition], &[if_true, if_false])
    }

    fn switch(&mut self) -> Result<Parsed> {
        let (mut operands, mut targets) = (Vec::new(), Vec::new());
        while operands.is_empty() || !self.eat(b']') {
            operands.push(self.typed_value()?);
            self.expect(b',')?;
            targets.push(self.target()?);
            if operands.len() == 1 {
                self.expect(b'[')?;
            }
        }
        self.terminate(Op::Switch, &operands, &targets)
    }

    fn phi(&mut self) -> Result<Parsed> {
        let (flags, ty) = (self.flags(), self.value_type()?);
        let (phi, mut has_more) = (self.emit(Op::Phi, ty, flags, &[]), false);
        while self.eat(b'[') {
            let value = self.value(ty)?;
            self.expect(b',')?;
            let from = self.label()?;
            self.expect(b']')?;
            self.f.add_incoming(phi, from, value);
            has_more = self.eat(b',');
            if !has_more {
                break;
            }
        }
        Ok((phi, has_more))
    }

    fn element_pointer(&mut self) -> Result<Parsed> {
        let (flags, element) = (self.flags(), self.value_type()?);
        let mut operands: SmallVec<[Value; 4]> = smallvec![self.next_typed_value()?];
        let mut has_more = self.eat(b',');
        while has_more && self.kind() != Kind::Metadata {
            operands.push(self.typed_value()?);
            has_more = self.eat(b',');
        }
        let lanes = operands.iter().map(|&operand| self.f.ty(operand).lanes()).max().unwrap_or(0);
        let ty = Type::ptr(self.f.ty(operands[0]).address_space().unwrap_or(0)).with_lanes(lanes);
        Ok((self.emit(Op::Gep(element), ty, flags, &operands), has_more))
    }

    fn aggregate_access(&mut self, keyword: Token) -> Result<Parsed> {
        let whole = self.typed_value()?;
        let member = if keyword.text == "insertvalue" { Some(self.next_typed_value()?) } else { None };
        let (mut path, mut has_more) = (SmallVec::<[u32; 4]>::new(), self.eat(b','));
        while has_more && self.kind() != Kind::Metadata {
            path.push(self.number()?);
            has_more = self.eat(b',');
        }
        let path = self.cx.index_list(&path);
        let ty = self.cx.checked_member(self.f.ty(whole), path);
        let ty = ty.ok_or_else(|| Error::new("the aggregate has no such member").at(keyword.start))?;
        let inst = match member {
            Some(member) => self.emit(Op::InsertValue(path), self.f.ty(whole), Flags::NONE, &[whole, member]),
            None => self.emit(Op::ExtractValue(path), ty, Flags::NONE, &[whole]),
        };
        Ok((inst, has_more))
    }

    fn shuffle(&mut self) -> Result<Parsed> {
        let operands = [self.typed_value()?, self.next_typed_value()?];
        self.expect(b',')?;
        let (start, mask, source) = (self.start(), self.typed_constant()?, self.f.ty(operands[0]));
        let lanes = crate::upgrade::shuffle_lanes(self.cx, source, mask).map_err(|error| error.at(start))?;
        self.finish(Op::Shuffle(self.cx.index_list(&lanes)), source.with_lanes(mask.ty.lanes()), Flags::NONE, &operands)
    }

    fn alloca(&mut self) -> Result<Parsed> {
        if matches!(self.word(), "inalloca" | "swifterror") {
            return Err(Error::unsupported(self.word()).at(self.start()));
        }
        let (held, mut has_more) = (self.value_type()?, self.eat(b','));
        let (mut count, mut align, mut space) = (None, None, None);
        while has_more && self.kind() != Kind::Metadata {
            match self.word() {
                "addrspace" if space.is_none() => space = self.address_space()?,
                "align" if align.is_none() => align = Some((self.next(), self.alignment()?).1),
                _ if count.is_none() && align.is_none() => count = Some(self.typed_value()?),
                _ => return Err(self.expected("metadata")),
            }
            has_more = self.eat(b',');
        }
        let cx = self.cx;
        let count = count.unwrap_or_else(|| self.constant_operand(cx.const_int(Type::I32, 1)));
        let op = Op::Alloca(held, align.unwrap_or_else(|| cx.align_of(held)));
        Ok((self.emit(op, Type::ptr(space.unwrap_or(0)), Flags::NONE, &[count]), has_more))
    }

    fn ordering(&mut self) -> Result<(SyncScope, Ordering)> {
        // A scope that only some target knows is at most as wide as the system's.
        let single = self.eat_word("syncscope") && *self.parenthesized(|parser| parser.string())? == *b"singlethread";
        let scope = if single { SyncScope::SingleThread } else { SyncScope::System };
        Ok((scope, self.expect_with("an atomic ordering", Ordering::from_keyword)?))
    }

    /// Reads `, align N` into `access` if it is there, and says whether a comma came after.
    #[inline]
    fn trailing_alignment(&mut self, access: &mut Access, default: impl FnOnce() -> Align) -> Result<bool> {
        if let Some((bytes, rest)) = self.lexer.rest().strip_prefix(b", align ").and_then(split_number)
            && bytes.is_power_of_two()
        {
            access.align = Align::of(bytes.into());
            self.lexer.resume(rest);
            return Ok(self.eat(b','));
        }
        let has_more = self.eat(b',');
        if has_more && self.eat_word("align") {
            access.align = self.alignment()?;
            return Ok(self.eat(b','));
        }
        access.align = default();
        Ok(has_more)
    }

    /// What follows the operands of a load or a store.
    #[inline]
    fn access(&mut self, [atomic, volatile]: [bool; 2], ty: Type) -> Result<(Access, bool)> {
        let (mut access, cx) = (Access { volatile, ..Access::plain(Align::ONE) }, self.cx);
        if atomic {
            (access.scope, access.ordering) = self.ordering()?;
        }
        self.trailing_alignment(&mut access, || cx.align_of(ty)).map(|has_more| (access, has_more))
    }

    fn load(&mut self) -> Result<Parsed> {
        let (modifiers, ty) = ([self.eat_word("atomic"), self.eat_word("volatile")], self.value_type()?);
        let address = self.next_typed_value()?;
        let (access, has_more) = self.access(modifiers, ty)?;
        Ok((self.emit(Op::Load(access), ty, Flags::NONE, &[address]), has_more))
    }

    fn store(&mut self) -> Result<Parsed> {
        let modifiers = [self.eat_word("atomic"), self.eat_word("volatile")];
        let operands = [self.typed_value()?, self.next_typed_value()?];
        let (access, has_more) = self.access(modifiers, self.f.ty(operands[0]))?;
        Ok((self.emit(Op::Store(access), Type::VOID, Flags::NONE, &operands), has_more))
    }

    fn atomic_update(&mut self) -> Result<Parsed> {
        let (volatile, update) = (self.eat_word("volatile"), self.expect_with("an operation", RmwOp::from_keyword)?);
        let operands = [self.typed_value()?, self.next_typed_value()?];
        let (ty, cx, (scope, ordering)) = (self.f.ty(operands[1]), self.cx, self.ordering()?);
        let mut access = Access { align: Align::ONE, ordering, scope, volatile };
        let has_more = self.trailing_alignment(&mut access, || Align::of(cx.store_size(ty)))?;
        Ok((self.emit(Op::AtomicRmw(update, access), ty, Flags::NONE, &operands), has_more))
    }

    fn compare_exchange(&mut self) -> Result<Parsed> {
        let (weak, volatile) = (self.eat_word("weak"), self.eat_word("volatile"));
        let operands = [self.typed_value()?, self.next_typed_value()?, self.next_typed_value()?];
        let (ty, cx, (scope, ordering)) = (self.f.ty(operands[1]), self.cx, self.ordering()?);
        let failure = self.expect_with("an atomic ordering", Ordering::from_keyword)?;
        let mut access = Access { align: Align::ONE, ordering, scope, volatile };
        let has_more = self.trailing_alignment(&mut access, || Align::of(cx.store_size(ty)))?;
        let result = cx.struct_type(&[ty, Type::I1]);
        Ok((self.emit(Op::CmpXchg { access, failure, weak }, result, Flags::NONE, &operands), has_more))
    }
}
