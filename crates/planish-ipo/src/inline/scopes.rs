//! Alias scopes of inlined code. What a callee knows of its pointers holds for one call, so each copy gets new scopes.

use planish_analysis::facts::{is_captured, is_identified_object, underlying_objects};
use planish_ir::{Attr, AttrSlot, Builder, Context, Function, Intrinsic, MdId, Op, Type, Value, Word};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Lists longer than this are dropped, or each level of inlining would make alias queries slower.
const MAX_SCOPES: usize = 12;

#[derive(Default)]
pub(super) struct Scopes {
    renewed: FxHashMap<MdId, MdId>,
    /// Each `noalias` parameter, its scope, and whether the callee lets it escape.
    params: SmallVec<[(Value, MdId, bool); 4]>,
}

impl Scopes {
    pub fn new(f: &mut Function, cx: &Context, call: Value, callee: &Function) -> Self {
        let (mut scopes, mut domain) = (Self::default(), None);
        for (index, arg) in callee.args().enumerate() {
            // A slot of the caller needs no help to be told from other memory.
            let is_slot = f.is_static_alloca(planish_analysis::facts::underlying_object(f, f.operand(call, index + 1)));
            if callee.is_used(arg) && !is_slot && callee.own_attrs(cx, AttrSlot::Param(index)).has(Attr::NoAlias) {
                let scope = cx.md_self_tuple([*domain.get_or_insert_with(|| cx.md_self_tuple([]))]);
                let list = f.special_operand(Op::Metadata(cx.md_tuple([scope])));
                Builder::before(f, cx, call).intrinsic(Intrinsic::NoAliasScopeDecl, Type::VOID, &[list]);
                scopes.params.push((arg, scope, is_captured(callee, cx, arg, false)));
            }
        }
        scopes
    }

    /// The copy's version of a list of scopes. Any other node stays as it is.
    pub fn renewed(&mut self, cx: &Context, list: MdId) -> MdId {
        if let Some(&known) = self.renewed.get(&list) {
            return known;
        }
        let mut renew = |scope: &Option<MdId>| {
            let (scope, domain) = ((*scope)?, cx.md_item((*scope)?, 1)?);
            let domain = *self.renewed.entry(domain).or_insert_with(|| cx.md_self_tuple([]));
            Some(*self.renewed.entry(scope).or_insert_with(|| cx.md_self_tuple([domain])))
        };
        let scopes: Option<SmallVec<[MdId; 8]>> = cx.md_items(list).iter().map(&mut renew).collect();
        let new = scopes.filter(|scopes| !scopes.is_empty()).map_or(list, |scopes| cx.md_tuple(scopes));
        self.renewed.insert(list, new);
        new
    }

    /// Gives `copy`, which is the callee's `inst`, its scopes.
    #[inline]
    pub fn annotate(&mut self, f: &mut Function, cx: &Context, copy: Value, callee: &Function, inst: Value) {
        let mut lists = [Word::ALIAS_SCOPE, Word::NOALIAS]
            .map(|kind| (kind, f.attachment(copy, kind).map(|list| self.renewed(cx, list))));
        if let Some(added) = self.of_parameters(cx, callee, inst) {
            for ((_, list), added) in lists.iter_mut().zip(added).filter(|entry| !entry.1.is_empty()) {
                let old = list.map_or(&[][..], |list| cx.md_items(list));
                if old.len() + added.len() <= MAX_SCOPES {
                    *list = Some(cx.md_tuple(old.iter().flatten().copied().chain(added)));
                }
            }
        }
        lists.into_iter().for_each(|(kind, list)| f.set_attachment(copy, kind, list));
    }

    /// The scopes of the parameters that an access is based on, and of those that it cannot be based on.
    fn of_parameters(&self, cx: &Context, callee: &Function, inst: Value) -> Option<[SmallVec<[MdId; 4]>; 2]> {
        let objects = underlying_objects(callee, callee.address(inst).filter(|_| !self.params.is_empty())?)?;
        let is_named =
            |&object: &Value| matches!(callee.op(object), Op::Arg(_)) || is_identified_object(callee, cx, object);
        let is_fetched = |&object: &Value| matches!(callee.op(object), Op::Load(_));
        let is_apart = |&&(param, _, escapes): &&(Value, MdId, bool)| {
            !objects.contains(&param)
                && objects.iter().all(|object| is_named(object) || (!escapes && is_fetched(object)))
        };
        let scope_of = |object: &Value| self.params.iter().find(|param| param.0 == *object).map(|param| param.1);
        let own = objects.iter().map(scope_of).collect::<Option<_>>().unwrap_or_default();
        Some([own, self.params.iter().filter(is_apart).map(|param| param.1).collect()])
    }
}
