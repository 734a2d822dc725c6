//! How a crate offers its passes by name.

use crate::Element;
use planish_ir::{Error, Result};
use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};

/// A row of a crate's table of passes. `P` is the kind of pass, such as `dyn FunctionPass`.
pub struct PassInfo<P: ?Sized> {
    pub name: &'static str,
    /// One line for `-print-passes`.
    pub about: &'static str,
    /// Runs on `optnone` functions, and is never bisected away.
    pub required: bool,
    pub build: fn(&Params) -> Result<Box<P>>,
}

impl<P: ?Sized> PassInfo<P> {
    pub const fn new(name: &'static str, about: &'static str, build: fn(&Params) -> Result<Box<P>>) -> Self {
        Self { name, about, required: false, build }
    }

    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// Builds the pass with the element's parameters, all of which it must know.
    pub fn schedule(&self, element: &Element) -> Result<Scheduled<P>> {
        let params = Params::new(element);
        let pass = (self.build)(&params)?;
        params.finish()?;
        Ok(Scheduled::new(element, self.required, pass))
    }
}

/// A pass in a pipeline.
pub struct Scheduled<P: ?Sized> {
    pub name: String,
    pub required: bool,
    /// Holds other passes, which are watched and timed in its place.
    pub(crate) is_adaptor: bool,
    /// Equal for passes with equal text, which do the same.
    pub(crate) key: u64,
    pub pass: Box<P>,
}

impl<P: ?Sized> Scheduled<P> {
    /// For an element with children, `required` must be set if any of them is required.
    pub fn new(element: &Element, required: bool, pass: Box<P>) -> Self {
        let mut hasher = DefaultHasher::new();
        element.hash(&mut hasher);
        let is_adaptor = element.children.is_some();
        Self { name: element.name.clone(), required, is_adaptor, key: hasher.finish(), pass }
    }
}

/// The `<a;no-b;c=1>` after a pass's name. A parameter that the pass does not ask about is an error.
pub struct Params<'a> {
    element: &'a Element,
    asked: RefCell<Vec<&'static str>>,
}

impl<'a> Params<'a> {
    pub fn new(element: &'a Element) -> Self {
        Self { element, asked: RefCell::default() }
    }

    /// `name` or `no-name` (also `no_name`, as Julia spells it); the last one given wins.
    pub fn flag(&self, name: &'static str, default: bool) -> bool {
        self.asked.borrow_mut().push(name);
        let setting = |param: &String| (param == name || negated(param) == Some(name)).then(|| param == name);
        self.element.params.iter().rev().find_map(setting).unwrap_or(default)
    }

    /// `name=value`
    pub fn value<T: std::str::FromStr>(&self, name: &'static str) -> Result<Option<T>> {
        self.asked.borrow_mut().push(name);
        let given = self.element.params.iter().rev().find_map(|param| param.strip_prefix(name)?.strip_prefix('='));
        let invalid = |text| Error::new(format!("invalid value `{text}` for `{name}` of `{}`", self.element.name));
        given.map(|text| text.parse().map_err(|_| invalid(text))).transpose()
    }

    /// Refuses the parameters that nothing asked about.
    pub fn finish(self) -> Result<()> {
        let asked = self.asked.into_inner();
        let is_known = |param: &&String| {
            let name = param.split('=').next().unwrap_or_default();
            asked.contains(&name) || negated(param).is_some_and(|name| asked.contains(&name))
        };
        let Some(unknown) = self.element.params.iter().find(|param| !is_known(param)) else { return Ok(()) };
        let known = if asked.is_empty() { "it takes none".into() } else { format!("known: {}", asked.join(", ")) };
        Err(Error::new(format!("unknown parameter `{unknown}` of `{}`; {known}", self.element.name)))
    }
}

fn negated(param: &str) -> Option<&str> {
    param.strip_prefix("no-").or_else(|| param.strip_prefix("no_"))
}
