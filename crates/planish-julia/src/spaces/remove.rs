//! `RemoveAddrspaces` and `RemoveJuliaAddrspaces`: renumber the address spaces of a whole module.

use planish_ir::address_space::{LOADED, TRACKED};
use planish_ir::{
    AttrListId, CallInfo, CastOp, Compound, ConstExpr, ConstKind, Constant, Context, EntityRef, Function, GlobalId,
    Intrinsic, Module, Op, Result, StructType, Type, TypeKind, Value,
};
use planish_pass::{Analyses, Environment, ModulePass, Stream};
use rustc_hash::FxHashMap;
use std::sync::Mutex;

pub(crate) enum Mapping {
    All,
    Julia,
    /// From and to.
    Listed(Vec<(u16, u16)>),
}

impl std::str::FromStr for Mapping {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let pair = |entry: &str| entry.split_once(':').and_then(|(from, to)| from.parse().ok().zip(to.parse().ok()));
        text.split('/').map(pair).collect::<Option<_>>().map(Self::Listed).ok_or(())
    }
}

impl Mapping {
    #[inline]
    fn space(&self, space: u32) -> u32 {
        match self {
            Self::Julia if !(TRACKED..=LOADED).contains(&space) => space,
            Self::Listed(pairs) => {
                pairs.iter().find(|pair| u32::from(pair.0) == space).map_or(space, |pair| pair.1.into())
            }
            _ => 0,
        }
    }
}

impl ModulePass for Mapping {
    fn run(&self, module: &mut Module, env: &Environment) -> Result<()> {
        let (ids, mut memo) = (module.cx.global_ids().to_vec(), Memo::default());
        for &id in &ids {
            let (global, mut mapper) =
                (module.cx.global(id), Mapper { mapping: self, cx: &module.cx, memo: &mut memo });
            let (ty, attrs) = (mapper.ty(global.ty), mapper.attrs(global.attrs));
            let operand = global.operand().map(|operand| mapper.constant(operand));
            let global = module.cx.global_mut(id);
            (global.ty, global.attrs, global.address_space) = (ty, attrs, self.space(global.address_space));
            global.operand_mut().into_iter().zip(operand).for_each(|(old, new)| *old = new);
        }
        let twins = rename_intrinsics(module, &ids);
        const BATCH: usize = 32;
        let (mut bodies, cx) = module.functions_mut();
        env.map_in_parallel(bodies.chunks_mut(BATCH).collect(), |batch| {
            let mut mapper = Mapper { mapping: self, cx, memo: &mut Memo::default() };
            batch.iter_mut().for_each(|body| mapper.body(body, &twins));
            Ok(())
        })?;
        module.retain_globals(|id| !twins.contains_key(&id));
        Ok(())
    }

    fn streams(&self, module: &Module, _: &Environment) -> bool {
        let stays =
            |&id: &GlobalId| self.space(module.cx.global(id).address_space) == module.cx.global(id).address_space;
        matches!(self, Self::Julia) && module.cx.global_ids().iter().all(stays)
    }

    /// The globals keep their types, which the passes before this one need, and which lay out and pass the same.
    fn start(&self, stream: &mut Stream) -> Result<()> {
        let idle = Mutex::new(Vec::<Memo>::new());
        stream.each_body(move |f: &mut Function, cx: &Context, _: &mut Analyses| {
            let mut memo = idle.lock().expect("no thread panicked").pop().unwrap_or_default();
            Mapper { mapping: &Self::Julia, cx, memo: &mut memo }.body(f, &FxHashMap::default());
            idle.lock().expect("no thread panicked").push(memo);
            Ok(())
        });
        Ok(())
    }
}

/// An overloaded intrinsic's name spells its types. Gives those whose new name another has, and that other.
fn rename_intrinsics(module: &mut Module, ids: &[GlobalId]) -> FxHashMap<GlobalId, GlobalId> {
    let mut twins = FxHashMap::default();
    for &id in ids {
        let (cx, global) = (&module.cx, module.cx.global(id));
        let is_overloaded = |intrinsic: &Intrinsic| {
            global.name.windows(2).any(|pair| pair[0] == b'p' && pair[1].is_ascii_digit())
                && *intrinsic != Intrinsic::Unknown
        };
        let Some(name) =
            global.intrinsic.filter(is_overloaded).and_then(|intrinsic| intrinsic.mangled_name(cx, global.ty))
        else {
            continue;
        };
        match cx.find_global(&name) {
            Some(twin) if twin != id && cx.global(twin).ty == global.ty => _ = twins.insert(id, twin),
            Some(_) => {}
            None => module.cx.rename_global(id, name.as_bytes()),
        }
    }
    twins
}

#[derive(Default)]
struct Memo {
    types: FxHashMap<Type, Type>,
    attrs: FxHashMap<AttrListId, AttrListId>,
}

struct Mapper<'a> {
    mapping: &'a Mapping,
    cx: &'a Context,
    memo: &'a mut Memo,
}

impl Mapper<'_> {
    #[inline]
    fn ty(&mut self, ty: Type) -> Type {
        match ty.address_space() {
            Some(space) => ty.with_scalar(Type::ptr(self.mapping.space(space))),
            None if ty.is_aggregate() || ty.kind() == TypeKind::Function => self.compound_type(ty),
            None => ty,
        }
    }

    fn compound_type(&mut self, ty: Type) -> Type {
        if let Some(&known) = self.memo.types.get(&ty) {
            return known;
        }
        let cx = self.cx;
        let mapped = if let Some((element, count)) = cx.as_array(ty) {
            cx.array_type(self.ty(element), count)
        } else if let Some(data) = cx.as_struct(ty) {
            cx.struct_type_from(StructType {
                fields: data.fields.iter().map(|&field| self.ty(field)).collect(),
                ..data.clone()
            })
        } else {
            let signature = cx.signature(ty);
            let params: Vec<Type> = signature.params.iter().map(|&param| self.ty(param)).collect();
            cx.function_type(self.ty(signature.result), &params, signature.variadic)
        };
        self.memo.types.insert(ty, mapped);
        mapped
    }

    fn attrs(&mut self, id: AttrListId) -> AttrListId {
        if let Some(&known) = self.memo.attrs.get(&id) {
            return known;
        }
        let (cx, mut mapped) = (self.cx, id);
        for (index, &set) in cx.attr_list(id).params.iter().enumerate() {
            if let Some(pointee) =
                cx.attr_set(set).pointee.map(|ty| self.ty(ty)).filter(|&ty| Some(ty) != cx.attr_set(set).pointee)
            {
                mapped = cx.edit_attrs(mapped, planish_ir::AttrSlot::Param(index), |set| set.pointee = Some(pointee));
            }
        }
        self.memo.attrs.insert(id, mapped);
        mapped
    }

    fn constant(&mut self, constant: Constant) -> Constant {
        let (cx, ty) = (self.cx, self.ty(constant.ty));
        match cx.as_compound(constant) {
            Some(Compound::Aggregate(members)) => {
                cx.const_aggregate(ty, members.iter().map(|&member| self.constant(member)).collect())
            }
            Some(Compound::Expr(expr)) => {
                let operands: Box<[Constant]> = expr.operands.iter().map(|&operand| self.constant(operand)).collect();
                if expr.op == Op::Cast(CastOp::AddrSpaceCast) && operands[0].ty == ty {
                    return operands[0];
                }
                cx.const_expr(ty, ConstExpr { op: self.op(expr.op), operands, ..*expr })
            }
            _ => Constant { ty, ..constant },
        }
    }

    #[inline]
    fn op(&mut self, op: Op) -> Op {
        let mut call = |info: CallInfo| CallInfo { ty: self.ty(info.ty), attrs: self.attrs(info.attrs), ..info };
        match op {
            Op::Call(info) => Op::Call(call(info)),
            Op::Invoke(info) => Op::Invoke(call(info)),
            Op::Gep(element) => Op::Gep(self.ty(element)),
            Op::Alloca(held, align) => Op::Alloca(self.ty(held), align),
            _ => op,
        }
    }

    fn body(&mut self, f: &mut Function, twins: &FxHashMap<GlobalId, GlobalId>) {
        let (cx, mut casts) = (self.cx, Vec::new());
        for value in (0..f.value_count()).map(Value::new) {
            if !f.is_constant(value) && !f.is_erased(value) {
                f.set_type(value, self.ty(f.ty(value)));
                match f.op(value) {
                    Op::Cast(CastOp::AddrSpaceCast) => casts.push(value),
                    op @ (Op::Call(_) | Op::Invoke(_) | Op::Gep(_) | Op::Alloca(..)) => f.set_op(value, self.op(op)),
                    _ => {}
                }
            }
        }
        f.map_constants(cx, |constant| match constant.kind {
            ConstKind::Global(id) if twins.contains_key(&id) => cx.const_global(twins[&id]),
            _ => self.constant(constant),
        });
        for cast in casts {
            if f.ty(f.operand(cast, 0)) == f.ty(cast) && f.operand(cast, 0) != cast {
                f.replace(cast, f.operand(cast, 0));
            }
        }
    }
}
