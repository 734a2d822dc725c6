//! A pass that knows something about a language's runtime: `release(retain(x))` does nothing.

use planish::{Editor, Error, ExtensionPoint, Module, Options};

const SOURCE: &str = "
declare void @retain(ptr)
declare void @release(ptr)

define internal void @hold(ptr %object) {
  call void @retain(ptr %object)
  ret void
}

define void @borrow(ptr %object) {
  call void @hold(ptr %object)
  call void @release(ptr %object)
  ret void
}";

fn cancel_counts(editor: &mut Editor) -> Result<(), Error> {
    let f = editor.view();
    let counted = |call, name: &str| f.callee(call).filter(|callee| callee == name).map(|_| f.operands(call)[1]);
    let cancel =
        |pair: &&[_]| counted(pair[0], "retain").is_some_and(|object| counted(pair[1], "release") == Some(object));
    let useless: Vec<_> = f.instructions().windows(2).filter(cancel).flatten().copied().collect();
    useless.into_iter().try_for_each(|call| editor.erase(call))
}

fn main() -> Result<(), Error> {
    let mut options = Options::default();
    options.plugins.function_pass("cancel-counts", cancel_counts);
    // By this point, inlining has brought the two calls together.
    options.extensions.push((ExtensionPoint::ScalarOptimizerLate, "cancel-counts".into()));
    let output = Module::parse(SOURCE)?.optimize(&options)?;
    println!("{}", output.product());
    assert!(!output.product().contains("call "));
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
