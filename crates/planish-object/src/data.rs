//! Variables and their initializers.

use crate::sections::Contents;
use crate::writer::{DataRelocation, Location, Referent, Writer};
use planish_ir::{
    BinOp, CastOp, Compound, ConstKind, Constant, Error, Global, GlobalId, GlobalKind, Linkage, Op, Result, TypeKind,
    low_mask, sign_extend,
};

/// The most data, padding included, that an object holds. Zeroed variables take no room, and do not count.
pub const MAX_DATA_BYTES: u64 = 1 << 30;

/// `plus - minus + addend`, which is all that a linker can work out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sum {
    pub plus: Option<Referent>,
    pub minus: Option<Referent>,
    pub addend: i64,
}

impl Sum {
    fn number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.addend)
    }

    fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, addend: self.addend.wrapping_neg() }
    }

    fn add(self, other: Self) -> Option<Self> {
        let either = |a: Option<Referent>, b: Option<Referent>| (a.is_none() || b.is_none()).then(|| a.or(b));
        let (plus, minus) = (either(self.plus, other.plus)?, either(self.minus, other.minus)?);
        Some(Self { plus, minus, addend: self.addend.wrapping_add(other.addend) })
    }
}

/// A scalar that names a global or is an expression, and its offset in its variable.
type Fixup = (u64, Constant);

fn unsupported_expression(global: &Global) -> Error {
    Error::unsupported(format_args!("a constant expression in @{}", global.display_name()))
}

impl Writer<'_> {
    pub fn reserve_data(&mut self, bytes: u64, global: &Global) -> Result<()> {
        self.data_bytes += bytes;
        if self.data_bytes > MAX_DATA_BYTES {
            return Err(Error::new(format!("@{} takes the object past {MAX_DATA_BYTES} bytes", global.display_name())));
        }
        Ok(())
    }

    pub fn write_variables(&mut self) -> Result<()> {
        let mut fixups = Vec::new();
        for &id in self.cx.global_ids() {
            let global = self.cx.global(id);
            let GlobalKind::Variable { init: Some(init), constant, .. } = global.kind else { continue };
            match &*global.name {
                b"llvm.global_ctors" => self.write_constructors(init, Contents::Constructors)?,
                b"llvm.global_dtors" => self.write_constructors(init, Contents::Destructors)?,
                name if name.starts_with(b"llvm.") || global.linkage == Linkage::AvailableExternally => {}
                _ => self.write_variable(id, init, constant, &mut fixups)?,
            }
        }
        // A difference of addresses may need any variable's place.
        fixups.into_iter().try_for_each(|(id, at, constant)| {
            self.fix_up(at, constant).unwrap_or_else(|| Err(unsupported_expression(self.cx.global(id))))
        })
    }

    fn write_variable(
        &mut self,
        id: GlobalId,
        init: Constant,
        constant: bool,
        all_fixups: &mut Vec<(GlobalId, Location, Constant)>,
    ) -> Result<()> {
        let (cx, global) = (self.cx, self.cx.global(id));
        // Distinct variables have distinct addresses, even empty ones.
        let size = cx.size_of(global.ty).max(global.section.is_none().into());
        // Vector loops over a large array lose time to accesses that cross a cache line.
        const CACHE_LINE: u64 = 64;
        let gains = size >= 4 * CACHE_LINE && global.section.is_none() && global.tls.is_none();
        let align =
            global.align.unwrap_or_else(|| cx.align_of(global.ty)).bytes().max(if gains { CACHE_LINE } else { 1 });
        if global.linkage == Linkage::Common && global.tls.is_none() {
            self.define_common(id, size, align);
            return Ok(());
        }
        const MAX_CONSTANT_ZEROS: u64 = 1 << 16;
        let zeroed = (init.is_zero() || init.is_undef_or_poison()) && (!constant || size > MAX_CONSTANT_ZEROS);
        let mut names_global = false;
        cx.visit_globals(init, &mut |_| names_global = true);
        let contents = match (global.tls.is_some(), zeroed) {
            (true, true) => Contents::ThreadLocalZeroed,
            (true, false) => Contents::ThreadLocal,
            (false, true) => Contents::Zeroed,
            _ if !constant => Contents::Writable,
            _ if names_global => Contents::Relocated,
            _ => Contents::ReadOnly,
        };
        let count = self.sections.len();
        let (section, contents) = self.own_section(global, contents);
        let at = if contents.takes_no_room() {
            self.reserve_data(align, global)?;
            Location { section, offset: self.object.append_section_bss(section, size, align) }
        } else if let Some(Compound::Bytes(bytes)) = cx.as_compound(init) {
            self.reserve_data(size + align, global)?;
            // The first in a section is borrowed, which spares copies of a large one.
            if self.sections.len() != count {
                self.object.section_mut(section).set_data(&**bytes, align);
                Location { section, offset: 0 }
            } else {
                self.append(section, bytes, align)
            }
        } else {
            self.reserve_data(size + align, global)?;
            let (mut bytes, mut fixups) = (vec![0; size as usize], Vec::new());
            self.lay_out(init, 0, &mut bytes, &mut fixups).ok_or_else(|| unsupported_expression(global))?;
            let at = self.append(section, &bytes, align);
            all_fixups.extend(fixups.into_iter().map(|(offset, constant)| (id, at.plus(offset), constant)));
            at
        };
        self.define(id, at, size);
        Ok(())
    }

    fn write_constructors(&mut self, list: Constant, contents: Contents) -> Result<()> {
        let cx = self.cx;
        let count = if matches!(list.kind, ConstKind::Compound(_)) { cx.member_count(list.ty) } else { 0 };
        for entry in (0..count).filter_map(|index| cx.const_member(list, index)) {
            let field = |index| cx.const_member(entry, index).map(|field| field.kind);
            let (Some(ConstKind::Int(priority)), Some(ConstKind::Global(function))) = (field(0), field(1)) else {
                continue;
            };
            let owner = if let Some(ConstKind::Global(owner)) = field(2) { Some(cx.global(owner)) } else { None };
            let section = self.priority_section(contents, priority, owner);
            let at = self.append(section, &[0; 8], 8);
            self.relocate_data(at, DataRelocation::Absolute64, Referent::Global(function), 0)?;
        }
        Ok(())
    }

    /// Writes into zeroed `bytes` what needs no linker. `None` for what no linker could work out either.
    fn lay_out(&self, constant: Constant, offset: u64, bytes: &mut [u8], fixups: &mut Vec<Fixup>) -> Option<()> {
        let (cx, ty) = (self.cx, constant.ty);
        let mut put = |data: &[u8]| {
            let length = data.len().min(cx.store_size(ty) as usize);
            bytes[offset as usize..][..length].copy_from_slice(&data[..length]);
        };
        match (constant.kind, cx.as_compound(constant)) {
            _ if constant.is_zero() || constant.is_undef_or_poison() => {}
            // Lanes lie side by side without padding, even within a byte.
            _ if ty.is_vector() => {
                let lane_bits = u64::from(cx.bits_of(ty.scalar()));
                for index in 0..ty.lanes().into() {
                    let (lane, first) = (cx.const_member(constant, index)?, offset * 8 + index * lane_bits);
                    if lane_bits % 8 == 0 {
                        self.lay_out(lane, first / 8, bytes, fixups)?;
                        continue;
                    }
                    let (mut alone, mut unresolved) = (vec![0; lane_bits.div_ceil(8) as usize], Vec::new());
                    self.lay_out(lane, 0, &mut alone, &mut unresolved).filter(|()| unresolved.is_empty())?;
                    for (from, to) in (0..lane_bits as usize).zip(first as usize..) {
                        bytes[to / 8] |= (alone[from / 8] >> (from % 8) & 1) << (to % 8);
                    }
                }
            }
            (ConstKind::Int(bits) | ConstKind::Float(bits), _) => put(&bits.to_le_bytes()),
            (_, Some(Compound::Wide(words))) => {
                put(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
            }
            (_, Some(Compound::Bytes(data))) => put(data),
            (_, Some(Compound::Aggregate(members))) => {
                for (index, &member) in (0..).zip(members) {
                    self.lay_out(member, offset + cx.member(ty, index).1, bytes, fixups)?;
                }
            }
            _ => match self.evaluate(constant)?.number() {
                Some(value) => put(&(value as u64 & low_mask(cx.bits_of(ty))).to_le_bytes()),
                None => fixups.push((offset, constant)),
            },
        }
        Some(())
    }

    /// `None` if no relocation can say what the constant is.
    fn fix_up(&mut self, at: Location, constant: Constant) -> Option<Result<()>> {
        let (sum, bits) = (self.evaluate(constant)?, self.cx.bits_of(constant.ty));
        let plus = sum.plus?;
        let Some(minus) = sum.minus else {
            let kind = if bits == 64 { DataRelocation::Absolute64 } else { DataRelocation::Absolute32 };
            return matches!(bits, 32 | 64).then(|| self.relocate_data(at, kind, plus, sum.addend));
        };
        let from = self.location_of(minus)?;
        if let Some(to) = self.location_of(plus).filter(|to| to.section == from.section) {
            let distance = to.offset.wrapping_sub(from.offset).wrapping_add(sum.addend as u64) & low_mask(bits);
            let (data, length) = (self.object.section_mut(at.section).data_mut(), bits.div_ceil(8) as usize);
            data[at.offset as usize..][..length].copy_from_slice(&distance.to_le_bytes()[..length]);
            return Some(Ok(()));
        }
        let kind = if bits == 64 { DataRelocation::Relative64 } else { DataRelocation::Relative32 };
        let addend = sum.addend.wrapping_add(at.offset.wrapping_sub(from.offset) as i64);
        (from.section == at.section && matches!(bits, 32 | 64)).then(|| self.relocate_data(at, kind, plus, addend))
    }

    /// The value of an integer or pointer of at most 64 bits. A number is sign-extended.
    pub fn evaluate(&self, constant: Constant) -> Option<Sum> {
        let (cx, bits) = (self.cx, self.cx.bits_of(constant.ty));
        let number = |value: u64| Some(Sum { addend: sign_extend(value, bits), ..Sum::default() });
        let address = |referent| Some(Sum { plus: Some(referent), ..Sum::default() });
        let expr = match (constant.kind, cx.as_compound(constant)) {
            _ if constant.ty.is_vector() || !(1..=64).contains(&bits) => return None,
            (ConstKind::Int(value) | ConstKind::Float(value), _) => return number(value),
            (ConstKind::Global(id), _) => return address(Referent::Global(id)),
            (_, Some(&Compound::BlockAddress(id, block))) => {
                return address(Referent::Local(self.block_location(id, block).ok()?));
            }
            (_, Some(Compound::Expr(expr))) => expr,
            _ => return number(0),
        };
        let (first, source_bits) = (self.evaluate(expr.operands[0])?, cx.bits_of(expr.operands[0].ty));
        let second = || self.evaluate(expr.operands[1]);
        let sum = match expr.op {
            Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::BitCast | CastOp::AddrSpaceCast)
                if bits <= source_bits =>
            {
                first
            }
            Op::Cast(CastOp::ZExt | CastOp::IntToPtr) => return number(first.number()? as u64 & low_mask(source_bits)),
            Op::Cast(CastOp::SExt) => return number(first.number()? as u64),
            Op::Binary(BinOp::Add) => first.add(second()?)?,
            Op::Binary(BinOp::Sub) => first.add(second()?.negated())?,
            Op::Binary(BinOp::Mul) => return number(first.number()?.wrapping_mul(second()?.number()?) as u64),
            Op::Binary(BinOp::Xor) => return number((first.number()? ^ second()?.number()?) as u64),
            Op::Gep(element) => {
                let (mut ty, mut offset) = (cx.array_type(element, 0), 0u64);
                for &index in &expr.operands[1..] {
                    let index = self.evaluate(index)?.number()? as u64;
                    let within;
                    (ty, within) =
                        cx.member(ty, if ty.kind() == TypeKind::Struct { index & low_mask(32) } else { index });
                    offset = offset.wrapping_add(within);
                }
                first.add(number(offset)?)?
            }
            _ => return None,
        };
        sum.number().map_or(Some(sum), |value| number(value as u64))
    }
}
