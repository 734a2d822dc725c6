//! Compiles formulas one after another, as a REPL would. Each may call the host, and the formulas before it.
#![allow(unsafe_code, reason = "this runs compiled code")]

use planish::{Error, Jit, Module, Operator, Options, Signature, Type};

extern "C" fn show(value: f64) -> f64 {
    println!("{value}");
    value
}

/// A function of `x`, from words in postfix order. A word that is no number or operator names a function.
fn compile(name: &str, formula: &str) -> Result<Module, Error> {
    let (module, signature) = (Module::new(name)?, Signature::new(&[Type::F64], Type::F64));
    let b = module.define(module.declare_function(name, &signature)?)?;
    let mut stack = Vec::new();
    for word in formula.split_whitespace() {
        let mut pop = || stack.pop().ok_or_else(|| Error::new(format!("`{word}` lacks an operand")));
        let value = match (word, word.parse()) {
            (_, Ok(number)) => b.float(Type::F64, number),
            ("x", _) => b.param(0),
            ("+", _) => b.binary(Operator::FAdd, pop()?, pop()?),
            ("*", _) => b.binary(Operator::FMul, pop()?, pop()?),
            _ => b.call_named(word, &signature, &[pop()?]),
        };
        stack.push(value);
    }
    b.ret(stack.pop());
    b.finish().map(|()| module)
}

fn main() -> Result<(), Error> {
    let mut jit = Jit::new()?;
    jit.define("show", show as *const ())?;
    jit.add(compile("square", "x x *")?, &Options::default())?;
    jit.add(compile("hypotenuse", "x square 4 square + sqrt show")?, &Options::default())?;
    // SAFETY: this is the function's type, and `jit` outlives the call.
    let hypotenuse: extern "C" fn(f64) -> f64 = unsafe { jit.function("hypotenuse")? };
    assert_eq!(hypotenuse(3.0), 5.0);
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
