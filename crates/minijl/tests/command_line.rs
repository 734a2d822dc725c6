use std::process::Command;

struct Ran {
    status: i32,
    printed: String,
    error: String,
    folder: tempfile::TempDir,
}

/// Runs minijl in a folder that has `in.jl`, and an earlier `out`.
fn run(program: &str, arguments: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.jl"), program).unwrap();
    std::fs::write(folder.path().join("out"), "earlier").unwrap();
    let done =
        Command::new(env!("CARGO_BIN_EXE_minijl")).args(arguments.split(' ')).current_dir(&folder).output().unwrap();
    let [printed, error] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: done.status.code().unwrap(), printed, error, folder }
}

#[test]
fn what_is_wrong_or_not_covered_is_refused_by_name_and_harms_nothing() {
    let deep = format!("x = {}1{}", "(".repeat(100_000), ")".repeat(100_000));
    let cases = [
        ("function f(x)\n  x + 1", "this has no `end`"),
        ("x = (1 + )", "expected an expression, and found `)`"),
        ("x = \"open", "this string never ends"),
        ("break", "need a loop"),
        ("const c = 1; c = 2", "`c` is a constant"),
        ("struct A <: Int end", "`Int64` is not an abstract type"),
        ("f(x::Missing) = x", "`Missing` is not defined, or is a type that minijl does not support"),
        ("d = Dict()", "`Dict` is not defined, or is a part of Julia that minijl does not support"),
        ("using Random", "does not support the package `Random`"),
        ("module M end", "does not support `module`"),
        ("@time 1", "does not support the macro `@time`"),
        ("x = r\"a\"", "does not support `r\"...\"` literals"),
        ("x = 99999999999999999999", "does not support integers of more than 64 bits"),
        ("x = try reverse(1) catch end", "does not support `reverse(::Int64)`"),
        (
            "struct T{A,B}; a::A; b::B; end; f(n) = n == 0 ? 1 : T(f(n - 1), f(n - 1)); f(2)",
            "makes new types without end",
        ),
        (&deep, "nests too deep"),
    ];
    for (program, message) in cases {
        let ran = run(&format!("println(1)\n{program}"), "build in.jl -o out");
        let is_located = ran.error.contains("--> in.jl:2:") && ran.error.contains("\n2 | ") && ran.error.len() < 500;
        assert!(ran.status == 1 && ran.error.contains(message) && is_located, "{}", ran.error);
        assert_eq!(std::fs::read(ran.folder.path().join("out")).unwrap(), b"earlier");
    }
}

#[test]
fn an_uncaught_exception_shows_the_users_line() {
    let ran = run("twice(x) = x + x\nprintln(twice(1))\ntwice(\"a\")", "run in.jl");
    assert_eq!((ran.status, &*ran.printed), (1, "2\n"));
    let expected = "ERROR: MethodError: no method matching +(::String, ::String)\n --> in.jl:1:14\n1 | twice(x) = x + x\n  |              ^\n";
    assert_eq!(ran.error, expected);
    assert!(run("v = [1]\n\nsum(v[i] for i in 1:2)", "run in.jl").error.contains("at index [2]\n --> in.jl:3:5"));
    assert_eq!(run("exit(3)", "run in.jl").status, 3);
}

#[test]
fn no_catch_hides_what_is_not_supported() {
    let ran = run("for x in Any[[1], 1]\n  try println(reverse(x)) catch end\nend", "run in.jl");
    assert!(ran.status == 1 && ran.printed == "[1]\n" && ran.error.contains("`reverse(::Int64)`"), "{}", ran.error);
}

#[test]
fn the_ir_is_julias_until_it_is_lowered() {
    let program = "mutable struct Cell; next; end\n@noinline link!(c) = c.next = Cell(c)\nlink!(Cell(1))";
    let [before, after] = ["before", "after"].map(|when| run(program, &format!("run --emit-ir={when} in.jl")).printed);
    for text in ["ptr addrspace(10)", "@julia.gc_alloc_obj(", "@julia.write_barrier(", "@julia.safepoint("] {
        assert!(
            before.contains(text) && !after.lines().any(|line| line.contains(text) && !line.starts_with("declare")),
            "{text}"
        );
    }
    assert!(before.contains("!tbaa") && after.contains("call void @minijl_remember("));
}

#[test]
fn line_ends_and_marks_change_nothing() {
    let program = "s = \"\"\"\n  a\n  b\"\"\" # note\nprintln(repr(s),\n  1)\n";
    for text in [program.into(), program.replace('\n', "\r\n"), format!("\u{feff}{program}")] {
        assert_eq!(run(&text, "run in.jl").printed, "\"a\\nb\"1\n");
    }
}
