//! Reads attributes. Those that planish only carries along get the text that LLVM prints for them.

use super::Tables;
use super::stream::{Fields, Unopened, damaged, optional_item};
use crate::{limits, upgrade};
use planish_ir::{
    Align, Attr, AttrList, AttrListId, AttrSet, AttrSetId, CallConv, Context, Error, MemoryEffects, MemoryKind, ModRef,
    Result,
};
use rustc_hash::FxHashMap;

/// The keyword of each attribute, by its number.
const KEYWORDS: &str = "? align alwaysinline byval inlinehint inreg minsize naked nest noalias \
    nobuiltin nocapture noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize \
    readnone readonly returned returns_twice signext alignstack ssp sspreq sspstrong sret \
    sanitize_address sanitize_thread sanitize_memory uwtable zeroext builtin cold optnone inalloca nonnull \
    jumptable dereferenceable dereferenceable_or_null convergent safestack argmemonly swiftself swifterror norecurse \
    inaccessiblememonly \
    inaccessiblemem_or_argmemonly allocsize writeonly speculatable strictfp sanitize_hwaddress nocf_check \
    optforfuzzing shadowcallstack speculative_load_hardening \
    immarg willreturn nofree nosync sanitize_memtag preallocated nomerge null_pointer_is_valid noundef byref \
    mustprogress nocallback hot noprofile vscale_range swiftasync nosanitize_coverage elementtype \
    disable_sanitizer_instrumentation nosanitize_bounds \
    allocalign allocptr allockind presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable \
    coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable \
    sanitize_realtime sanitize_realtime_blocking coro_elide_safe noext \
    nodivergencesource sanitize_type captures dead_on_return sanitize_alloc_token nocreateundeforpoison";

/// The slot of a function's own attributes. The result's is 0, and the parameters' follow that.
const FUNCTION_SLOT: u64 = u32::MAX as u64;

/// The slot and the attributes of each group, by its number.
#[derive(Default)]
pub(super) struct Groups(FxHashMap<u64, (u64, AttrSetId)>);

impl Groups {
    pub fn read(&mut self, cx: &Context, tables: &Tables, block: Unopened) -> Result<()> {
        let keywords: Vec<&str> = KEYWORDS.split(' ').collect();
        block.each_record(&tables.info, |record| {
            let (mut fields, mut set) = (record.fields(), AttrSet::default());
            let (number, slot) = (fields.next()?, fields.next()?);
            while !fields.is_empty() {
                add_attribute(tables, &keywords, &mut set, slot, &mut fields)?;
            }
            self.0.insert(number, (slot, cx.intern_attr_set(set)));
            Ok(())
        })
    }

    pub fn list(&self, cx: &Context, groups: Fields) -> Result<AttrListId> {
        const MAX_PARAMS: u64 = 1 << 16;
        let mut list = AttrList::default();
        for group in groups.0 {
            match *self.0.get(group).ok_or_else(|| damaged("a group of attributes is undefined"))? {
                (FUNCTION_SLOT, set) => list.function = set,
                (0, set) => list.result = set,
                (slot @ ..=MAX_PARAMS, set) => {
                    list.params.resize(list.params.len().max(slot as usize), AttrSetId::EMPTY);
                    list.params[slot as usize - 1] = set;
                }
                _ => return Err(Error::unsupported(format_args!("an attribute past parameter {MAX_PARAMS}"))),
            }
        }
        Ok(cx.intern_attr_list(list))
    }
}

impl Tables {
    /// The list that a record names, with a calling convention.
    pub fn attributes(&self, cx: &Context, number: u64, conv: u64) -> Result<AttrListId> {
        let list = optional_item(&self.attribute_lists, number, "list of attributes")?.copied().unwrap_or_default();
        let conv = CallConv(conv as u16 & 0x3ff);
        Ok(if conv == CallConv::C {
            list
        } else {
            cx.intern_attr_list(AttrList { conv, ..cx.attr_list(list).clone() })
        })
    }
}

fn terminated_text(fields: &mut Fields) -> Result<String> {
    let text = fields.take(fields.0.iter().take_while(|&&byte| byte != 0).count() as u64)?.text();
    fields.next().and(text)
}

fn add_attribute(tables: &Tables, keywords: &[&str], set: &mut AttrSet, slot: u64, fields: &mut Fields) -> Result<()> {
    const PLAIN: u64 = 0;
    const WITH_NUMBER: u64 = 1;
    const KEY: u64 = 3;
    const KEY_AND_VALUE: u64 = 4;
    const WITH_TYPE: u64 = 6;
    const WITH_RANGE: u64 = 7;
    const WITH_RANGES: u64 = 8;
    let form = fields.next()?;
    if matches!(form, KEY | KEY_AND_VALUE) {
        let key = terminated_text(fields)?;
        set.set_string(&key, &if form == KEY { String::new() } else { terminated_text(fields)? });
        return Ok(());
    }
    let number = fields.next()?;
    let keyword = keywords.get(number as usize).filter(|_| number != 0);
    let keyword =
        *keyword.ok_or_else(|| Error::unsupported(format_args!("an attribute with bitcode number {number}")))?;
    use Attr::*;
    match (form, keyword, Attr::from_keyword(keyword), upgrade::legacy_memory(keyword)) {
        (PLAIN, .., Some(effects)) if slot == FUNCTION_SLOT => set.memory = set.memory & effects,
        (WITH_TYPE, _, Some(attr @ (ByVal | ByRef | StructRet | ElementType)), _) => {
            set.pointee = Some(tables.any_type(fields.next()?)?);
            set.add(attr);
        }
        (_, _, Some(ByVal | ByRef | StructRet | ElementType), _) => {
            return Err(damaged(format_args!("`{keyword}` has no type")));
        }
        (PLAIN, _, Some(attr), _) => set.add(attr),
        (WITH_NUMBER, "align", ..) => set.align = Some(alignment(fields.next()?)?),
        (WITH_NUMBER, "dereferenceable", ..) => set.dereferenceable = fields.next()?,
        (WITH_NUMBER, "dereferenceable_or_null", ..) => set.dereferenceable_or_null = fields.next()?,
        (WITH_NUMBER, "memory", ..) => set.memory = memory_effects(fields.next()?),
        (WITH_NUMBER, _, Some(attr), _) => add_with_number(set, attr, fields.next()?)?,
        (WITH_RANGE, "range", ..) => {
            let ty = limits::int_type(fields.next()?)?;
            let mask = u128::MAX >> 128u32.saturating_sub(ty.scalar_bits());
            let [low, high] = fields.range(ty.scalar_bits().into())?;
            // It is only a promise, so one about a wider integer can go.
            set.range = (ty.scalar_bits() <= 128).then_some((ty, low & mask, high & mask));
        }
        (WITH_RANGES, _, Some(Initializes), _) => {
            let (count, width) = (fields.next()?, fields.next()?);
            let spell = |_| fields.range(width).map(|[low, high]| format!("({}, {})", low as i64, high as i64));
            set.add_with_argument(Initializes, &(0..count).map(spell).collect::<Result<Vec<_>>>()?.join(", "));
        }
        _ => return Err(Error::unsupported(format_args!("the attribute `{keyword}`"))),
    }
    Ok(())
}

fn alignment(bytes: u64) -> Result<Align> {
    let is_valid = bytes.is_power_of_two() && bytes <= Align::MAX.bytes();
    is_valid.then(|| Align::of(bytes)).ok_or_else(|| damaged("an alignment is not a power of two"))
}

/// The names of the masks that `bits` covers. Earlier ones take their bits from later ones.
pub(super) fn names_of_bits<'n>(mut bits: u64, names: &[(u64, &'n str)]) -> Vec<&'n str> {
    let takes = |row: &&(u64, &str)| bits & row.0 == row.0 && (bits &= !row.0, true).1;
    names.iter().filter(takes).map(|row| row.1).collect()
}

fn add_with_number(set: &mut AttrSet, attr: Attr, number: u64) -> Result<()> {
    const ALLOCATION_KINDS: &[(u64, &str)] =
        &[(1, "alloc"), (2, "realloc"), (4, "free"), (8, "uninitialized"), (16, "zeroed"), (32, "aligned")];
    #[rustfmt::skip]
    const FLOAT_CLASSES: &[(u64, &str)] = &[
        (1023, "all"), (3, "nan"), (1, "snan"), (2, "qnan"), (516, "inf"), (4, "ninf"), (512, "pinf"), (96, "zero"),
        (32, "nzero"), (64, "pzero"), (144, "sub"), (16, "nsub"), (128, "psub"), (264, "norm"), (8, "nnorm"),
        (256, "pnorm"),
    ];
    let (high, low) = (number >> 32, number as u32);
    let text = match (attr, number) {
        (Attr::Captures, 0) | (Attr::UwTable, 2) | (Attr::DeadOnReturn, _) => {
            set.add(if attr == Attr::Captures { Attr::NoCapture } else { attr });
            return Ok(());
        }
        (Attr::UwTable, _) => "sync".into(),
        (Attr::Captures, _) => captures(number >> 4, number & 15),
        (Attr::AlignStack, _) => alignment(number)?.bytes().to_string(),
        (Attr::AllocKind, _) => format!("\"{}\"", names_of_bits(number, ALLOCATION_KINDS).join(",")),
        (Attr::AllocSize, _) if low == u32::MAX => high.to_string(),
        (Attr::AllocSize | Attr::VscaleRange, _) => format!("{high},{low}"),
        (Attr::NoFpClass, _) => names_of_bits(number, FLOAT_CLASSES).join(" "),
        _ => return Err(damaged(format_args!("`{}` has a number", attr.keyword()))),
    };
    set.add_with_argument(attr, &text);
    Ok(())
}

/// What of a pointer is captured through the result, and what in other ways.
fn captures(otherwise: u64, by_result: u64) -> String {
    const PARTS: &[(u64, &str)] = &[(3, "address"), (1, "address_is_null"), (12, "provenance"), (4, "read_provenance")];
    let spell = |bits| if bits == 0 { "none".into() } else { names_of_bits(bits, PARTS).join(", ") };
    match otherwise {
        _ if otherwise == by_result => spell(otherwise),
        0 => format!("ret: {}", spell(by_result)),
        _ => format!("{}, ret: {}", spell(otherwise), spell(by_result)),
    }
}

/// Two bits for each kind of memory. The top byte is 0 where `errno` is not yet a kind of its own.
fn memory_effects(number: u64) -> MemoryEffects {
    let access = |index: u64| {
        [ModRef::NONE, ModRef::READ, ModRef::WRITE, ModRef::READ_WRITE][(number >> (2 * index) & 3) as usize]
    };
    let has_errno = number >> 56 != 0;
    let other = access(if has_errno { 3 } else { 2 });
    let of_target = [access(4), access(5)].into_iter().filter(|&own| own != other);
    MemoryEffects::everywhere(other)
        .with(MemoryKind::Argument, access(0))
        .with(MemoryKind::Inaccessible, of_target.fold(access(1), |all, own| all | own))
        .with(MemoryKind::Errno, access(2))
}
