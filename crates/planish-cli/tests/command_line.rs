use std::fs;
use std::path::Path;
use std::process::Command;

const PLANISH: &str = env!("CARGO_BIN_EXE_planish");
const EXAMPLE: &str = include_str!("../../../examples/primes.ll");

struct Ran {
    status: i32,
    error: String,
    folder: tempfile::TempDir,
}

impl Ran {
    fn file(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(name)).unwrap()
    }
}

/// Runs planish in a folder that has `in.ll`, and an earlier `out`.
fn run(input: impl AsRef<[u8]>, arguments: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.ll"), input).unwrap();
    fs::write(folder.path().join("out"), "earlier").unwrap();
    let done = Command::new(PLANISH).args(arguments.split(' ')).current_dir(&folder).output().unwrap();
    Ran { status: done.status.code().unwrap(), error: String::from_utf8(done.stderr).unwrap(), folder }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_example_runs() {
    let ran = run(EXAMPLE, "compile in.ll");
    assert!(Command::new("cc").arg("in.o").current_dir(&ran.folder).status().unwrap().success());
    let printed = Command::new(ran.folder.path().join("a.out")).output().unwrap().stdout;
    assert_eq!(printed, b"664579 primes below 10^7\n");
}

#[test]
fn line_ends_marks_dashes_and_threads_change_nothing() {
    let object = |text: &str, flags: &str| run(text, &format!("compile {flags} in.ll -o out")).file("out");
    let plain = object(EXAMPLE, "-j1 -mtriple=x86_64-linux-gnu");
    assert!(plain.starts_with(b"\x7fELF"));
    for text in [EXAMPLE.replace('\n', "\r\n"), EXAMPLE.replace('\n', "\r"), format!("\u{feff}{EXAMPLE}")] {
        assert!(object(&text, "-j4 --mtriple x86_64-linux-gnu") == plain);
    }
}

#[test]
fn bad_input_gets_a_short_located_error_and_harms_nothing() {
    let deep = format!("\n@g = external global {}i8{}", "{".repeat(100_000), "}".repeat(100_000));
    let cases: [(&[u8], &str); 6] = [
        (deep.as_bytes(), "in.ll:2:278: this nests more than 256 deep"),
        (b"@g = global [4611686018427387904 x i64] zeroinitializer", "in.ll:1:13: a type can take at most"),
        (b"define void @f() {\n  br label %gone\n}", "in.ll:2:12: in function @f: undefined value or label `gone`"),
        (b"BC\xc0\xde", "in.ll: damaged bitcode: it has no module"),
        (b"PK\xc0", "in.ll:1:3: expected LLVM's bitcode, or its text format"),
        (b"target triple = \"riscv64\"", "compiling for `riscv64` is not supported"),
    ];
    for (input, message) in cases {
        let ran = run(input, "compile in.ll -o out");
        assert!(ran.status == 1 && ran.error.contains(message) && ran.error.len() < 1000, "{}", ran.error);
        assert_eq!(ran.file("out"), b"earlier");
    }
}

#[test]
fn a_wrong_command_line_says_what_would_be_right() {
    for (flag, message) in [
        ("-passes=instcombnie", "the nearest name is `instcombine`"),
        ("-passes=loop(gvn)", "`gvn` is among the function passes"),
        ("-passes=julia<fast>", "enable_vector_pipeline"),
        ("-passes=julia<no_remove_ni>", "needs `no_lower_intrinsics`"),
        ("-mcpu=hasswell", "haswell"),
        ("-verify-eachh", "--verify-each"),
    ] {
        let ran = run(EXAMPLE, &format!("opt -mtriple=x86_64-linux-gnu {flag} in.ll"));
        assert!(ran.status == 2 && ran.error.contains(message), "{flag}: {}", ran.error);
    }
}

#[test]
fn the_history_page_goes_down_to_machine_code() {
    let page =
        String::from_utf8(run(EXAMPLE, "compile -mtriple=x86_64-linux-gnu -dump-html=main in.ll").file("main.html"))
            .unwrap();
    assert!(page.contains("<summary>sroa</summary>") && page.contains("<summary>regalloc</summary>"));
}

#[test]
fn reduce_keeps_what_makes_the_command_fail() {
    let source = EXAMPLE.replace("  ret void", "  call void asm \"cpuid\", \"\"()\n  ret void");
    let command = format!(
        "reduce in.ll -o out --saying=assembly -- {} compile -mtriple=x86_64-linux-gnu -O0 {{}}",
        Path::new(PLANISH).display()
    );
    let ran = run(source, &command);
    let reduced = String::from_utf8(ran.file("out")).unwrap();
    assert!(reduced.contains("cpuid") && reduced.trim().lines().count() < 12, "{reduced}{}", ran.error);
}

#[test]
fn a_wrong_stage_lists_the_right_ones() {
    for (flags, message) in [
        ("-stop-after=regaloc", "the stages are: loop-reduce, legalize, isel"),
        ("-start-before=regalloc,2", "`regalloc` has no run `2`"),
        ("-start-after=regalloc -stop-before=isel", "cannot stop before it starts"),
    ] {
        let ran = run(EXAMPLE, &format!("compile -mtriple=x86_64-linux-gnu {flags} in.ll"));
        assert!(ran.status == 2 && ran.error.contains(message), "{flags}: {}", ran.error);
    }
}
