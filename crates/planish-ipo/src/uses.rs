//! How the module uses each global. Globals have no use lists, so module passes start from this.

use planish_analysis::facts::underlying_object;
use planish_ir::{Constant, Context, EntityRef, Function, GlobalId, GlobalKind, Intrinsic, Module, Op, Use, Value};

/// An instruction of a function.
pub(crate) type Site = (GlobalId, Value);

#[derive(Clone, Default)]
pub(crate) struct Uses {
    /// Calls by name, with the function's own type.
    pub calls: Vec<Site>,
    /// Loads and copies from a variable, and stores, fills and copies into it. None is volatile or ordered.
    pub reads: Vec<Site>,
    pub writes: Vec<Site>,
    /// Any other use, in code or in a global, or a linkage that lets other modules use it.
    pub escapes: bool,
}

pub(crate) struct ModuleUses(Vec<Uses>);

impl std::ops::Index<GlobalId> for ModuleUses {
    type Output = Uses;

    fn index(&self, id: GlobalId) -> &Uses {
        &self.0[id.index()]
    }
}

impl ModuleUses {
    pub fn new(module: &Module) -> Self {
        let (cx, mut uses) = (&module.cx, Self(vec![Uses::default(); module.cx.global_count()]));
        for &id in cx.global_ids() {
            uses.0[id.index()].escapes |= !cx.global(id).linkage.is_local();
            cx.global(id).operand().into_iter().for_each(|operand| uses.escape(cx, operand));
        }
        for f in module.functions() {
            for user in f.all_insts() {
                for (index, &operand) in f.operands(user).iter().enumerate() {
                    if f.is_constant(operand) && !matches!(f.op(operand), Op::Int(_) | Op::Float(_) | Op::Zero) {
                        uses.add(f, cx, operand, Use { user, index });
                    }
                }
            }
        }
        uses
    }

    fn escape(&mut self, cx: &Context, constant: Constant) {
        cx.visit_globals(constant, &mut |id| self.0[id.index()].escapes = true);
    }

    fn add(&mut self, f: &Function, cx: &Context, operand: Value, at: Use) {
        let is_known = match f.op(underlying_object(f, operand)) {
            Op::Global(id, _) if matches!(cx.global(id).kind, GlobalKind::Variable { .. }) => {
                let is_plain = f.operands(operand).iter().skip(1).all(|&index| f.as_unsigned(index).is_some());
                is_plain && (self.0[id.index()].escapes || self.0[id.index()].add_access(f, at, 0))
            }
            Op::Global(id, _) => {
                let is_call = at.index == 0
                    && f.callee(at.user) == Some(id)
                    && f.op(at.user).call_info().is_some_and(|info| info.ty == cx.global(id).ty);
                self.0[id.index()].calls.extend(is_call.then_some((f.id(), at.user)));
                is_call
            }
            _ => false,
        };
        f.as_constant(operand).filter(|_| !is_known).into_iter().for_each(|constant| self.escape(cx, constant));
    }
}

impl Uses {
    /// Says whether the use only accesses the variable.
    fn add_access(&mut self, f: &Function, at: Use, depth: u32) -> bool {
        const MAX_DEPTH: u32 = 6;
        let list = match (f.op(at.user), f.intrinsic(at.user), at.index) {
            (Op::Load(access), ..) if access.is_simple() => &mut self.reads,
            (Op::Store(access), _, 1) if access.is_simple() => &mut self.writes,
            (Op::Gep(_), _, 0) => {
                return depth < MAX_DEPTH && f.uses(at.user).all(|next| self.add_access(f, next, depth + 1));
            }
            (Op::Call(_), Some(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet), 1 | 2)
                if !f.is_volatile(at.user) =>
            {
                if at.index == 1 {
                    &mut self.writes
                } else {
                    &mut self.reads
                }
            }
            _ => return false,
        };
        list.push((f.id(), at.user));
        true
    }
}
