//! Vector variants of functions, which a call names in its `vector-function-abi-variant` attribute.

use planish_ir::{AttrSlot, CallInfo, Context, Function, GlobalId, Op, Result, Type, Value};
use planish_pass::Analyses;
use planish_target::{Arch, Feature};

const ATTRIBUTE: &str = "vector-function-abi-variant";
/// What every version of glibc's libmvec has.
const LIBMVEC: [(&str, usize); 5] = [("sin", 1), ("cos", 1), ("exp", 1), ("log", 1), ("pow", 2)];

/// `inject-tli-mappings`
pub fn inject(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    if !analyses.env.libmvec || analyses.env.target.arch != Arch::X86_64 {
        return Ok(());
    }
    let sets = [('b', 128), ('d', 256)];
    let sets = &sets[..1 + usize::from(analyses.features(f, cx).has(Feature::Avx2))];
    for call in f.all_insts().collect::<Vec<_>>() {
        let (Op::Call(info), Some(callee), ty @ (Type::FLOAT | Type::DOUBLE)) =
            (f.op(call), f.callee(call), f.ty(call))
        else {
            continue;
        };
        let (global, suffix) = (cx.global(callee), if ty == Type::FLOAT { "f" } else { "" });
        let scalar = global.display_name();
        let stem =
            global.intrinsic.map_or(scalar.strip_suffix(suffix), |intrinsic| intrinsic.name().strip_prefix("llvm."));
        let Some(&(stem, arity)) = LIBMVEC.iter().find(|row| Some(row.0) == stem && global.is_declaration()) else {
            continue;
        };
        if info.ty != cx.function_type(ty, &vec![ty; arity], false)
            || f.call_has(cx, call, AttrSlot::Function, planish_ir::Attr::NoBuiltin)
        {
            continue;
        }
        let variants = sets.iter().map(|(set, bits)| {
            let (lanes, params) = (bits / ty.scalar_bits(), "v".repeat(arity));
            let (name, vector) = (format!("_ZGV{set}N{lanes}{params}_{stem}{suffix}"), ty.with_lanes(lanes));
            cx.declare_function(&name, cx.function_type(vector, &vec![vector; arity], false));
            format!("_ZGV_LLVM_N{lanes}{params}_{scalar}({name})")
        });
        let text = variants.collect::<Vec<_>>().join(",");
        let attrs = cx.edit_attrs(info.attrs, AttrSlot::Function, |set| set.set_string(ATTRIBUTE, &text));
        f.set_op(call, Op::Call(CallInfo { attrs, ..info }));
    }
    Ok(())
}

pub fn has_variants(f: &Function, cx: &Context, call: Value) -> bool {
    f.call_attrs(cx, call, AttrSlot::Function)[0].string(ATTRIBUTE).is_some()
}

/// The unmasked variant of a call's callee that takes vectors of `lanes` for all its arguments.
pub fn variant(f: &Function, cx: &Context, call: Value, lanes: u32) -> Option<GlobalId> {
    let prefix = format!("_ZGV_LLVM_N{lanes}{}_", "v".repeat(f.call_args(call).len()));
    let entry = f.call_attrs(cx, call, AttrSlot::Function)[0]
        .string(ATTRIBUTE)?
        .split(',')
        .find(|entry| entry.starts_with(&prefix))?;
    let params: Vec<Type> = f.call_args(call).iter().map(|&arg| f.ty(arg).with_lanes(lanes)).collect();
    let ty = cx.function_type(f.ty(call).with_lanes(lanes), &params, false);
    let id = cx.declare_function(entry.split_once('(')?.1.strip_suffix(')')?, ty);
    (cx.global(id).ty == ty).then_some(id)
}
