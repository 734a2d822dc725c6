//! Type-based and scoped alias analysis: what the metadata on two accesses says about them.

use planish_ir::{Context, Function, MdId, Value, Word};
use smallvec::SmallVec;

/// Bounds walks of the type graph, which a malformed module may make cyclic.
const MAX_TYPE_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tags {
    pub tbaa: Option<MdId>,
    pub scopes: Option<MdId>,
    pub noalias: Option<MdId>,
    /// The access is an `!invariant.load`.
    pub invariant: bool,
    /// The address is in an object of Julia's collector, and so not on the stack.
    pub is_collected: bool,
}

impl Tags {
    #[inline]
    pub fn of(f: &Function, inst: Value) -> Self {
        let mut tags = Self::default();
        for &(kind, node) in f.attachments(inst) {
            match kind {
                Word::TBAA => tags.tbaa = Some(node),
                Word::ALIAS_SCOPE => tags.scopes = Some(node),
                Word::NOALIAS => tags.noalias = Some(node),
                Word::INVARIANT_LOAD => tags.invariant = true,
                _ => {}
            }
        }
        tags
    }

    /// Whether the memory never changes while it can be accessed.
    #[inline]
    pub fn is_constant(&self, cx: &Context) -> bool {
        self.invariant || self.tbaa.and_then(|tag| number(cx, tag, 3)).is_some_and(|flag| flag & 1 != 0)
    }
}

fn number(cx: &Context, node: MdId, index: usize) -> Option<u64> {
    cx.md_as_int(cx.md_item(node, index)?)
}

/// A `!tbaa` tag: an access of type `access`, at `offset` in an object of type `base`.
#[derive(Clone, Copy)]
struct AccessPath {
    base: MdId,
    access: MdId,
    offset: u64,
}

impl AccessPath {
    fn of(cx: &Context, tag: MdId) -> Option<Self> {
        let (base, access) = (cx.md_item(tag, 0)?, cx.md_item(tag, 1)?);
        // Types of the one format that front ends use start with their name.
        cx.md_as_string(cx.md_item(base, 0)?)?;
        Some(Self { base, access, offset: number(cx, tag, 2)? })
    }

    /// If the object that `inner` accesses may be part of this one's: whether the two accesses may overlap.
    fn overlap_with_part(self, cx: &Context, inner: Self, common: MdId) -> Option<bool> {
        if self.base == self.access && self.access == common {
            return Some(true);
        }
        let (mut ty, mut offset) = (self.base, self.offset);
        for _ in 0..MAX_TYPE_DEPTH {
            if ty == inner.base {
                return Some(offset == inner.offset || ty == self.access || inner.base == inner.access);
            }
            let start = |field: &[Option<MdId>]| field.get(1).and_then(|&item| cx.md_as_int(item?)).unwrap_or(0);
            let field = cx.md_items(ty).get(1..)?.chunks(2).take_while(|field| start(field) <= offset).last()?;
            (ty, offset) = (field[0]?, offset - start(field));
        }
        Some(true)
    }
}

fn common_type(cx: &Context, first: MdId, second: MdId) -> Option<MdId> {
    let ancestors = |ty: MdId| std::iter::successors(Some(ty), |&ty| cx.md_item(ty, 1)).take(MAX_TYPE_DEPTH);
    let firsts: SmallVec<[MdId; 8]> = ancestors(first).collect();
    ancestors(second).find(|ty| firsts.contains(ty))
}

pub(super) fn types_are_disjoint(cx: &Context, first: MdId, second: MdId) -> bool {
    let (Some(first), Some(second)) = (AccessPath::of(cx, first), AccessPath::of(cx, second)) else { return false };
    let Some(common) = common_type(cx, first.access, second.access) else { return false };
    !first
        .overlap_with_part(cx, second, common)
        .or_else(|| second.overlap_with_part(cx, first, common))
        .unwrap_or(false)
}

/// The most specific `!tbaa` tag that is true of both accesses.
pub fn common_tbaa(cx: &Context, first: MdId, second: MdId) -> Option<MdId> {
    if first == second {
        return Some(first);
    }
    let (path, other) = (AccessPath::of(cx, first)?, AccessPath::of(cx, second)?);
    let common = common_type(cx, path.access, other.access).filter(|&ty| cx.md_items(ty).len() > 1)?;
    Some(cx.md_tuple([common, common, cx.md_value(cx.const_int(planish_ir::Type::I64, 0))]))
}

/// Whether, in some domain, every one of `scopes` is listed in `noalias`.
///
/// Julia gives a copy the scopes of both its ends. The stack's says nothing of the end that `is_collected`, and would
/// keep an array's length from being told apart from its elements.
pub(super) fn scopes_are_disjoint(cx: &Context, scopes: MdId, noalias: MdId, is_collected: bool) -> bool {
    const MAX_SCOPES: usize = 32;
    let (scopes, excluded) = (cx.md_items(scopes), cx.md_items(noalias));
    let domain = |scope: &Option<MdId>| cx.md_item((*scope)?, 1);
    let is_stack = |scope: &Option<MdId>| {
        scope.and_then(|scope| cx.md_as_string(cx.md_item(scope, 0)?)) == Some(b"jnoalias_stack")
    };
    let is_apart = |scope: &Option<MdId>| excluded.contains(scope) || (is_collected && is_stack(scope));
    scopes.len() <= MAX_SCOPES
        && scopes
            .iter()
            .filter(|scope| excluded.contains(scope))
            .filter_map(domain)
            .any(|shared| scopes.iter().all(|scope| domain(scope) != Some(shared) || is_apart(scope)))
}
