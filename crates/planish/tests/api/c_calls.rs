//! Built functions stand between two compiled by `cc`, and pass everything on.

use crate::at_level;
use planish::CType::{self, *};
use planish::{Level, Module, Signature};
use std::fmt::Write;
use std::process::Command;

fn random_type(random: &mut fastrand::Rng, depth: u8) -> CType {
    let field = |random: &mut fastrand::Rng| match random.u8(..5) {
        0 => Array(random_type(random, 0).into(), random.u64(1..4)),
        _ => random_type(random, depth - 1),
    };
    match depth > 0 && random.bool() {
        true if random.u8(..4) == 0 => Struct(vec![[F32, F64][random.usize(..2)].clone(); random.usize(1..6)]),
        true => Struct((0..random.u8(1..4)).map(|_| field(random)).collect()),
        false => [Bool, I8, U8, I16, U16, I32, I64, F32, F32, F64, F64, Pointer][random.usize(..12)].clone(),
    }
}

/// Declares `name` with the type, and notes the paths to its scalars.
fn declare(ty: &CType, name: &str, path: &str, scalars: &mut Vec<String>) -> String {
    let spelling = match ty {
        Struct(fields) => {
            let fields = (0..)
                .zip(fields)
                .map(|(index, field)| declare(field, &format!("f{index}"), &format!("{path}.f{index}"), scalars) + ";");
            return format!("struct {{ {} }} {name}", fields.collect::<String>());
        }
        Array(element, count) => {
            let elements = (0..*count)
                .map(|index| declare(element, &format!("{name}[{count}]"), &format!("{path}[{index}]"), scalars));
            return elements.reduce(|first, _| first).unwrap();
        }
        Bool => "_Bool",
        I8 => "signed char",
        U8 => "unsigned char",
        I16 => "short",
        U16 => "unsigned short",
        I32 => "int",
        I64 => "long",
        F32 => "float",
        F64 => "double",
        _ => "char *",
    };
    scalars.push(path.into());
    format!("{spelling} {name}")
}

/// Adds `middle{case}` to the module, and gives the C around it. `test{case}` returns how many scalars went wrong.
fn add_case(module: &Module, case: u64) -> String {
    let random = &mut fastrand::Rng::with_seed(case);
    let types: Vec<CType> = (0..random.u8(2..14)).map(|_| random_type(random, 2)).collect();
    let (result, params) = types.split_last().unwrap();
    let fixed = if random.bool() { params.len() } else { random.usize(1..=params.len()) };
    let is_variadic = fixed < params.len();
    let signature = if is_variadic { Signature::c_variadic } else { Signature::c }(&params[..fixed], result.clone());
    let [middle, last] =
        ["middle", "last"].map(|name| module.declare_function(&format!("{name}{case}"), &signature).unwrap());
    let b = module.define(middle).unwrap();
    let extra: Vec<_> = params[fixed..].iter().map(|ty| (ty.clone(), b.next_variadic(ty))).collect();
    b.ret(Some(b.call_variadic(last, &Vec::from_iter((0..fixed).map(|index| b.param(index))), &extra)));
    b.finish().unwrap();

    let (mut c, mut scalars, count) = (String::new(), vec![Vec::new(); types.len()], params.len());
    for (index, ty) in types.iter().enumerate() {
        writeln!(c, "typedef {};", declare(ty, &format!("t{case}_{index}"), &format!("a{index}"), &mut scalars[index]))
            .unwrap();
    }
    let each = |which: std::ops::Range<usize>, form: &str| -> String {
        let paths = which.flat_map(|index| {
            (0..).zip(&scalars[index]).map(move |(place, path)| (path, 7 * index as i64 + 3 * place - 40))
        });
        paths
            .map(|(path, value)| form.replace("PATH", path).replace("VALUE", &format!("(typeof({path})){value}L")))
            .collect()
    };
    let (set, check) = ("PATH = VALUE;", "wrong += PATH != VALUE;");
    let variable = |index| format!("t{case}_{index} a{index}");
    let head = Vec::from_iter((0..fixed).map(variable).chain(is_variadic.then(|| "...".into()))).join(", ");
    let fetch = (fixed..count).map(|index| match params[index] {
        Bool | I8 | U8 | I16 | U16 => format!("{} = va_arg(list, int);", variable(index)),
        F32 => format!("{} = va_arg(list, double);", variable(index)),
        _ => format!("{} = va_arg(list, t{case}_{index});", variable(index)),
    });
    let fetch = if is_variadic {
        format!("va_list list; va_start(list, a{}); {}", fixed - 1, fetch.collect::<String>())
    } else {
        String::new()
    };
    let (answer, locals) = (variable(count), (0..count).map(|index| variable(index) + ";").collect::<String>());
    let args = Vec::from_iter((0..count).map(|index| format!("a{index}"))).join(", ");
    writeln!(
        c,
        "t{case}_{count} last{case}({head}) {{ {fetch} {} {answer}; {} return a{count}; }}",
        each(0..count, check),
        each(count..count + 1, set)
    )
    .unwrap();
    writeln!(c, "t{case}_{count} middle{case}({head});").unwrap();
    writeln!(
        c,
        "void test{case}(void) {{ {locals} {} {answer} = middle{case}({args}); {} }}",
        each(0..count, set),
        each(count..count + 1, check)
    )
    .unwrap();
    c
}

fn agrees_with(triple: &str, compiler: &[&str], runner: &[&str]) {
    const CASES: u64 = 150;
    for level in [Level::O0, Level::O2] {
        let (module, folder) = (Module::for_target("m", triple).unwrap(), tempfile::tempdir().unwrap());
        let cases: String = (0..CASES).map(|case| add_case(&module, case)).collect();
        let calls: String =
            (0..CASES).map(|case| format!("wrong = 0; test{case}(); if (wrong) printf(\"{case} \");")).collect();
        let c = format!(
            "#include <stdarg.h>\n#include <stdio.h>\nint wrong;\n{cases}int main(void) {{ {calls} printf(\"done\"); }}"
        );
        std::fs::write(folder.path().join("ends.c"), c).unwrap();
        std::fs::write(folder.path().join("middle.o"), module.compile(&at_level(level)).unwrap().product()).unwrap();
        let run = |words: Vec<&str>| Command::new(words[0]).args(&words[1..]).current_dir(&folder).output().unwrap();
        let linked = run([compiler, &["-w", "ends.c", "middle.o"]].concat());
        assert!(linked.status.success(), "{}", String::from_utf8_lossy(&linked.stderr));
        let printed = run([runner, &[folder.path().join("a.out").to_str().unwrap()]].concat()).stdout;
        assert_eq!(String::from_utf8_lossy(&printed), "done", "at {level:?}");
    }
}

#[test]
fn the_hosts_convention_is_that_of_cc() {
    agrees_with(&format!("{}-unknown-linux-gnu", std::env::consts::ARCH), &["cc"], &[]);
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc and qemu"]
fn aapcs64_is_that_of_gcc() {
    agrees_with("aarch64-unknown-linux-gnu", &["aarch64-linux-gnu-gcc", "-static"], &["qemu-aarch64"]);
}
