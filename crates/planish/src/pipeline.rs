//! Turns pipeline text into passes. A pass of a smaller unit nests itself where it stands.

use crate::Options;
use crate::passes::{self, function_passes, loop_passes, module_passes};
use crate::plugins::Installed;
use crate::schedules::{self, MARKERS};
use planish_ipo::{CgsccAdaptor, SCC_PASSES};
use planish_ir::{Context, Error, Function, Result};
use planish_pass::{Analyses, Element, FunctionPass, ModulePass, ModulePipeline, PassInfo, Scheduled, parse_pipeline};
use planish_rewrite::loops::{LoopAdaptor, LoopPass};

pub(crate) fn build(text: &str, options: &Options, own: Installed) -> Result<ModulePipeline> {
    own.check_names(passes::is_built_in)?;
    let mut pipeline = ModulePipeline::default();
    add_module_level(&mut pipeline, &parse_pipeline(text)?, Some(options), own)?;
    Ok(pipeline)
}

/// `options` is `None` inside a built-in pipeline, whose extensions cannot hold another.
fn add_module_level(
    pipeline: &mut ModulePipeline,
    elements: &[Element],
    options: Option<&Options>,
    own: Installed,
) -> Result<()> {
    for element in elements {
        match (element.name.as_str(), &element.children, options) {
            ("module", Some(children), _) => add_module_level(pipeline, children, options, own)?,
            ("cgscc", Some(children), _) => pipeline.push_module_pass(cgscc_adaptor(children, own)?),
            (name, None, _) if SCC_PASSES.iter().any(|pass| pass.name == name) => {
                pipeline.push_module_pass(cgscc_adaptor(std::slice::from_ref(element), own)?)
            }
            ("default" | "julia", None, Some(options)) => {
                add_module_level(pipeline, &schedules::expand(element, options)?, None, own)?
            }
            _ => match find(module_passes(), element).or_else(|| own.module_pass(element)) {
                Some(pass) => pipeline.push_module_pass(pass?),
                None => function_level(std::slice::from_ref(element), "here", own)?
                    .into_iter()
                    .for_each(|pass| pipeline.push_function_pass(pass)),
            },
        }
    }
    Ok(())
}

fn cgscc_adaptor(elements: &[Element], own: Installed) -> Result<Scheduled<dyn ModulePass>> {
    let mut adaptor = CgsccAdaptor::default();
    for element in elements {
        match find(SCC_PASSES.iter(), element) {
            Some(pass) => adaptor.push_scc_pass(pass?),
            None => function_level(std::slice::from_ref(element), "in `cgscc(...)`", own)?
                .into_iter()
                .for_each(|pass| adaptor.push_function_pass(pass)),
        }
    }
    Ok(Scheduled::new(&Element::adaptor("cgscc", elements.to_vec()), true, Box::new(adaptor)))
}

fn function_level(elements: &[Element], place: &str, own: Installed) -> Result<Vec<Scheduled<dyn FunctionPass>>> {
    let mut passes = Vec::new();
    for element in elements {
        match (element.name.as_str(), &element.children) {
            ("function", Some(children)) => passes.extend(function_level(children, "in `function(...)`", own)?),
            ("loop" | "loop-mssa", Some(children)) => passes.extend(loop_adaptor(children, own)?),
            (name, Some(_)) => return Err(Error::new(format!("`{name:.80}(...)` cannot stand {place}"))),
            (name, None) if MARKERS.contains(&name) => {
                let nothing = |_: &mut Function, _: &Context, _: &mut Analyses| Ok(());
                passes.push(Scheduled::new(element, true, Box::new(nothing) as Box<dyn FunctionPass>));
            }
            (name, None) => match find(function_passes(), element).or_else(|| own.function_pass(element)) {
                Some(pass) => passes.push(pass?),
                None if loop_passes().any(|pass| pass.name == name) || own.kind_of(name) == Some("loop") => {
                    passes.extend(loop_adaptor(std::slice::from_ref(element), own)?)
                }
                None => return Err(misplaced(name, place, own)),
            },
        }
    }
    Ok(passes)
}

fn loop_adaptor(elements: &[Element], own: Installed) -> Result<Option<Scheduled<dyn FunctionPass>>> {
    let schedule = |element: &Element| {
        let found = find(loop_passes(), element).or_else(|| own.loop_pass(element));
        found.unwrap_or_else(|| Err(misplaced(&element.name, "in `loop(...)`", own)))
    };
    let passes: Vec<Scheduled<dyn LoopPass>> = elements.iter().map(schedule).collect::<Result<_>>()?;
    let (whole, required) = (Element::adaptor("loop", elements.to_vec()), passes.iter().any(|pass| pass.required));
    Ok((!passes.is_empty())
        .then(|| Scheduled::new(&whole, required, Box::new(LoopAdaptor::new(passes)) as Box<dyn FunctionPass>)))
}

fn misplaced(name: &str, place: &str, own: Installed) -> Error {
    match own.kind_of(name) {
        Some(kind) => Error::new(format!("`{name}` is a {kind} pass, and cannot stand {place}")),
        None => passes::misplaced(name, place),
    }
}

fn find<P: ?Sized + 'static>(
    mut table: impl Iterator<Item = &'static PassInfo<P>>,
    element: &Element,
) -> Option<Result<Scheduled<P>>> {
    // LLVM spells the passes that compute or print an analysis with it as their parameter.
    let plain = |name: String| Element { name, params: Vec::new(), children: None };
    let element = match (element.name.as_str(), &*element.params) {
        _ if element.children.is_some() => return None,
        ("require", [analysis]) if analysis == "globals-aa" => &plain(analysis.clone()),
        ("print", [analysis]) => &plain(format!("print-{analysis}")),
        _ => element,
    };
    table.find(|pass| pass.name == element.name).map(|pass| pass.schedule(element))
}
