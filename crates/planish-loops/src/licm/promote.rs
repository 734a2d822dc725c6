//! Keeps a location that a loop stores to in a register.
//!
//! Its loads go if nothing else in the loop writes it. Its stores move to the exits too if nothing else reads it, and
//! if storing there is something that the program did anyway, or that no other thread can see.

use super::Certainty;
use super::memory::{Access, LoopMemory};
use planish_analysis::control::SimpleLoop;
use planish_analysis::facts::{Location, is_dereferenceable};
use planish_ir::{Block, Builder, Context, Function, ModRef, Op, Type, Value, Word};
use planish_rewrite::values::SsaUpdater;
use smallvec::SmallVec;

const MAX_LOCATIONS: usize = 24;

pub fn run(
    f: &mut Function,
    cx: &Context,
    current: SimpleLoop,
    memory: &mut LoopMemory,
    is_frequent: &dyn Fn(Block) -> bool,
) -> usize {
    let is_candidate = |inst: Value| {
        matches!(f.op(inst), Op::Store(access) if access.is_unordered())
            && current.is_invariant(f, f.operand(inst, 1))
            && is_frequent(f.block(inst))
    };
    let mut stores: SmallVec<[Value; 8]> =
        current.insts(f).filter(|&inst| is_candidate(inst)).take(4 * MAX_LOCATIONS).collect();
    if stores.is_empty() {
        return 0;
    }
    memory.writers(f, cx);
    let touching =
        current.insts(f).map(|inst| (inst, f.memory_access(cx, inst))).filter(|entry| entry.1 != ModRef::NONE);
    let mut accesses: Vec<Access> = touching.map(|(inst, effect)| memory.access(f, cx, inst, effect)).collect();
    accesses.sort_by_key(|access| access.location.is_some());
    let (mut updater, mut promoted) = (SsaUpdater::default(), 0);
    while let Some(store) = stores.pop().filter(|_| promoted < MAX_LOCATIONS) {
        let Some(location) = memory.access(f, cx, store, ModRef::WRITE).location else { continue };
        let is_member = |other: &Location| {
            (other.base, other.offset, other.size) == (location.base, location.offset, location.size)
        };
        stores.retain(|&mut other| !Location::of_access(f, cx, other).is_some_and(|other| is_member(&other)));
        let members = || {
            accesses
                .iter()
                .filter(|access| !f.is_erased(access.inst) && access.location.as_ref().is_some_and(is_member))
        };
        // Tags say something of the location only if every access has them.
        let agree = members().all(|member| member.location.is_some_and(|own| own.tags == location.tags));
        let location = if agree { location } else { Location { tags: Default::default(), ..location } };
        let mut others = ModRef::NONE;
        for other in
            accesses.iter().filter(|other| !f.is_erased(other.inst) && !other.location.as_ref().is_some_and(is_member))
        {
            if others | other.effect != others {
                others = others | memory.effect_on(f, cx, other, &location);
            }
            if others.writes() {
                break;
            }
        }
        let members: SmallVec<[Value; 8]> = members().map(|member| member.inst).collect();
        if !others.writes() {
            let is_private =
                memory.aliases.is_private(f, cx, location.object) && matches!(f.op(location.object), Op::Alloca(..));
            let group = Group { current, store, members: &members, is_private, keeps_tags: agree };
            promoted += usize::from(group.promote(f, cx, others.reads(), &mut updater));
        }
    }
    promoted
}

struct Group<'a> {
    current: SimpleLoop<'a>,
    store: Value,
    /// The loads and stores of the location, in the order of the loop's blocks.
    members: &'a [Value],
    is_private: bool,
    keeps_tags: bool,
}

fn moved_type(f: &Function, access: Value) -> Type {
    f.ty(if matches!(f.op(access), Op::Store(_)) { f.operand(access, 0) } else { access })
}

impl Group<'_> {
    /// The members that run whenever the loop is entered, and whether anything in the loop may not go on.
    fn certain_members(&self, f: &Function, cx: &Context) -> (SmallVec<[Value; 4]>, bool) {
        let (mut certainty, mut found, mut may_stop) = (Certainty { unbroken: true }, SmallVec::new(), false);
        for &block in self.current.blocks() {
            let mut is_certain = certainty.enter(self.current, block);
            for inst in f.insts(block) {
                found.extend((is_certain && self.members.contains(&inst)).then_some(inst));
                is_certain &= certainty.pass(f, cx, self.current, inst);
                may_stop |= f.may_throw(cx, inst);
            }
        }
        (found, may_stop)
    }

    fn promote(&self, f: &mut Function, cx: &Context, is_read: bool, updater: &mut SsaUpdater) -> bool {
        const MAX_MEMBERS: usize = 64;
        let (current, pointer, ty) = (self.current, f.operand(self.store, 1), moved_type(f, self.store));
        let access_of = |inst: &Value| f.op(*inst).access().expect("a member is a load or a store");
        let is_store = |inst: &Value| matches!(f.op(*inst), Op::Store(_));
        let mut access = access_of(&self.store);
        let is_alike = |member: &Value| moved_type(f, *member) == ty && access_of(member).ordering == access.ordering;
        if self.members.len() > MAX_MEMBERS || !self.members.iter().all(is_alike) || ty.is_aggregate() {
            return false;
        }
        access.align = self.members.iter().map(|member| access_of(member).align).min().unwrap_or(access.align);
        let (certain, may_throw) = self.certain_members(f, cx);
        let exits = current.exit_blocks(f);
        let precedes = |&exit: &Block| {
            self.members.iter().any(|member| is_store(member) && current.tree.dominates(f.block(*member), exit))
        };
        // A reference must be in memory by the time of its write barrier.
        let sinks = !is_read
            && !cx.holds_gc_pointer(ty)
            && (self.is_private || (!may_throw && (certain.iter().any(is_store) || exits.iter().all(precedes))))
            && !exits.is_empty()
            && exits.len() <= 16
            && current.has_dedicated_exits(f);
        let can_load = !certain.is_empty() || is_dereferenceable(f, cx, pointer, cx.store_size(ty), access.align);
        if !can_load || (!sinks && self.members.iter().all(is_store)) {
            return false;
        }

        let first = Builder::before(f, cx, f.terminator(current.preheader)).inst(Op::Load(access), ty, &[pointer]);
        self.tag(f, first);
        // Loads first become copies, spelled as freezes, so that the updater never names an erased one.
        updater.start(f, ty);
        updater.define(current.preheader, first);
        let is_store = |f: &Function, inst: Value| matches!(f.op(inst), Op::Store(_));
        self.members
            .iter()
            .filter(|&&member| is_store(f, member))
            .for_each(|&store| updater.define(f.block(store), f.operand(store, 0)));
        let (mut copies, mut last_store) = (SmallVec::<[Value; 8]>::new(), None::<Value>);
        for &member in self.members {
            if is_store(f, member) {
                last_store = Some(member);
                continue;
            }
            let value = match last_store.filter(|&store| f.block(store) == f.block(member)) {
                Some(store) => f.operand(store, 0),
                None => updater.value_on_entry(f, f.block(member)),
            };
            f.rewrite(member, Op::Freeze, &[value]);
            copies.push(member);
        }
        for &exit in exits.iter().filter(|_| sinks) {
            let value = updater.value_on_entry(f, exit);
            let store =
                Builder::before(f, cx, f.insertion_point(exit)).inst(Op::Store(access), Type::VOID, &[value, pointer]);
            self.tag(f, store);
        }
        copies.into_iter().for_each(|copy| f.replace(copy, f.operand(copy, 0)));
        if sinks {
            self.members.iter().for_each(|&member| {
                if !f.is_erased(member) {
                    f.erase(member)
                }
            });
        }
        if !f.is_used(first) {
            f.erase(first);
        }
        true
    }

    fn tag(&self, f: &mut Function, access: Value) {
        f.set_attachment(access, Word::TBAA, f.attachment(self.store, Word::TBAA).filter(|_| self.keeps_tags));
    }
}
