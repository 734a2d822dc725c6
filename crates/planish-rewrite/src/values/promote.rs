//! Turns stack slots that are only loaded and stored into SSA values.
//!
//! Phis can be needed only on the iterated dominance frontier of the stores, and are made there only when a load asks.

use super::{Effort, erase_if_dead, simplify};
use planish_analysis::facts::is_well_defined;
use planish_ir::{Block, Context, DomTree, EntityRef, Function, Intrinsic, Op, Place, Type, Value};
use smallvec::SmallVec;

const NONE: u32 = u32::MAX;

/// Whether `slot` is an `alloca` in the entry block that is only loaded and stored, whole and as one type.
pub fn is_promotable(f: &Function, cx: &Context, slot: Value) -> bool {
    let (Op::Alloca(held, _), mut accessed) = (f.op(slot), None) else { return false };
    let mut agrees =
        |ty: Type| *accessed.get_or_insert(ty) == ty && (ty == held || cx.store_size(ty) <= cx.size_of(held));
    f.is_static_alloca(slot)
        && f.uses(slot).all(|at| match f.op(at.user) {
            Op::Load(access) => !access.volatile && agrees(f.ty(at.user)),
            Op::Store(access) => !access.volatile && at.index == 1 && agrees(f.ty(f.operand(at.user, 0))),
            _ => matches!(f.intrinsic(at.user), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)),
        })
}

/// Promotes and erases slots that pass `is_promotable`.
pub fn promote_allocas(f: &mut Function, cx: &Context, tree: &DomTree, slots: &[Value]) {
    let mut promoter = Promoter {
        tree,
        frontiers: None,
        marks: Vec::new(),
        variable: 0,
        accesses: Vec::new(),
        stores: Vec::new(),
        sites: Vec::new(),
        phis: Vec::new(),
    };
    for &slot in slots {
        promoter.promote(f, slot);
    }
    let mut pending = promoter.phis;
    pending.reverse();
    while let Some(phi) = pending.pop() {
        if f.is_erased(phi) || erase_if_dead(f, cx, phi) {
            continue;
        }
        if let Some(value) = simplify(f, cx, phi, Effort::Quick).or_else(|| only_defined_input(f, cx, tree, phi)) {
            pending.extend(f.users(phi).filter(|&user| f.is_phi(user)));
            f.replace(phi, value);
        }
    }
}

fn only_defined_input(f: &Function, cx: &Context, tree: &DomTree, phi: Value) -> Option<Value> {
    let mut inputs = f.operands(phi).iter().copied().filter(|&input| input != phi && !f.is_undef_or_poison(input));
    let only = inputs.next().filter(|&first| inputs.all(|input| input == first))?;
    (f.block_of(only) != f.block_of(phi) && tree.is_available(f, only, phi) && is_well_defined(f, cx, only))
        .then_some(only)
}

/// Each block's dominance frontier, as linked lists.
struct Frontiers {
    first: Vec<u32>,
    entries: Vec<(Block, u32)>,
}

impl Frontiers {
    fn new(f: &Function, tree: &DomTree) -> Self {
        let (mut first, mut entries) = (vec![NONE; f.block_count()], Vec::<(Block, u32)>::new());
        for &join in tree.rpo().iter().filter(|&&block| f.preds(block).len() > 1) {
            for &pred in f.preds(join).iter().filter(|&&pred| tree.is_reachable(pred)) {
                let mut runner = Some(pred);
                while let Some(block) = runner.filter(|_| runner != tree.idom(join)) {
                    let head = &mut first[block.index()];
                    if entries.get(*head as usize).is_some_and(|entry| entry.0 == join) {
                        break;
                    }
                    entries.push((join, std::mem::replace(head, entries.len() as u32)));
                    runner = tree.idom(block);
                }
            }
        }
        Self { first, entries }
    }
}

/// A block that stores the variable, or where its values may meet.
#[derive(Clone, Copy)]
struct Site {
    order: u32,
    block: Block,
    last_store: Option<Value>,
    is_join: bool,
    phi: Option<Value>,
    /// The nearest site that dominates this one.
    parent: u32,
    /// An ancestor so chosen that any other is a logarithmic number of steps away, and how many ancestors there are.
    jump: u32,
    depth: u32,
}

impl Site {
    fn new(order: u32, block: Block, last_store: Option<Value>) -> Self {
        Self { order, block, last_store, is_join: last_store.is_none(), phi: None, parent: NONE, jump: NONE, depth: 0 }
    }
}

struct Promoter<'a> {
    tree: &'a DomTree,
    frontiers: Option<Frontiers>,
    /// By block: the last variable that has a site there, and which site.
    marks: Vec<(u32, u32)>,
    variable: u32,
    accesses: Vec<(u64, Value)>,
    stores: Vec<Value>,
    sites: Vec<Site>,
    phis: Vec<Value>,
}

impl Promoter<'_> {
    fn promote(&mut self, f: &mut Function, slot: Value) {
        let (tree, mut accesses) = (self.tree, std::mem::take(&mut self.accesses));
        let key = |inst: Value| u64::from(tree.preorder_index(f.block(inst))) << 32 | u64::from(f.position(inst));
        accesses.clear();
        accesses.extend(f.users(slot).map(|user| (key(user), user)));
        accesses.sort_unstable_by_key(|access| access.0);
        self.sites.clear();
        self.stores.clear();
        let mut exposed = SmallVec::<[Value; 16]>::new();
        for &(key, inst) in &accesses {
            let (order, block) = ((key >> 32) as u32, f.block(inst));
            let here = self.sites.last_mut().filter(|site| site.block == block);
            match (f.op(inst), here) {
                (Op::Load(_), Some(site)) if let Some(store) = site.last_store => f.replace(inst, f.operand(store, 0)),
                (Op::Load(_), _) if order != NONE => exposed.push(inst),
                (Op::Store(_), here) if order != NONE => {
                    self.stores.push(inst);
                    match here {
                        Some(site) => site.last_store = Some(inst),
                        None => self.sites.push(Site::new(order, block, Some(inst))),
                    }
                }
                _ => f.erase(inst),
            }
        }
        let reaches_all = |site: &Site| {
            exposed.iter().all(|&load| f.block(load) != site.block && tree.dominates(site.block, f.block(load)))
        };
        match self.sites[..] {
            _ if exposed.is_empty() => {}
            [site]
                if reaches_all(&site)
                    && let Some(store) = site.last_store =>
            {
                exposed.iter().for_each(|&load| f.replace(load, f.operand(store, 0)));
            }
            _ => self.resolve(f, &exposed),
        }
        self.stores.iter().for_each(|&store| f.erase(store));
        f.erase(slot);
        self.accesses = accesses;
    }

    /// Replaces the loads that no store in their own block precedes.
    fn resolve(&mut self, f: &mut Function, loads: &[Value]) {
        self.add_joins(f);
        self.sites.sort_unstable_by_key(|site| site.order);
        for index in 1..self.sites.len() {
            let parent = self.dominating_site(index as u32 - 1, self.sites[index].block);
            let at = |index: u32| self.sites.get(index as usize).map_or((NONE, 0), |site| (site.jump, site.depth + 1));
            let (first, depth) = at(parent);
            let ((second, middle), (_, top)) = (at(first), at(at(first).0));
            let site = &mut self.sites[index];
            (site.parent, site.depth, site.jump) =
                (parent, depth, if depth - middle == middle - top { second } else { parent });
        }
        let (ty, mut filled) = (f.ty(loads[0]), self.phis.len());
        for &load in loads {
            let value = self.value_at(f, ty, f.block(load), false);
            f.replace(load, value);
        }
        while let Some(&phi) = self.phis.get(filled) {
            filled += 1;
            for index in 0..f.preds(f.block(phi)).len() {
                let pred = f.preds(f.block(phi))[index];
                let value = if self.tree.is_reachable(pred) { self.value_at(f, ty, pred, true) } else { f.poison(ty) };
                f.add_incoming(phi, pred, value);
            }
        }
    }

    fn add_joins(&mut self, f: &Function) {
        let frontiers = self.frontiers.get_or_insert_with(|| Frontiers::new(f, self.tree));
        self.marks.resize(f.block_count(), (0, 0));
        self.variable += 1;
        (0..).zip(&self.sites).for_each(|(index, site)| self.marks[site.block.index()] = (self.variable, index));
        let mut next = 0;
        while let Some(site) = self.sites.get(next) {
            let mut entry = frontiers.first[site.block.index()];
            next += 1;
            while let Some(&(block, rest)) = frontiers.entries.get(entry as usize) {
                let mark = &mut self.marks[block.index()];
                if mark.0 != self.variable {
                    *mark = (self.variable, self.sites.len() as u32);
                    let order = self.tree.preorder_index(block);
                    self.sites.push(Site::new(order, block, None));
                }
                (self.sites[mark.1 as usize].is_join, entry) = (true, rest);
            }
        }
    }

    /// The first of site `index` and its ancestors that dominates `block`.
    fn dominating_site(&self, mut index: u32, block: Block) -> u32 {
        while let Some(site) = self.sites.get(index as usize).filter(|site| !self.tree.dominates(site.block, block)) {
            let falls_short =
                self.sites.get(site.jump as usize).is_some_and(|far| !self.tree.dominates(far.block, block));
            index = if falls_short { site.jump } else { site.parent };
        }
        index
    }

    /// What the variable holds at the start of `block`, or at its end.
    fn value_at(&mut self, f: &mut Function, ty: Type, block: Block, at_end: bool) -> Value {
        let order = self.tree.preorder_index(block);
        let last_before = (self.sites.partition_point(|site| site.order <= order) as u32).wrapping_sub(1);
        let mut index = self.dominating_site(last_before, block);
        while let Some(site) = self.sites.get_mut(index as usize) {
            if let Some(store) = site.last_store.filter(|_| at_end || site.block != block) {
                return f.operand(store, 0);
            }
            if site.is_join {
                return *site.phi.get_or_insert_with(|| {
                    self.phis.push(f.insert(Place::Start(site.block), Op::Phi, ty, &[]));
                    self.phis[self.phis.len() - 1]
                });
            }
            index = site.parent;
        }
        f.undef(ty)
    }
}
