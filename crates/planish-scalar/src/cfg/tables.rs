//! A switch that only picks constants becomes arithmetic, or a load from a table.

use super::Cleaner;
use super::switches::is_only_unreachable;
use planish_ir::{
    AttrSlot, BinOp, Block, Builder, ConstKind, Constant, Context, Flags, Function, Global, IntPred, Op, Type, Value,
    low_mask,
};
use smallvec::SmallVec;

const MIN_CASES: usize = 3;
const MIN_DENSITY_PERCENT: u64 = 40;

/// The block whose phis an edge of the switch feeds, and the block that it arrives from.
fn arrival(f: &Function, block: Block, succ: Block) -> (Block, Block) {
    if f.first_inst(succ).is_some_and(|first| f.op(first) == Op::Br) { (f.succs(succ)[0], succ) } else { (succ, block) }
}

fn fits_in_table(cx: &Context, constant: Constant) -> bool {
    let base =
        if constant.ty == Type::PTR { planish_rewrite::values::constant_address(cx, constant).0 } else { constant };
    let is_scalar = constant.ty == Type::PTR
        || (!constant.ty.is_vector() && matches!(constant.ty.scalar_bits(), 1 | 8 | 16 | 32 | 64));
    is_scalar
        && match base.kind {
            ConstKind::Global(id) => cx.global(id).tls.is_none(),
            kind => !matches!(kind, ConstKind::Compound(_)),
        }
}

impl Cleaner<'_> {
    pub(super) fn switch_to_table(&mut self, block: Block) -> bool {
        self.try_table(block).is_some()
    }

    fn try_table(&mut self, block: Block) -> Option<()> {
        const MAX_CASES: usize = 1024;
        let (f, cx, switch, succs) = (&*self.f, self.cx, self.f.terminator(block), self.f.succs(block));
        let (tested, default, join) = (f.operand(switch, 0), succs[0], arrival(f, block, succs[1]).0);
        if !(MIN_CASES + 1..MAX_CASES).contains(&succs.len())
            || !f.has_phis(join)
            || succs[1..].iter().any(|&succ| arrival(f, block, succ).0 != join)
        {
            return None;
        }
        let phis: SmallVec<[Value; 4]> = f.phis(join).collect();
        let inputs = |succ: Block| -> Option<SmallVec<[Value; 4]>> {
            let (target, from) = arrival(f, block, succ);
            phis.iter().map(|&phi| f.incoming_from(phi, from).filter(|_| target == join)).collect()
        };
        let cases: Vec<_> = (1..succs.len())
            .map(|index| Some((f.as_signed(f.operand(switch, index))?, inputs(succs[index])?)))
            .collect::<Option<_>>()?;
        let (first, last) = (cases.iter().map(|case| case.0).min()?, cases.iter().map(|case| case.0).max()?);
        let size = last.abs_diff(first).checked_add(1)?;
        let is_packed =
            phis.iter().all(|&phi| f.ty(phi).is_int() && size.saturating_mul(f.ty(phi).scalar_bits().into()) <= 64);
        let is_dense = size <= cases.len() as u64 * 100 / MIN_DENSITY_PERCENT;
        if !(is_packed || is_dense) || f.own_attrs(cx, AttrSlot::Function).string("no-jump-tables") == Some("true") {
            return None;
        }
        let needs_check = !is_only_unreachable(f, default) && size <= low_mask(f.ty(tested).scalar_bits());
        let filler = if size == cases.len() as u64 || is_only_unreachable(f, default) {
            cases[0].1.clone()
        } else {
            inputs(default)?
        };
        let mut columns = vec![Vec::new(); phis.len()];
        for (index, column) in columns.iter_mut().enumerate() {
            column.resize(size as usize, filler[index]);
            cases.iter().for_each(|case| column[case.0.abs_diff(first) as usize] = case.1[index]);
            let is_uniform = column.iter().all(|&entry| entry == column[0]);
            (is_uniform
                || column.iter().all(|&entry| f.as_constant(entry).is_some_and(|entry| fits_in_table(cx, entry))))
            .then_some(())?;
        }

        let lookup = self.f.add_block_after(block);
        let mut b = Builder::before(self.f, cx, switch);
        let position = if first == 0 { tested } else { b.binary_imm(BinOp::Add, tested, first.wrapping_neg()) };
        let in_range = needs_check.then(|| b.icmp_imm(IntPred::Ult, position, size as i64));
        b.place = planish_ir::Place::End(lookup);
        for (index, (&phi, column)) in phis.iter().zip(&columns).enumerate() {
            let value = look_up(&mut b, position, column, index);
            b.f.add_incoming(phi, lookup, value);
        }
        b.jump(join);
        match in_range {
            Some(in_range) => self.f.set_terminator(block, Op::CondBr, &[in_range], &[lookup, default]),
            None => self.f.set_jump(block, lookup),
        };
        self.revisit(lookup);
        self.lost_edge = true;
        Some(())
    }
}

fn look_up(b: &mut Builder, position: Value, entries: &[Value], column: usize) -> Value {
    let (cx, ty) = (b.cx, b.f.ty(entries[0]));
    if entries.iter().all(|&entry| entry == entries[0]) {
        return entries[0];
    }
    let bits = ty.scalar_bits();
    if let Some(numbers) = entries.iter().map(|&entry| b.f.as_unsigned(entry)).collect::<Option<Vec<u64>>>() {
        let step = numbers[1].wrapping_sub(numbers[0]);
        if numbers.windows(2).all(|pair| pair[0].wrapping_add(step) & low_mask(bits) == pair[1]) {
            let position = b.resize(position, ty, false);
            let scaled = b.binary_imm(BinOp::Mul, position, step as i64);
            return b.binary_imm(BinOp::Add, scaled, numbers[0] as i64);
        }
        if numbers.len() * bits as usize <= 64 {
            let packed =
                b.int(Type::I64, numbers.iter().rev().fold(0, |packed, &number| packed << bits | number) as i64);
            let position = b.resize(position, Type::I64, false);
            let shift = b.binary_imm(BinOp::Mul, position, bits.into());
            let shifted = b.binary(BinOp::LShr, packed, shift);
            return b.resize(shifted, ty, false);
        }
    }
    let members = entries.iter().filter_map(|&entry| b.f.as_constant(entry)).collect();
    let contents = cx.const_aggregate(cx.array_type(ty, entries.len() as u64), members);
    // No two tables of one function are made at the same version.
    let name = format!("switch.table.{}.{}.{column}", cx.global(b.f.id()).display_name(), b.f.cfg_version());
    let make = || Global {
        align: Some(cx.align_of(ty)),
        address_space: cx.layout.global_space,
        ..Global::private_constant(&name, contents)
    };
    let (table, position) = (b.f.global(cx, cx.declare(&name, make)), b.resize(position, cx.layout.size_type(), false));
    let address = b.gep(ty, Flags::INBOUNDS, table, &[position]);
    b.load(ty, address, cx.align_of(ty))
}
