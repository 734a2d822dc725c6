//! How `planish julia-image` fails, with scripts in Julia's place. `cargo xtask julia-image` runs the real one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

#[test]
fn a_failure_says_why_and_leaves_the_earlier_image() {
    let answer = |version: &str| format!("[ \"$2\" = -e ] && printf '{version}\\nsys.so\\nlib\\nlib\\n'");
    let cases = [
        (answer("1.11.7"), "", "is Julia 1.11.7, and planish describes only the runtime of Julia 1.12"),
        (answer("1.120.0"), "", "is Julia 1.120.0"),
        (answer("1.12.5"), "", "Julia wrote no bitcode, and ended with exit status: 1"),
        (answer("1.12.5"), "gone.jl", "gone.jl: No such file"),
        (answer("1.12.5"), "-o gone/sys.so", "gone/sys.so: No such file"),
        (answer("1.12.5"), "--julia ./gone", "cannot run `./gone`"),
        ("echo hello".into(), "", "does not answer as Julia does"),
    ];
    for (script, flags, message) in cases {
        let folder = tempfile::tempdir().unwrap();
        let (julia, image) = (folder.path().join("julia"), folder.path().join("sys.so"));
        fs::write(&julia, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&julia, PermissionsExt::from_mode(0o755)).unwrap();
        fs::write(&image, "earlier").unwrap();
        let mut planish = Command::new(env!("CARGO_BIN_EXE_planish"));
        planish.args(["julia-image", "--julia", "./julia"]).args(flags.split_whitespace());
        let done = planish.current_dir(&folder).output().unwrap();
        let error = String::from_utf8(done.stderr).unwrap();
        assert!(done.status.code() == Some(1) && error.contains(message), "{error}");
        assert_eq!(fs::read(image).unwrap(), b"earlier");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}
