//! `JuliaMultiVersioning`: clones the functions of an image for several CPUs, and writes the tables from which Julia's
//! loader picks among them.
//!
//! Target 0 is the original. It and each target that clones everything head a group. The other members of a group
//! clone only what gains from it, so the head's code reaches those functions through slots that the loader fills.

mod annotate;
mod calls;
mod clones;
mod tables;

use planish_ir::{AttrSlot, Context, Error, GlobalId, MdId, Module, Result, Type};
use planish_pass::{Analyses, Environment, FunctionPass, ModulePass, Stream};

/// The bits of `Target::flags`.
mod flag {
    pub const CLONE_ALL: u64 = 1 << 1;
    pub const MATH: u64 = 1 << 2;
    pub const LOOP: u64 = 1 << 3;
    pub const VECTORS: u64 = 1 << 4;
    pub const OPTIMIZE_SIZE: u64 = 1 << 6;
    pub const MINIMIZE_SIZE: u64 = 1 << 7;
    pub const ASKS_CPU: u64 = 1 << 8;
    pub const HALF: u64 = 1 << 9;
    pub const BFLOAT: u64 = 1 << 10;
}

/// The targets that a function is cloned for, as bits in hexadecimal.
const CLONES: &str = "julia.mv.clones";
/// Marks a function that needs a slot.
const NEEDS_SLOT: &str = "julia.mv.reloc";
const ANNOTATED: &str = "julia.mv.annotated";
const MAX_TARGETS: usize = u64::BITS as usize;

struct Target {
    cpu: String,
    features: String,
    /// The head of its group, which may be itself.
    head: usize,
    flags: u64,
}

fn targets(cx: &Context) -> Result<Vec<Target>> {
    let invalid = || Error::new(format!("the module flag `julia.mv.specs` must list 1 to {MAX_TARGETS} valid targets"));
    let (specs, mut targets) = (cx.md_items(cx.module_flag("julia.mv.specs").ok_or_else(invalid)?), Vec::new());
    for &spec in specs.iter().take(MAX_TARGETS) {
        targets.push(spec.and_then(|spec| target(cx, spec, &targets)).ok_or_else(invalid)?);
    }
    (1..=MAX_TARGETS).contains(&specs.len()).then_some(targets).ok_or_else(invalid)
}

fn target(cx: &Context, spec: MdId, earlier: &[Target]) -> Option<Target> {
    let text = |index| str::from_utf8(cx.md_as_string(cx.md_item(spec, index)?)?).ok().map(String::from);
    let (base, flags) = (cx.md_as_int(cx.md_item(spec, 2)?)? as usize, cx.md_as_int(cx.md_item(spec, 3)?)?);
    let is_head = earlier.is_empty() || flags & flag::CLONE_ALL != 0;
    let head =
        if is_head { earlier.len() } else { earlier.get(base).map(|base| base.head).filter(|&head| head == base)? };
    Some(Target { cpu: text(0)?, features: text(1)?, head, flags })
}

fn is_set(cx: &Context, key: &str) -> bool {
    cx.module_flag(key).and_then(|value| cx.md_as_int(value)).is_some_and(|value| value != 0)
}

/// `on_conflict` is LLVM's number for what linking does when two modules disagree.
fn set_flag(cx: &mut Context, key: &str, on_conflict: i64) {
    let [on_conflict, one] = [on_conflict, 1].map(|number| cx.md_value(cx.const_int(Type::I32, number)));
    let flag = cx.md_tuple([on_conflict, cx.md_string(key), one]);
    let lists = cx.named_metadata.iter_mut().filter(|list| &*list.0 == b"llvm.module.flags");
    lists.take(1).for_each(|list| list.1.push(flag));
}

fn mark<'c>(cx: &'c Context, id: GlobalId, key: &str) -> Option<&'c str> {
    cx.attrs(cx.global(id).attrs, AttrSlot::Function).string(key)
}

fn set_mark(cx: &mut Context, id: GlobalId, key: &str, value: &str) {
    cx.global_mut(id).attrs = cx.edit_attrs(cx.global(id).attrs, AttrSlot::Function, |set| set.set_string(key, value));
}

pub(crate) struct MultiVersioning {
    /// The module need not be an image: without a table of functions it is left alone.
    pub external: bool,
}

impl MultiVersioning {
    fn applies_to(&self, cx: &Context) -> bool {
        is_set(cx, "julia.mv.enable") && (!self.external || tables::function_list(cx).is_some())
    }

    /// Does all but the editing of bodies, and gives the pass for that if any need it.
    fn clone_functions(&self, module: &mut Module) -> Result<Option<calls::Redirect>> {
        if is_set(&module.cx, "julia.mv.skipcloning") {
            return Ok(None);
        }
        let targets = targets(&module.cx)?;
        let mut listed = tables::Listed::take(module, self.external)?;
        let versions = clones::make(module, &targets, &mut listed)?;
        listed.write(&mut module.cx, &targets, &versions);
        Ok((!versions.is_empty()).then(|| calls::Redirect::new(targets, versions)))
    }
}

impl ModulePass for MultiVersioning {
    fn run(&self, module: &mut Module, env: &Environment) -> Result<()> {
        if !self.applies_to(&module.cx) {
            return Ok(());
        }
        if !is_set(&module.cx, ANNOTATED) {
            annotate::run(module, &targets(&module.cx)?);
        }
        let Some(redirect) = self.clone_functions(module)? else { return Ok(()) };
        let (bodies, cx) = module.functions_mut();
        let run = |f: &mut planish_ir::Function| {
            redirect.run(f, cx, &mut Analyses::new(env)).map_err(|error| error.in_function(&cx.global(f.id()).name))
        };
        env.map_in_parallel(bodies, run).map(drop)
    }

    fn streams(&self, module: &Module, _: &Environment) -> bool {
        !self.applies_to(&module.cx) || is_set(&module.cx, ANNOTATED)
    }

    fn start(&self, stream: &mut Stream) -> Result<()> {
        if self.applies_to(&stream.module.cx)
            && let Some(redirect) = self.clone_functions(stream.module)?
        {
            stream.each_body(redirect);
        }
        Ok(())
    }
}
