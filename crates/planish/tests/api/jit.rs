use crate::assert_fails;
use planish::{Jit, Module, Options};
use std::sync::atomic::{AtomicI64, Ordering};

fn add(jit: &mut Jit, source: &str) -> Result<(), planish::Error> {
    jit.add(Module::parse(source)?, &Options::default())
}

fn call(jit: &Jit, name: &str) -> i64 {
    // SAFETY: the tests' functions have this type.
    unsafe { jit.function::<extern "C-unwind" fn() -> i64>(name) }.unwrap()()
}

#[test]
fn later_modules_use_earlier_ones_and_a_failure_changes_nothing() {
    let mut jit = Jit::new().unwrap();
    add(
        &mut jit,
        "@count = global i64 40\ndefine i64 @next() { %old = atomicrmw add ptr @count, i64 1 seq_cst\n ret i64 %old }",
    )
    .unwrap();
    let second = |callee| {
        format!(
            "declare i64 @{callee}()\ndefine i64 @twice() {{ call i64 @{callee}()\n %n = call i64 @{callee}()\n ret i64 %n }}"
        )
    };
    assert_fails(add(&mut jit, &second("absent")), "@absent is defined neither");
    assert_fails(jit.address("twice"), "no module defines @twice");
    assert_fails(add(&mut jit, "@count = global i64 0"), "@count is already defined");
    assert_fails(add(&mut jit, "@own = thread_local global i64 0"), "thread-local");
    add(&mut jit, &second("next")).unwrap();
    assert_eq!([call(&jit, "twice"), call(&jit, "next")], [41, 42]);
}

#[test]
fn code_for_another_target_is_refused() {
    let other = if cfg!(target_arch = "x86_64") { "aarch64" } else { "x86_64" };
    let module = Module::for_target("m", &format!("{other}-unknown-linux-gnu")).unwrap();
    assert_fails(Jit::new().unwrap().add(module, &Options::default()), "another architecture");
}

#[test]
fn no_page_is_writable_and_executable() {
    let mut jit = Jit::new().unwrap();
    add(&mut jit, "@variable = global i64 1\n@fixed = constant ptr @variable\ndefine i64 @code() { ret i64 1 }")
        .unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let access_of = |name| {
        let address = jit.address(name).unwrap() as usize;
        maps.lines().find_map(|line| {
            let [start, end, access] =
                line.split(['-', ' ']).take(2).chain(line.split(' ').nth(1)).collect::<Vec<_>>()[..]
            else {
                return None;
            };
            (usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
                .contains(&address)
                .then_some(access)
        })
    };
    assert_eq!(["code", "fixed", "variable"].map(access_of), ["r-xp", "r--p", "rw-p"].map(Some));
    assert!(!maps.contains(" rwx"));
}

#[test]
fn a_panic_unwinds_through_compiled_code() {
    extern "C-unwind" fn fail() -> i64 {
        std::panic::resume_unwind(Box::new(7))
    }
    let mut jit = Jit::new().unwrap();
    jit.define("fail", fail as *const ()).unwrap();
    add(
        &mut jit,
        "declare i64 @fail()\ndefine i64 @through() { %n = call i64 @fail()\n %m = add i64 %n, 1\n ret i64 %m }",
    )
    .unwrap();
    assert_eq!(std::panic::catch_unwind(|| call(&jit, "through")).unwrap_err().downcast_ref(), Some(&7));
}

#[test]
fn constructors_run_on_request_and_destructors_on_drop() {
    static STATE: AtomicI64 = AtomicI64::new(0);
    let list = |name, value| {
        format!("@llvm.global_{name} = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 65535, ptr @{name}, ptr null }}]
            define internal void @{name}() {{ store i64 {value}, ptr @state\n ret void }}\n")
    };
    let mut jit = Jit::new().unwrap();
    jit.define("state", STATE.as_ptr() as *const ()).unwrap();
    add(&mut jit, &format!("@state = external global i64\n{}{}", list("ctors", 1), list("dtors", 2))).unwrap();
    assert_eq!(STATE.load(Ordering::Relaxed), 0);
    // SAFETY: they only store to `STATE`.
    unsafe { jit.initialize() };
    assert_eq!(STATE.load(Ordering::Relaxed), 1);
    drop(jit);
    assert_eq!(STATE.load(Ordering::Relaxed), 2);
}
