//! Gives the plugins the forms that the pass manager knows.

use super::editor::Session;
use super::{Editor, Loop, Pass, Plugins, View};
use crate::handles::Stamp;
use crate::{Block, Error, Module, Runtime, Value};
use planish_ir as ir;
use planish_pass::{Analyses, Element, Environment, FunctionPass, ModulePass, Params, Scheduled};
use planish_rewrite::loops::{LoopContext, LoopPass};

/// The plugins of one run.
#[derive(Clone, Copy)]
pub(crate) struct Installed<'a> {
    pub plugins: &'a Plugins,
    pub module: Stamp,
    pub runtime: Option<&'a Runtime>,
}

fn schedule<P: ?Sized>(element: &Element, pass: Box<P>) -> ir::Result<Scheduled<P>> {
    Params::new(element).finish()?;
    Ok(Scheduled::new(element, false, pass))
}

fn blame(name: &str, error: ir::Error) -> ir::Error {
    ir::Error::new(format!("pass `{name}`: {}", error.message()))
}

impl Installed<'_> {
    pub fn check_names(&self, is_built_in: impl Fn(&str) -> bool) -> ir::Result<()> {
        let names = || self.plugins.passes.iter().map(|pass| pass.0.as_str());
        let is_spellable =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let is_taken = |name: &str| is_built_in(name) || names().filter(|&other| other == name).count() > 1;
        match names().find(|name| !is_spellable(name) || is_taken(name)) {
            Some(name) => {
                Err(ir::Error::new(format!("`{name:.80}` cannot name a pass: it is taken, or is not one word")))
            }
            None => Ok(()),
        }
    }

    fn find(&self, element: &Element) -> Option<Pass> {
        let found = self.plugins.passes.iter().find(|pass| pass.0 == element.name && element.children.is_none());
        found.map(|pass| pass.1.clone())
    }

    /// The kind of pass that has this name.
    pub fn kind_of(&self, name: &str) -> Option<&'static str> {
        self.plugins.passes.iter().find(|pass| pass.0 == name).map(|pass| match pass.1 {
            Pass::Function(_) => "function",
            Pass::Loop(_) => "loop",
            Pass::Module(_) => "module",
        })
    }

    pub fn function_pass(&self, element: &Element) -> Option<ir::Result<Scheduled<dyn FunctionPass>>> {
        let (Pass::Function(pass), name, module) = (self.find(element)?, element.name.clone(), self.module) else {
            return None;
        };
        Some(schedule(
            element,
            Box::new(move |f: &mut ir::Function, cx: &ir::Context, analyses: &mut Analyses| {
                let session = analyses.get::<Session>(f, cx);
                Editor::run(f, cx, &session, module, |editor| pass(editor)).map_err(|error| blame(&name, error))
            }),
        ))
    }

    pub fn loop_pass(&self, element: &Element) -> Option<ir::Result<Scheduled<dyn LoopPass>>> {
        let (Pass::Loop(pass), name, module) = (self.find(element)?, element.name.clone(), self.module) else {
            return None;
        };
        Some(schedule(
            element,
            Box::new(move |f: &mut ir::Function, cx: &ir::Context, at: &mut LoopContext| {
                let (session, current) = (at.analyses.get::<Session>(f, cx), &at.current);
                let handle = |block: ir::Block| Block::new(session.stamp, block);
                let [preheader, header, latch] = [current.preheader, current.header, current.latch].map(handle);
                let given =
                    Loop { preheader, header, latch, blocks: current.blocks().iter().copied().map(handle).collect() };
                Editor::run(f, cx, &session, module, |editor| pass(editor, &given)).map_err(|error| blame(&name, error))
            }),
        ))
    }

    pub fn module_pass(&self, element: &Element) -> Option<ir::Result<Scheduled<dyn ModulePass>>> {
        let (Pass::Module(pass), name, stamp) = (self.find(element)?, element.name.clone(), self.module) else {
            return None;
        };
        let runtime = self.runtime.cloned();
        Some(schedule(
            element,
            Box::new(move |module: &mut ir::Module, env: &Environment| {
                let empty = || ir::Module::new(ir::DataLayout::default());
                let mut lent = Module::around(std::mem::replace(module, empty()), stamp);
                // Once references are lowered, no more can be built.
                lent.facts.runtime = runtime.clone().filter(|_| lent.ir.get_mut().cx.layout.has_julia_address_spaces());
                pass(&mut lent).map_err(|error| blame(&name, Error::into_cause(error)))?;
                if lent.facts.stamp != stamp {
                    return Err(blame(&name, ir::Error::new("a pass cannot exchange the module for another")));
                }
                *module = lent.ir.into_inner();
                // The pass may have taken the address of any variable.
                env.set_module_facts::<planish_analysis::facts::GlobalFacts>(None);
                Ok(())
            }),
        ))
    }

    /// Puts the analyses and decisions in `env`, and internalizes.
    pub fn prepare(&self, module: &mut ir::Module, env: &mut Environment) {
        let (analyses, stamp) = (self.plugins.alias_analyses.clone(), self.module);
        if !analyses.is_empty() {
            env.hooks.are_disjoint = Some(std::sync::Arc::new(move |f, cx, first, second| {
                let view = View { f, cx, stamp: Stamp::fresh(), module: stamp };
                let [first, second] = [first, second].map(|pointer| Value::new(view.stamp, pointer));
                analyses.iter().any(|are_disjoint| are_disjoint(&view, first, second))
            }));
        }
        if let Some(decide) = self.plugins.inliner.clone() {
            env.hooks.should_inline = Some(Box::new(move |caller, callee, cx| {
                let [caller, callee] = [caller, callee].map(|f| View { f, cx, stamp: Stamp::fresh(), module: stamp });
                decide(&caller, &callee)
            }));
        }
        if let Some(stays_visible) = &self.plugins.exported {
            planish_ipo::internalize(module, |name| stays_visible(&String::from_utf8_lossy(name)));
        }
    }
}
