use planish_format::{ReadOptions, read_module};
use planish_interp::{Machine, Stop, Val};

const DECLARATIONS: &str = "declare ptr @jl_get_pgcstack()
declare ptr @ijl_gc_big_alloc(ptr, i64, i64)
declare void @ijl_gc_collect()
declare void @ijl_gc_queue_root(ptr)
define ptr @new() {
  %object = call ptr @ijl_gc_big_alloc(ptr null, i64 16, i64 32)
  %header = getelementptr i64, ptr %object, i64 -1
  store i64 32, ptr %header
  store ptr null, ptr %object
  ret ptr %object
}";

fn run(body: &str) -> Result<Val, Stop> {
    run_as(body, false)
}

fn run_as(body: &str, strict: bool) -> Result<Val, Stop> {
    let text = format!("{DECLARATIONS}\ndefine i64 @test() {{\n{body}\n}}");
    let (module, _) = read_module(&text, ReadOptions::CODE_ONLY).unwrap();
    let mut machine = Machine::new(&module)?;
    machine.strict = strict;
    machine.call(module.cx.find_global("test").unwrap(), &[])
}

fn is_undefined(body: &str, reason: &str) -> bool {
    matches!(run(body), Err(Stop::Undefined(what)) if what.contains(reason))
}

#[test]
fn broken_flags_give_poison_that_freeze_and_select_stop() {
    assert_eq!(run("%a = add nuw i64 -1, 1 ret i64 %a"), Ok(Val::Poison));
    assert_eq!(run("%a = add nsw i64 -1, 1 ret i64 %a"), Ok(Val::of(0u8)));
    assert_eq!(run("%a = select i1 true, i64 7, i64 poison ret i64 %a"), Ok(Val::of(7u8)));
    assert_eq!(run("%a = freeze i64 poison %b = sub i64 %a, %a ret i64 %b"), Ok(Val::of(0u8)));
}

#[test]
fn undefined_behaviour_is_reported() {
    assert!(is_undefined("%a = sdiv i64 -9223372036854775808, -1 ret i64 %a", "division"));
    assert!(is_undefined("br i1 poison, label %a, label %a a: ret i64 0", "poison"));
    assert!(is_undefined("%p = alloca i32 %a = load i64, ptr %p, align 1 ret i64 %a", "outside any object"));
}

#[test]
fn a_strict_run_refuses_a_reference_chosen_by_poison() {
    let select = |ty: &str| format!("%a = select i1 poison, {ty} null, {ty} null ret i64 0");
    let extract = "%a = extractelement <2 x ptr addrspace(10)> zeroinitializer, i32 poison ret i64 0";
    for body in [&select("ptr addrspace(10)"), extract] {
        assert!(matches!(run_as(body, true), Err(Stop::Undefined(what)) if what.contains("chosen by poison")));
        assert_eq!(run(body), Ok(Val::of(0u8)));
    }
    assert_eq!(run_as(&select("ptr"), true), Ok(Val::of(0u8)));
}

#[test]
fn the_collector_finds_missing_roots_and_barriers() {
    let program = |root: &str, barrier: &str| {
        format!(
            "%frame = alloca [3 x ptr]
            %stack = call ptr @jl_get_pgcstack()
            store [3 x i64] [i64 4, i64 0, i64 0], ptr %frame
            store ptr %frame, ptr %stack
            %slot = getelementptr ptr, ptr %frame, i64 2
            %parent = call ptr @new()
            {root}
            %child = call ptr @new()
            store ptr %child, ptr %parent
            {barrier}
            call void @ijl_gc_collect()
            %field = load i64, ptr %child
            ret i64 %field"
        )
    };
    let (root, barrier) = ("store ptr %parent, ptr %slot", "call void @ijl_gc_queue_root(ptr %parent)");
    assert_eq!(run(&program(root, barrier)), Ok(Val::of(0u8)));
    assert!(is_undefined(&program("", barrier), "collected"));
    assert!(is_undefined(&program(root, ""), "collected"));
}
