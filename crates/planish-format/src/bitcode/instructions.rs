//! Reads every instruction but calls. The verifier checks their types.

use super::body::BodyReader;
use super::operations::{self, alignment};
use super::stream::{Fields, damaged, item};
use super::types::pointer_type;
use crate::upgrade::shuffle_lanes;
use planish_ir::{Access, Block, Error, Flags, Op, Ordering, Place, Result, RmwOp, SyncScope, Type, Value};
use smallvec::{SmallVec, smallvec};

const BINARY: u64 = 2;
const CAST: u64 = 3;
const EXTRACT_ELEMENT: u64 = 6;
const INSERT_ELEMENT: u64 = 7;
const SHUFFLE: u64 = 8;
const RETURN: u64 = 10;
const BRANCH: u64 = 11;
const SWITCH: u64 = 12;
const INVOKE: u64 = 13;
const UNREACHABLE: u64 = 15;
const PHI: u64 = 16;
const ALLOCA: u64 = 19;
const LOAD: u64 = 20;
const VA_ARG: u64 = 23;
const EXTRACT_VALUE: u64 = 26;
const INSERT_VALUE: u64 = 27;
const COMPARISON: u64 = 28;
const SELECT: u64 = 29;
const INDIRECT_BRANCH: u64 = 31;
const CALL: u64 = 34;
const FENCE: u64 = 36;
const RESUME: u64 = 39;
const ATOMIC_LOAD: u64 = 41;
const GEP: u64 = 43;
const STORE: u64 = 44;
const ATOMIC_STORE: u64 = 45;
const COMPARE_EXCHANGE: u64 = 46;
const LANDING_PAD: u64 = 47;
const NEGATION: u64 = 56;
const FREEZE: u64 = 58;
const ATOMIC_UPDATE: u64 = 59;

const UNSUPPORTED: &[(u64, &str)] =
    &[(48, "cleanupret"), (49, "catchret"), (50, "catchpad"), (51, "cleanuppad"), (52, "catchswitch"), (57, "callbr")];

fn ordering(number: u64) -> Result<Ordering> {
    item(Ordering::ALL, number, "atomic ordering").copied()
}

/// A scope that only some target knows is at most as wide as the system's.
fn sync_scope(number: u64) -> SyncScope {
    if number == 0 { SyncScope::SingleThread } else { SyncScope::System }
}

#[inline]
fn access(align: u64, volatile: u64, order: u64, scope: u64) -> Result<Access> {
    let align = alignment(align)?.ok_or_else(|| damaged("an access has no alignment"))?;
    let scope = if order == 0 { SyncScope::System } else { sync_scope(scope) };
    Ok(Access { align, ordering: ordering(order)?, scope, volatile: volatile != 0 })
}

impl BodyReader<'_> {
    /// `flags` are the record's.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, flags: u64, operands: &[Value]) -> Value {
        let inst = self.f.insert(Place::End(self.block), op, ty, operands);
        self.f.set_flags(inst, if flags == 0 { Flags::NONE } else { operations::flags(op, flags) });
        inst
    }

    fn terminate(&mut self, op: Op, operands: &[Value], succs: &[Block]) -> Value {
        self.f.set_terminator(self.block, op, operands, succs)
    }

    /// `None` for a call that stands for a debug record.
    #[inline]
    pub fn instruction(&mut self, code: u64, mut fields: Fields) -> Result<Option<Value>> {
        let fields = &mut fields;
        let inst = match code {
            CALL | INVOKE => return self.call(fields, code == INVOKE),
            CAST => {
                let (value, ty) = (self.typed_value(fields)?, self.tables.value_type(fields.next()?)?);
                self.emit(operations::cast(fields.next()?)?, ty, fields.optional(), &[value])
            }
            BINARY => {
                let (ty, operands) = self.pair(fields)?;
                self.emit(operations::binary(fields.next()?, ty)?, ty, fields.optional(), &operands)
            }
            COMPARISON => {
                let (ty, operands) = self.pair(fields)?;
                self.emit(
                    operations::comparison(fields.next()?)?,
                    ty.with_scalar(Type::I1),
                    fields.optional(),
                    &operands,
                )
            }
            LOAD | ATOMIC_LOAD => {
                let (address, ty) = (self.typed_value(fields)?, self.tables.value_type(fields.next()?)?);
                let [align, volatile, order, scope] = fields.optionals();
                self.emit(Op::Load(access(align, volatile, order, scope)?), ty, 0, &[address])
            }
            STORE | ATOMIC_STORE => {
                let (address, value) = (self.typed_value(fields)?, self.typed_value(fields)?);
                let [align, volatile, order, scope] = fields.optionals();
                self.emit(Op::Store(access(align, volatile, order, scope)?), Type::VOID, 0, &[value, address])
            }
            BRANCH if fields.0.len() == 1 => self.terminate(Op::Br, &[], &[self.block_numbered(fields.next()?)?]),
            BRANCH => {
                let targets = [self.block_numbered(fields.next()?)?, self.block_numbered(fields.next()?)?];
                let condition = self.value(fields, Type::I1)?;
                self.terminate(Op::CondBr, &[condition], &targets)
            }
            GEP => self.element_pointer(fields)?,
            PHI => self.phi(fields)?,
            ALLOCA => self.alloca(fields)?,
            EXTRACT_VALUE | INSERT_VALUE => self.aggregate_access(fields, code == INSERT_VALUE)?,
            UNREACHABLE => self.terminate(Op::Unreachable, &[], &[]),
            _ => self.rare_instruction(code, fields)?,
        };
        Ok(Some(inst))
    }

    fn rare_instruction(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        Ok(match code {
            SELECT => {
                let ((ty, [if_true, if_false]), condition) = (self.pair(fields)?, self.typed_value(fields)?);
                self.emit(Op::Select, ty, fields.optional(), &[condition, if_true, if_false])
            }
            NEGATION | FREEZE => {
                let (value, op) = (self.typed_value(fields)?, if code == FREEZE { Op::Freeze } else { Op::FNeg });
                self.emit(op, self.f.ty(value), fields.optionals::<2>()[1], &[value])
            }
            RETURN if fields.is_empty() => self.terminate(Op::Ret, &[], &[]),
            RETURN | RESUME => {
                let value = self.typed_value(fields)?;
                self.terminate(if code == RETURN { Op::Ret } else { Op::Resume }, &[value], &[])
            }
            SWITCH | INDIRECT_BRANCH => self.multiway_branch(fields, code == SWITCH)?,
            EXTRACT_ELEMENT => {
                let operands = [self.typed_value(fields)?, self.typed_value(fields)?];
                self.emit(Op::ExtractElement, self.f.ty(operands[0]).scalar(), 0, &operands)
            }
            INSERT_ELEMENT => {
                let vector = self.typed_value(fields)?;
                let operands = [vector, self.value(fields, self.f.ty(vector).scalar())?, self.typed_value(fields)?];
                self.emit(Op::InsertElement, self.f.ty(vector), 0, &operands)
            }
            SHUFFLE => {
                let ((source, operands), mask) = (self.pair(fields)?, self.absolute(fields.next()?));
                let mask =
                    self.constant(mask).ok_or_else(|| damaged("a shuffle's mask is not constant"))?.constant()?;
                let lanes = shuffle_lanes(self.cx, source, mask)?;
                self.emit(Op::Shuffle(self.cx.index_list(&lanes)), source.with_lanes(mask.ty.lanes()), 0, &operands)
            }
            FENCE => self.emit(Op::Fence(ordering(fields.next()?)?, sync_scope(fields.next()?)), Type::VOID, 0, &[]),
            ATOMIC_UPDATE => {
                let operands = [self.typed_value(fields)?, self.typed_value(fields)?];
                let [update, volatile, order, scope, align] = fields.optionals();
                let unknown = || Error::unsupported(format_args!("an `atomicrmw` with bitcode number {update}"));
                let op = Op::AtomicRmw(
                    *RmwOp::ALL.get(update as usize).ok_or_else(unknown)?,
                    access(align, volatile, order, scope)?,
                );
                self.emit(op, self.f.ty(operands[1]), 0, &operands)
            }
            COMPARE_EXCHANGE => {
                let (address, (ty, [expected, new])) = (self.typed_value(fields)?, self.pair(fields)?);
                let [volatile, order, scope, failure, weak, align] = fields.optionals();
                let access = access(align, volatile, order, scope)?;
                let op = Op::CmpXchg { access, failure: ordering(failure)?, weak: weak != 0 };
                self.emit(op, self.cx.struct_type(&[ty, Type::I1]), 0, &[address, expected, new])
            }
            VA_ARG => {
                let list = self.tables.value_type(fields.next()?).and_then(|ty| self.value(fields, ty))?;
                self.emit(Op::VaArg, self.tables.value_type(fields.next()?)?, 0, &[list])
            }
            LANDING_PAD => {
                let (ty, cleanup) = (self.tables.value_type(fields.next()?)?, fields.next()? != 0);
                let count = fields.next()?;
                // A clause's type says whether it is a filter, so its kind is not needed.
                let clauses = (0..count).map(|_| fields.next().and_then(|_| self.typed_value(fields)));
                let clauses = clauses.collect::<Result<Vec<_>>>()?;
                self.emit(Op::LandingPad { cleanup }, ty, 0, &clauses)
            }
            _ => {
                return Err(match UNSUPPORTED.iter().find(|row| row.0 == code) {
                    Some((_, name)) => Error::unsupported(format_args!("`{name}`")),
                    None => Error::unsupported(format_args!("an instruction with bitcode number {code}")),
                });
            }
        })
    }

    /// Two values of one type.
    #[inline]
    fn pair(&mut self, fields: &mut Fields) -> Result<(Type, [Value; 2])> {
        let first = self.typed_value(fields)?;
        let ty = self.f.ty(first);
        Ok((ty, [first, self.value(fields, ty)?]))
    }

    fn multiway_branch(&mut self, fields: &mut Fields, is_switch: bool) -> Result<Value> {
        let ty = self.tables.value_type(fields.next()?)?;
        let (mut operands, mut targets) = (vec![self.value(fields, ty)?], Vec::new());
        while !fields.is_empty() {
            if is_switch && !targets.is_empty() {
                operands.push(self.defined_value(fields.next()?)?);
            }
            targets.push(self.block_numbered(fields.next()?)?);
        }
        Ok(self.terminate(if is_switch { Op::Switch } else { Op::IndirectBr }, &operands, &targets))
    }

    fn phi(&mut self, fields: &mut Fields) -> Result<Value> {
        let ty = self.tables.value_type(fields.next()?)?;
        let mut entries = fields.take(fields.0.len() as u64 & !1)?;
        let phi = self.emit(Op::Phi, ty, fields.optional(), &[]);
        while !entries.is_empty() {
            let value = self.numbered_value(self.absolute(entries.signed()? as u64), ty)?;
            self.f.add_incoming(phi, self.block_numbered(entries.next()?)?, value);
        }
        Ok(phi)
    }

    #[inline]
    fn element_pointer(&mut self, fields: &mut Fields) -> Result<Value> {
        let (flags, element) = (fields.next()?, self.tables.value_type(fields.next()?)?);
        let mut operands: SmallVec<[Value; 4]> = smallvec![self.typed_value(fields)?];
        while !fields.is_empty() {
            operands.push(self.typed_value(fields)?);
        }
        let lanes = operands.iter().map(|&operand| self.f.ty(operand).lanes()).max().unwrap_or(0);
        let ty = Type::ptr(self.f.ty(operands[0]).address_space().unwrap_or(0)).with_lanes(lanes);
        Ok(self.emit(Op::Gep(element), ty, flags, &operands))
    }

    fn aggregate_access(&mut self, fields: &mut Fields, inserts: bool) -> Result<Value> {
        let whole = self.typed_value(fields)?;
        let member = inserts.then(|| self.typed_value(fields)).transpose()?;
        let path: SmallVec<[u32; 4]> = fields.0.iter().map(|&index| index.min(u32::MAX.into()) as u32).collect();
        let path = self.cx.index_list(&path);
        let ty =
            self.cx.checked_member(self.f.ty(whole), path).ok_or_else(|| damaged("an aggregate has no such member"))?;
        Ok(match member {
            Some(member) => self.emit(Op::InsertValue(path), self.f.ty(whole), 0, &[whole, member]),
            None => self.emit(Op::ExtractValue(path), ty, 0, &[whole]),
        })
    }

    fn alloca(&mut self, fields: &mut Fields) -> Result<Value> {
        const IN_ALLOCA: u64 = 1 << 5;
        const SWIFT_ERROR: u64 = 1 << 7;
        let (held, count_type) = (self.tables.value_type(fields.next()?)?, self.tables.value_type(fields.next()?)?);
        let (count, flags) = (self.numbered_value(fields.next()?.min(u32::MAX.into()), count_type)?, fields.next()?);
        if flags & (IN_ALLOCA | SWIFT_ERROR) != 0 {
            return Err(Error::unsupported(if flags & IN_ALLOCA != 0 { "inalloca" } else { "swifterror" }));
        }
        // The alignment lies on both sides of three flags.
        let align = alignment(flags & 31 | (flags >> 8 & 7) << 5)?.unwrap_or_else(|| self.cx.align_of(held));
        let space = fields.0.first().copied().unwrap_or(self.cx.layout.alloca_space.into());
        Ok(self.emit(Op::Alloca(held, align), pointer_type(space)?, 0, &[count]))
    }
}
