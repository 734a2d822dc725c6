//! The bitcode comes from the `rustc` that runs the tests. The fuzzer tries LLVM's and clang's.

use planish::{Options, compile, optimize};
use std::process::Command;

/// A program with debug info, as bitcode and as text.
fn both_forms() -> [Vec<u8>; 2] {
    let folder = tempfile::tempdir().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../../benches/native/semantics/collections.rs");
    let flags = ["--edition=2021", "--crate-name=in", "--emit=llvm-bc,llvm-ir", "-g", "-Ccodegen-units=1"];
    assert!(
        Command::new("rustc").arg(source).args(flags).arg("--out-dir").arg(folder.path()).status().unwrap().success()
    );
    ["in.bc", "in.ll"].map(|name| std::fs::read(folder.path().join(name)).unwrap())
}

#[test]
fn bitcode_reads_as_its_text_does_and_damage_is_refused() {
    let ([bitcode, text], mut options) = (both_forms(), Options::default());
    let [from_bitcode, from_text] = [&bitcode, &text].map(|source| optimize(source, &options).unwrap());
    for (left, right) in from_bitcode.product().lines().zip(from_text.product().lines()) {
        assert_eq!(left, right);
    }
    assert_eq!(from_bitcode.product().len(), from_text.product().len());

    // Here the bodies are read only when their turn comes.
    options.passes = Some("always-inline,sroa,globaldce".into());
    let [from_bitcode, from_text] = [&bitcode, &text].map(|source| compile(source, &options).unwrap());
    assert!(from_bitcode.product() == from_text.product());

    for length in [4, 40, bitcode.len() / 2, bitcode.len() - 8] {
        let error = compile(&bitcode[..length], &options).unwrap_err().to_string();
        assert!(error.starts_with("damaged bitcode: "), "{error}");
    }
}
