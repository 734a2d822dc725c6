//! How each load and store of a loop moves through memory.

use super::Outcome;
use super::pauses::Pause;
use planish_analysis::control::{Evolution, Recurrence};
use planish_analysis::facts::is_safe_to_speculate;
use planish_ir::{Context, Function, Op, Type, Value};

const MAX_ACCESSES: usize = 96;
const MAX_STRIDE: i64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    Forward,
    Backward,
    /// One address in all iterations.
    Uniform,
    /// Field `field` of records of `stride` elements, of which the loop uses the first `used`.
    Interleaved {
        stride: u32,
        field: u32,
        used: u32,
    },
    /// Any other fixed step: one lane at a time.
    Strided,
    /// Computed addresses: one lane at a time.
    Gather,
}

pub struct Access {
    pub inst: Value,
    pub is_store: bool,
    pub ty: Type,
    pub size: i64,
    /// Without its constant, which is `offset`. Accesses with equal addresses are a group.
    pub address: Option<Recurrence>,
    pub offset: i64,
    /// The index of the group's first access.
    pub group: usize,
    pub pattern: Pattern,
    /// Whether it must not touch the lanes whose iterations skip it.
    pub is_masked: bool,
    /// Set for a forward load that may stay on its first element. It is alone in its group.
    pub pause: Option<Pause>,
    is_big_endian: bool,
}

impl Access {
    /// For records that fit a lane, the integer type of one. Shifts then stand in for shuffles.
    pub fn record_type(&self) -> Option<Type> {
        let Pattern::Interleaved { stride, .. } = self.pattern else { return None };
        let bits = 8 * self.size as u32 * stride;
        (self.ty.is_int() && matches!(bits, 16 | 32) && !self.is_big_endian).then(|| Type::int(bits))
    }

    /// Whether a load of whole records reads past the last field that the loop uses.
    pub fn reads_gap(&self) -> bool {
        self.record_type().is_some()
            && matches!(self.pattern, Pattern::Interleaved { stride, used, .. } if used < stride)
    }

    pub fn step(&self) -> Option<i64> {
        self.address.as_ref()?.step.as_constant()
    }
}

/// In the order of the loop's blocks.
pub fn collect(f: &Function, cx: &Context, evolution: &mut Evolution) -> Outcome<Vec<Access>> {
    let (current, mut accesses) = (evolution.current, Vec::<Access>::new());
    for (inst, pointer) in current.insts(f).filter_map(|inst| Some((inst, f.address(inst)?))) {
        let is_store = matches!(f.op(inst), Op::Store(_));
        let ty = f.ty(if is_store { f.operand(inst, 0) } else { inst });
        if accesses.len() == MAX_ACCESSES || ty == Type::I1 || ty.is_aggregate() {
            return Err("it has too many accesses, or one of a type that vectors cannot hold");
        }
        let (size, mut address) = (cx.store_size(ty) as i64, evolution.of_assuming(f, pointer));
        let offset = address.as_ref().map_or(0, |address| i64::from(address.start.constant as i32));
        address.iter_mut().for_each(|address| address.start = address.start.clone().offset(-offset));
        let pattern = match address.as_ref().map(|address| address.step.as_constant()) {
            None => Pattern::Gather,
            Some(Some(0)) => Pattern::Uniform,
            Some(Some(step)) if step == size => Pattern::Forward,
            Some(Some(step)) if step == -size => Pattern::Backward,
            Some(_) => Pattern::Strided,
        };
        let group =
            accesses.iter().position(|other| address.is_some() && other.address == address).unwrap_or(accesses.len());
        let is_masked = !current.runs_each_iteration(f.block(inst)) && (is_store || !is_safe_to_speculate(f, cx, inst));
        accesses.push(Access {
            inst,
            is_store,
            ty,
            size,
            address,
            offset,
            group,
            pattern,
            is_masked,
            pause: None,
            is_big_endian: cx.layout.big_endian,
        });
    }
    for index in 0..accesses.len() {
        let own = &accesses[index];
        // A load cannot trap where the same iteration touches those bytes anyway.
        let covers = |other: &Access| {
            (other.group, other.offset, other.size) == (own.group, own.offset, own.size) && !other.is_masked
        };
        accesses[index].is_masked &= own.is_store || !accesses.iter().any(covers);
    }
    for index in 0..accesses.len() {
        accesses[index].pattern = interleaved(&accesses, index).unwrap_or(accesses[index].pattern);
        match accesses[index] {
            Access { pattern: Pattern::Forward | Pattern::Backward, .. } => {}
            Access { is_masked: true, .. } => return Err("a conditional access in it is not to consecutive places"),
            Access { is_store: true, pattern: Pattern::Uniform | Pattern::Gather, .. } => {
                return Err("a store in it does not advance by a fixed step");
            }
            _ => {}
        }
    }
    Ok(accesses)
}

/// Loads may leave fields out. Stores must fill the record once, and they all wait for the last of them.
fn interleaved(accesses: &[Access], index: usize) -> Option<Pattern> {
    let own = &accesses[index];
    let step = own.step().filter(|step| step % own.size == 0 && (2..=MAX_STRIDE).contains(&(step / own.size)))?;
    let members =
        || accesses.iter().enumerate().filter(|entry| entry.1.group == own.group && entry.1.is_store == own.is_store);
    let (lowest, highest) =
        (members().map(|entry| entry.1.offset).min()?, members().map(|entry| entry.1.offset).max()?);
    let fits = |member: &Access| member.ty == own.ty && !member.is_masked && (member.offset - lowest) % own.size == 0;
    if highest - lowest >= step || !members().all(|entry| fits(entry.1)) {
        return None;
    }
    if own.is_store {
        let fields = members().fold(0u32, |fields, entry| fields | 1 << ((entry.1.offset - lowest) / own.size));
        let between = &accesses[members().next()?.0..members().next_back()?.0];
        let is_overtaken = |(at, load): (usize, &Access)| {
            let is_same_field =
                |store: &Access| store.is_store && store.group == own.group && (store.offset - load.offset) % step == 0;
            load.group == own.group && !load.is_store && (!fits(load) || between[..at].iter().any(is_same_field))
        };
        if i64::from(fields.count_ones()) * own.size != step
            || members().count() as u32 != fields.count_ones()
            || between.iter().enumerate().any(is_overtaken)
        {
            return None;
        }
    }
    let in_elements = |bytes: i64| (bytes / own.size) as u32;
    Some(Pattern::Interleaved {
        stride: in_elements(step),
        field: in_elements(own.offset - lowest),
        used: in_elements(highest - lowest) + 1,
    })
}
