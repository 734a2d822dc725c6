//! The public API, used as a front end uses it.
#![allow(unsafe_code, reason = "these run compiled code")]

mod builder;
mod c_calls;
mod jit;
mod plugins;

use planish::{Level, Options};

fn at_level(level: Level) -> Options {
    let mut options = Options::default();
    (options.level, options.diagnostics.verify_each) = (level, true);
    options
}

#[track_caller]
fn assert_fails<T>(result: Result<T, planish::Error>, message: &str) {
    let error = result.err().expect("it must fail").to_string();
    assert!(error.contains(message), "{error}");
}
