//! The rules for functions, variables and aliases as a whole.

use super::{Verdict, attributes, require};
use crate::{Attr, AttrSlot, Compound, ConstKind, Context, GlobalId, GlobalKind, Linkage, Type, TypeKind, Visibility};

pub fn check_global(cx: &Context, id: GlobalId) -> Verdict {
    let global = cx.global(id);
    let linkage = global.linkage;
    if global.is_declaration() {
        require!(matches!(linkage, Linkage::External | Linkage::ExternWeak), "a declaration must be external");
        require!(global.comdat.is_none(), "a declaration cannot be in a comdat");
    } else {
        require!(linkage != Linkage::ExternWeak, "a definition cannot be `extern_weak`");
    }
    require!(!linkage.is_local() || global.visibility == Visibility::Default, "a local symbol has default visibility");
    let is_variable = matches!(global.kind, GlobalKind::Variable { .. });
    require!(is_variable || !matches!(linkage, Linkage::Common | Linkage::Appending), "this linkage is for variables");
    match global.kind {
        GlobalKind::Function { defined, .. } => {
            let signature = cx.signature(global.ty);
            attributes::check_list(cx, global.attrs, signature.result, signature.params.iter().copied())?;
            let own = cx.attrs(global.attrs, AttrSlot::Function);
            require!(!own.has(Attr::OptNone) || own.has(Attr::NoInline), "`optnone` needs `noinline`");
            require!(!defined || !global.name.starts_with(b"llvm."), "an intrinsic cannot be defined");
            let special = |ty: &Type| [Type::METADATA, Type::TOKEN, Type::LABEL].contains(ty);
            match global.intrinsic {
                Some(intrinsic) => {
                    require!(intrinsic.overloads(cx, global.ty).is_some(), "wrong type for this intrinsic")
                }
                None => require!(
                    !signature.params.iter().chain([&signature.result]).any(special),
                    "only intrinsics take or give tokens and metadata"
                ),
            }
        }
        GlobalKind::Variable { init, constant, .. } => {
            let holds_value = cx.is_sized(global.ty) || (init.is_none() && global.ty.is_aggregate());
            require!(holds_value, "a variable cannot have type {}", cx.type_name(global.ty));
            require!(init.is_none_or(|init| init.ty == global.ty), "the initializer has the wrong type");
            let zeroed = !constant && init.is_some_and(|init| init.is_zero());
            require!(linkage != Linkage::Common || zeroed, "a common variable must be zero and not constant");
            let is_array = global.ty.kind() == TypeKind::Array;
            require!(linkage != Linkage::Appending || is_array, "an appending variable must be an array");
        }
        GlobalKind::Alias(mut target) | GlobalKind::IFunc(mut target) => {
            require!(target.ty.is_ptr(), "an alias must stand for a pointer");
            const MAX_CHAIN: usize = 1000;
            for _ in 0..MAX_CHAIN {
                target = match (target.kind, cx.as_compound(target)) {
                    (ConstKind::Global(next), _) => match cx.global(next).kind {
                        GlobalKind::Alias(further) => further,
                        _ if cx.global(next).is_declaration() => break,
                        _ => return Ok(()),
                    },
                    (_, Some(Compound::Expr(expr))) => expr.operands[0],
                    _ => break,
                };
            }
            return Err("an alias must lead to a definition".into());
        }
    }
    Ok(())
}
