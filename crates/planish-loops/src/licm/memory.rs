//! What a loop does to memory.

use planish_analysis::control::SimpleLoop;
use planish_analysis::facts::{Aliases, Location, Tags};
use planish_ir::{Context, Function, Intrinsic, MemoryKind, ModRef, Op, Value, Word};
use planish_pass::Environment;

pub struct Access {
    pub inst: Value,
    pub effect: ModRef,
    /// For a load or store that orders nothing.
    pub location: Option<Location>,
}

pub struct LoopMemory<'a> {
    pub aliases: Aliases,
    current: SimpleLoop<'a>,
    /// Found when first needed. Calls come first, since one of them settles most questions.
    writers: Option<Vec<Access>>,
    /// Scopes that are declared in the loop hold for one iteration only.
    declares_scopes: bool,
    /// How many more pairs may be compared.
    budget: usize,
}

impl<'a> LoopMemory<'a> {
    pub fn new(env: &Environment, current: SimpleLoop<'a>) -> Self {
        let budget = 1024 + 64 * current.blocks().len();
        Self { aliases: Aliases::new(env), current, writers: None, declares_scopes: false, budget }
    }

    pub fn access(&self, f: &Function, cx: &Context, inst: Value, effect: ModRef) -> Access {
        let is_plain = matches!(f.op(inst), Op::Load(access) | Op::Store(access) if access.is_unordered());
        let mut location = if is_plain { Location::of_access(f, cx, inst) } else { None };
        if let Some(location) = location.as_mut().filter(|_| self.declares_scopes) {
            location.tags = Tags { scopes: None, noalias: None, ..location.tags };
        }
        Access { inst, effect, location }
    }

    pub fn writers(&mut self, f: &Function, cx: &Context) -> &[Access] {
        if self.writers.is_none() {
            let insts: Vec<Value> = self.current.insts(f).filter(|&inst| f.may_write(cx, inst)).collect();
            self.declares_scopes = insts.iter().any(|&inst| f.intrinsic(inst) == Some(Intrinsic::NoAliasScopeDecl));
            let mut writers: Vec<Access> =
                insts.iter().map(|&inst| self.access(f, cx, inst, f.memory_access(cx, inst))).collect();
            writers.sort_by_key(|writer| writer.location.is_some());
            self.writers = Some(writers);
        }
        self.writers.as_deref().unwrap_or_default()
    }

    /// What `access` may do to an invariant location.
    #[inline]
    pub fn effect_on(&mut self, f: &Function, cx: &Context, access: &Access, location: &Location) -> ModRef {
        let Some(budget) = self.budget.checked_sub(1) else { return access.effect };
        self.budget = budget;
        match &access.location {
            Some(own) if self.aliases.may_alias(f, cx, own, location) => access.effect,
            Some(_) => ModRef::NONE,
            None => self.aliases.effect(f, cx, access.inst, location),
        }
    }

    /// Whether a load or call with invariant operands reads the same in every iteration.
    pub fn is_unchanged_for(&mut self, f: &Function, cx: &Context, inst: Value) -> bool {
        if f.attachment(inst, Word::INVARIANT_LOAD).is_some() || self.writers(f, cx).is_empty() {
            return true;
        }
        let locations = match self.access(f, cx, inst, ModRef::READ).location {
            Some(location) if location.is_constant(f, cx) => return true,
            Some(location) => vec![location],
            None if f.call_memory(cx, inst).with(MemoryKind::Argument, ModRef::NONE).any() != ModRef::NONE => {
                return false;
            }
            None if f.call_args(inst).iter().any(|&arg| f.ty(arg).is_vector()) => return false,
            None => {
                let pointers = f.call_args(inst).iter().filter(|&&arg| f.ty(arg).is_ptr());
                pointers.map(|&pointer| Location::new(f, cx, pointer, None, Tags::default())).collect()
            }
        };
        let writers = self.writers.take().unwrap_or_default();
        let is_written = |location| {
            writers.iter().any(|writer| {
                self.effect_on(f, cx, writer, location).writes()
                    && (self.budget == 0
                        || self.declares_scopes
                        || writer.location.is_some()
                        || !matches!(f.op(writer.inst), Op::Store(_))
                        || self.aliases.may_write_before_load(f, cx, writer.inst, location))
            })
        };
        let unchanged = !locations.iter().any(is_written);
        self.writers = Some(writers);
        unchanged
    }
}
