//! Reads variables, aliases and the headers of functions, in two steps: first what others need to refer to the
//! global, then what refers to others.

use super::constants::Operand;
use super::operations::alignment;
use super::stream::{Fields, damaged, item, optional_item};
use super::types::pointer_type;
use super::{Outline, Tables};
use crate::upgrade;
use planish_ir::{
    Comdat, ComdatKind, ConstKind, Constant, Context, DllStorage, Error, Global, GlobalId, GlobalKind, Intrinsic,
    Linkage, Result, TlsModel, Type, UnnamedAddr, Visibility,
};

const SECTION_NAME: u64 = 5;
const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;
const GC_NAME: u64 = 11;
const COMDAT: u64 = 12;
const ALIAS: u64 = 14;
const IFUNC: u64 = 18;

/// What the first step leaves for the second.
#[derive(Default)]
pub(super) struct Globals {
    /// The value that is each global's initializer, aliasee, resolver or personality.
    operands: Vec<(GlobalId, u64)>,
    /// In the order of their bodies.
    defined: Vec<GlobalId>,
}

impl Globals {
    /// Adds the globals in the order that LLVM prints them, and numbers them in the order of their records.
    pub fn declare(cx: &mut Context, tables: &mut Tables, outline: &Outline, names: &[u8]) -> Result<Self> {
        const PRINTED_ORDER: [u64; 4] = [VARIABLE, ALIAS, IFUNC, FUNCTION];
        let (shared, mut globals) = (Shared::read(outline, names)?, Self::default());
        let records: Vec<_> = outline.records.iter().filter(|record| PRINTED_ORDER.contains(&record.0)).collect();
        tables.values = vec![Operand::Constant(Constant::poison(Type::PTR)); records.len()];
        let mut unnamed = 0..u32::MAX;
        for kind in PRINTED_ORDER {
            for (index, &(_, mut fields)) in records.iter().enumerate().filter(|entry| entry.1.0 == kind) {
                let name = name_in(names, &mut fields)?;
                let named = |error: Error| Error::new(format!("@{:.80}: {error}", String::from_utf8_lossy(name)));
                let (mut global, operand) = shared.global(cx, tables, kind, name, fields).map_err(named)?;
                if name.is_empty() {
                    let name = format!("__unnamed_{}", unnamed.next().unwrap_or(0));
                    (global.name, global.unnamed) = (name.into_bytes().into(), true);
                } else if name.contains(&0) || cx.find_global(name).is_some() {
                    return Err(named(damaged("the name is used twice, or holds a zero byte")));
                }
                let has_body = matches!(global.kind, GlobalKind::Function { defined: true, .. });
                let id = cx.add_global(global);
                tables.values[index] = Operand::Constant(cx.const_global(id));
                globals.operands.extend(operand.map(|operand| (id, operand)));
                globals.defined.extend(has_body.then_some(id));
            }
        }
        Ok(globals)
    }

    /// Gives the functions that have a body.
    pub fn finish(self, cx: &mut Context, tables: &Tables) -> Result<Vec<GlobalId>> {
        for (id, operand) in self.operands {
            let constant = item(&tables.values, operand, "constant")?.constant()?;
            match &mut cx.global_mut(id).kind {
                GlobalKind::Function { personality: operand, .. } | GlobalKind::Variable { init: operand, .. } => {
                    *operand = Some(constant);
                }
                GlobalKind::Alias(target) | GlobalKind::IFunc(target) => *target = constant,
            }
        }
        if !tables.taken_blocks.keys().all(|&id| cx.global(id).is_function() && !cx.global(id).is_declaration()) {
            return Err(damaged("a `blockaddress` names no function with a body"));
        }
        Ok(self.defined)
    }
}

impl Tables {
    pub fn global(&self, index: u64) -> Result<GlobalId> {
        match item(&self.values, index, "global")?.constant()?.kind {
            ConstKind::Global(id) => Ok(id),
            _ => Err(damaged("a constant stands for a global")),
        }
    }
}

fn name_in<'n>(names: &'n [u8], fields: &mut Fields) -> Result<&'n [u8]> {
    let (start, length) = (fields.next()? as usize, fields.next()? as usize);
    names.get(start..).and_then(|rest| rest.get(..length)).ok_or_else(|| damaged("a name is outside the string table"))
}

/// What globals name by number.
struct Shared {
    sections: Vec<Box<[u8]>>,
    collectors: Vec<Box<str>>,
    comdats: Vec<Comdat>,
}

/// The numbers that all kinds of globals have, each at a place of its own.
#[derive(Default)]
struct Properties {
    space: u64,
    linkage: u64,
    visibility: u64,
    dll_storage: u64,
    dso_local: u64,
    unnamed_addr: u64,
    tls: u64,
    align: u64,
    section: u64,
    comdat: u64,
    partition: u64,
}

impl Shared {
    fn read(outline: &Outline, names: &[u8]) -> Result<Self> {
        let comdat = |mut fields: Fields| {
            let name = name_in(names, &mut fields)?.into();
            Ok(Comdat { name, kind: *item(ComdatKind::ALL, fields.next()?.wrapping_sub(1), "kind of comdat")? })
        };
        Ok(Self {
            sections: outline.records_of(SECTION_NAME).map(|fields| fields.bytes().into()).collect(),
            collectors: outline
                .records_of(GC_NAME)
                .map(|fields| fields.text().map(Box::from))
                .collect::<Result<_>>()?,
            comdats: outline.records_of(COMDAT).map(comdat).collect::<Result<_>>()?,
        })
    }

    /// A global, and the number of the value that it refers to.
    fn global(
        &self,
        cx: &Context,
        tables: &Tables,
        code: u64,
        name: &[u8],
        mut fields: Fields,
    ) -> Result<(Global, Option<u64>)> {
        let (ty, mut p, unread) = (fields.next()?, Properties::default(), Constant::poison(Type::PTR));
        let (mut global, operand) = match code {
            VARIABLE => {
                let [flags, init] = fields.optionals();
                [p.linkage, p.align, p.section, p.visibility, p.tls, p.unnamed_addr] = fields.optionals();
                let (external, attrs, model);
                [external, p.dll_storage, p.comdat, attrs, p.dso_local, _, p.partition, _, model] = fields.optionals();
                p.space = flags >> 2;
                let kind = GlobalKind::Variable {
                    init: None,
                    constant: flags & 1 != 0,
                    externally_initialized: external != 0,
                };
                let mut global = Global::new(name, tables.value_type(ty)?, kind);
                let model = optional_item(&["tiny", "small", "kernel", "medium", "large"], model, "code model")?;
                (global.attrs, global.code_model) = (tables.attributes(cx, attrs, 0)?, model.map(|&name| name.into()));
                (global, init.checked_sub(1))
            }
            FUNCTION => {
                let (conv, is_declaration, attrs, gc, prologue, prefix, personality);
                [conv, is_declaration, p.linkage, attrs, p.align, p.section, p.visibility, gc] = fields.optionals();
                [p.unnamed_addr, prologue, p.dll_storage, p.comdat, prefix, personality] = fields.optionals();
                [p.dso_local, p.space, _, p.partition] = fields.optionals();
                if prologue != 0 || prefix != 0 {
                    return Err(Error::unsupported(if prefix != 0 { "prefix" } else { "prologue" }));
                }
                let gc = optional_item(&self.collectors, gc, "collector")?.cloned();
                let kind = GlobalKind::Function { defined: is_declaration == 0, personality: None, gc };
                let mut global = Global::new(name, tables.function_type(ty)?, kind);
                global.attrs = tables.attributes(cx, attrs, conv)?;
                if global.intrinsic.is_some_and(|intrinsic| intrinsic != Intrinsic::Unknown) {
                    upgrade::intrinsic_declaration(cx, &mut global);
                }
                (global, personality.checked_sub(1))
            }
            _ => {
                let target;
                [p.space, target, p.linkage, p.visibility] = fields.optionals();
                if code == ALIAS {
                    [p.dll_storage, p.tls, p.unnamed_addr] = fields.optionals();
                }
                [p.dso_local, _, p.partition] = fields.optionals();
                let kind = if code == ALIAS { GlobalKind::Alias(unread) } else { GlobalKind::IFunc(unread) };
                (Global::new(name, tables.any_type(ty)?, kind), Some(target))
            }
        };
        self.apply(&p, &mut global)?;
        Ok((global, operand))
    }

    fn apply(&self, properties: &Properties, global: &mut Global) -> Result<()> {
        if properties.partition != 0 {
            return Err(Error::unsupported("partition"));
        }
        global.linkage = match properties.linkage {
            0 => Linkage::External,
            2 => Linkage::Appending,
            3 => Linkage::Internal,
            7 => Linkage::ExternWeak,
            8 => Linkage::Common,
            9 => Linkage::Private,
            12 => Linkage::AvailableExternally,
            16 => Linkage::Weak,
            17 => Linkage::WeakOdr,
            18 => Linkage::LinkOnce,
            19 => Linkage::LinkOnceOdr,
            other => return Err(damaged(format_args!("there is no linkage {other}"))),
        };
        global.address_space = pointer_type(properties.space)?.address_space().unwrap_or(0);
        global.visibility = *item(Visibility::ALL, properties.visibility, "visibility")?;
        global.dll_storage = optional_item(DllStorage::ALL, properties.dll_storage, "storage class")?.copied();
        // As in text, it is not said where it follows from the rest.
        global.dso_local = properties.dso_local != 0 && !global.binds_locally();
        let kinds = [UnnamedAddr::Global, UnnamedAddr::Local];
        global.unnamed_addr = optional_item(&kinds, properties.unnamed_addr, "kind of address")?.copied();
        global.tls = optional_item(TlsModel::ALL, properties.tls, "thread-local model")?.copied();
        global.align = alignment(properties.align)?;
        global.section = optional_item(&self.sections, properties.section, "section")?.cloned();
        global.comdat = optional_item(&self.comdats, properties.comdat, "comdat")?.cloned();
        Ok(())
    }
}
