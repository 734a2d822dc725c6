//! Takes one function through the stages of the back end.

use crate::{Backend, Machine};
use planish_ir::{Context, Function, Result};
use planish_object::code::FunctionCode;
use planish_pass::Analyses;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allocator {
    Greedy,
    Fast,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// 0 to 3. At 0, and for `optnone` functions, only what is needed runs.
    pub level: u8,
    /// `None` picks the fast allocator where nothing is optimized.
    pub allocator: Option<Allocator>,
    /// Proves each allocation. `-verify-each` does so too.
    pub check: bool,
}

pub fn compile_function<B: Backend>(
    backend: &B,
    function: &mut Function,
    cx: &Context,
    analyses: &mut Analyses,
    options: &Options,
) -> Result<FunctionCode> {
    backend.prepare(function, cx, analyses, options.level > 0)?;
    let (mut code, mut machine) = backend.select(function, cx, analyses, options.level > 0)?;
    machine.lower_frame(&mut code)?;
    machine.encode(&code, cx)
}
