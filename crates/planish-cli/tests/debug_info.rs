//! Asks `addr2line`, which comes with the linker. `cargo xtask debugger` asks gdb.
#![cfg(target_arch = "x86_64")]

use std::path::Path;
use std::process::Command;

const SOURCE: &str = r#"
@format = private constant [4 x i8] c"%p\0A\00"
declare i32 @printf(ptr, ...)
declare ptr @llvm.returnaddress(i32)

define void @report() noinline {
  %after = call ptr @llvm.returnaddress(i32 0)
  %within = getelementptr i8, ptr %after, i64 -1
  call i32 (ptr, ...) @printf(ptr @format, ptr %within)
  ret void
}

define internal void @helper() alwaysinline !dbg !4 {
  call void @report(), !dbg !DILocation(line: 700, scope: !5)
  ret void
}

define i32 @main() !dbg !3 {
  call void @helper(), !dbg !DILocation(line: 11, scope: !3)
  call void @report(), !dbg !DILocation(line: 12, scope: !3)
  call void @helper(), !dbg !DILocation(line: 13, scope: !3)
  ret i32 0, !dbg !DILocation(line: 14, scope: !3)
}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "main.c", directory: "/source")
!2 = !DIFile(filename: "helper.h", directory: "/include")
!3 = distinct !DISubprogram(name: "main", file: !1, line: 10, unit: !0)
!4 = distinct !DISubprogram(name: "helper", file: !2, line: 699, unit: !0)
!5 = distinct !DILexicalBlock(scope: !4, file: !2, line: 699)
"#;

fn run(folder: &Path, program: impl AsRef<Path>, arguments: &str) -> String {
    let done = Command::new(program.as_ref()).args(arguments.split_whitespace()).current_dir(folder).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}

#[test]
fn calls_have_their_lines_and_inlined_frames() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("in.ll"), SOURCE).unwrap();
    for flags in ["-O0", "-O2", "-O2 -function-sections"] {
        run(folder, env!("CARGO_BIN_EXE_planish"), &format!("compile {flags} in.ll"));
        run(folder, "cc", "-no-pie in.o");
        let addresses = run(folder, folder.join("a.out"), "");
        let expected = "helper at /include/helper.h:700\n (inlined by) main at /source/main.c:11\n\
                        main at /source/main.c:12\n\
                        helper at /include/helper.h:700\n (inlined by) main at /source/main.c:13\n";
        assert_eq!(run(folder, "addr2line", &format!("-ifp {addresses}")), expected, "{flags}");
    }
}
