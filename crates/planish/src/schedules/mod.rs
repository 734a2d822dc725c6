//! The built-in pipelines, written in the syntax that users write.

mod default;
mod julia;

pub(crate) use julia::MARKERS;

use crate::{ExtensionPoint, Options};
use planish_ir::Result;
use planish_pass::{Element, Params, parse_pipeline};

/// The passes that `julia<...>` or `default<...>` stands for.
pub(crate) fn expand(element: &Element, options: &Options) -> Result<Vec<Element>> {
    let (params, mut schedule) = (Params::new(element), Schedule { options, open: vec![Vec::new()], failure: None });
    match element.name.as_str() {
        "julia" => julia::schedule(&mut schedule, &params)?,
        _ => default::schedule(&mut schedule, &params)?,
    }
    params.finish()?;
    schedule.failure.map_or(Ok(schedule.open.concat()), Err)
}

/// A pipeline being put together.
struct Schedule<'a> {
    options: &'a Options,
    /// The elements so far, and those of each adaptor that is still open.
    open: Vec<Vec<Element>>,
    /// The first extension that could not be read.
    failure: Option<planish_ir::Error>,
}

impl Schedule<'_> {
    fn push(&mut self, elements: Vec<Element>) {
        self.open.last_mut().expect("the pipeline itself is open").extend(elements);
    }

    fn add(&mut self, passes: &str) {
        self.push(parse_pipeline(passes).expect("built-in pipelines are well formed"));
    }

    fn add_if(&mut self, condition: bool, passes: &str) {
        if condition {
            self.add(passes);
        }
    }

    /// Puts what `inside` adds in an adaptor such as `loop(...)`.
    fn nest(&mut self, adaptor: &str, inside: impl FnOnce(&mut Self)) {
        self.open.push(Vec::new());
        inside(self);
        let children = self.open.pop().filter(|children| !children.is_empty());
        self.push(children.map(|children| Element::adaptor(adaptor, children)).into_iter().collect());
    }

    fn extend(&mut self, point: ExtensionPoint) {
        for (_, text) in self.options.extensions.iter().filter(|extension| extension.0 == point) {
            match parse_pipeline(text) {
                Ok(elements) => self.push(elements),
                Err(error) => _ = self.failure.get_or_insert(error),
            }
        }
    }
}
