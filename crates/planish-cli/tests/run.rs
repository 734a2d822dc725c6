//! `planish run`
#![cfg(target_arch = "x86_64")]

use std::process::{Command, Output};

fn run(module: &str, arguments: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.ll"), module).unwrap();
    Command::new(env!("CARGO_BIN_EXE_planish"))
        .args(["run", "in.ll"])
        .args(arguments)
        .current_dir(&folder)
        .output()
        .unwrap()
}

#[test]
fn main_gets_its_arguments_and_gives_the_status() {
    let echo = "declare i32 @puts(ptr)
        define i32 @main(i32 %count, ptr %words) {
          %place = getelementptr ptr, ptr %words, i64 2
          %word = load ptr, ptr %place
          call i32 @puts(ptr %word)
          ret i32 %count
        }";
    let done = run(echo, &["-O1", "--", "first", "-second"]);
    assert_eq!((done.status.code(), &done.stdout[..]), (Some(3), &b"-second\n"[..]));
}

#[test]
fn what_is_missing_is_named() {
    let calls_absent = "declare void @absent()\ndefine void @main() { call void @absent()\n ret void }";
    for (module, message) in [("", "no module defines @main"), (calls_absent, "@absent is defined neither")] {
        let done = run(module, &[]);
        assert!(done.status.code() == Some(1) && String::from_utf8_lossy(&done.stderr).contains(message), "{done:?}");
    }
}
