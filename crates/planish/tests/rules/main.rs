//! Checks every rule of `instsimplify` and `instcombine`: its example must reach it, and the result must refine the
//! original on all inputs, poison included. Variants of the example, with other constants, predicates and flags, must
//! refine too, whichever rules they reach.

mod notation;

use notation::Expr;
use planish_format::{ReadOptions, read_module};
use planish_interp::{Machine, Stop, Val};
use planish_ir::{Module, Type};
use planish_rewrite::values::{Rule, simplifier_rules};

/// Examples that the notation cannot spell, and models of the library functions that they call.
const SPELLED_OUT: &str = include_str!("examples.ll");
const VARIANTS: usize = 60;
/// An example with more inputs than this, which takes several vectors or floats, gets an even sample.
const MAX_INPUTS: usize = 17 * 17 * 17 * 3;
const MAX_VARIANT_INPUTS: usize = 17 * 17 + 1;

/// What `p` and `q` point into, and a function that resets it. It comes first, so as to keep its address.
const MEMORY: &str = r#"
@memory = global [32 x i8] zeroinitializer, align 8
define ptr @reset() {
  store [32 x i8] c"\01\02\03\84\05\06\07\08\01\02\03\84\0d\0e\0f\10planish\00\19\1a\1b\1c\1d\1e\1f\00", ptr @memory
  ret ptr @memory
}
"#;

fn optimize(text: &str, pass: &str) -> (String, String) {
    let mut options = planish::Options::default();
    options.passes = Some(pass.into());
    (options.diagnostics.stats, options.diagnostics.verify_each) = (true, true);
    let output = planish::optimize(text, &options).unwrap_or_else(|error| panic!("{error}\n{text}"));
    (output.product().clone(), output.report())
}

/// The module, calling the model of each library function in its place.
fn runnable(text: &str) -> Module {
    let modelled = text.lines().filter_map(|line| line.split_once("@model.")?.1.split_once('(')).map(|parts| parts.0);
    let redirect = |line: &str| match line.starts_with("declare") {
        true => line.to_owned(),
        false => modelled
            .clone()
            .fold(line.to_owned(), |line, name| line.replace(&format!("@{name}("), &format!("@model.{name}("))),
    };
    read_module(&text.lines().map(redirect).collect::<Vec<_>>().join("\n"), ReadOptions::CODE_ONLY).unwrap().0
}

fn inputs_of(ty: Type, memory: u64) -> Vec<Val> {
    let floats =
        [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 3.0, -7.25, 0.1, 1e-40, 3e38, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let defined: Vec<Val> = match ty {
        Type::PTR => [memory, memory + 8, 0].map(Val::of).into(),
        Type::FLOAT => floats.map(|number| Val::of(number.to_bits())).into(),
        _ if ty.is_vector() => {
            let lanes = inputs_of(ty.scalar(), memory);
            return lanes
                .iter()
                .flat_map(|first| lanes.iter().map(|second| [first.clone(), second.clone()].into_iter().collect()))
                .collect();
        }
        _ => (0..1u64 << ty.scalar_bits()).map(Val::of).collect(),
    };
    defined.into_iter().chain([Val::Poison]).collect()
}

/// Any NaN stands for any other, and under `nsz` so do the zeros.
fn canonical(value: Val, ty: Type, text: &str) -> Val {
    let number = match (value.bits(), ty) {
        (Some(bits), Type::FLOAT) => f32::from_bits(bits.as_u32()).into(),
        (Some(bits), Type::DOUBLE) => f64::from_bits(bits.as_u64()),
        _ => return value,
    };
    if number.is_nan() {
        Val::of(1u8)
    } else if number == 0.0 && text.contains("nsz") {
        Val::of(0u8)
    } else {
        value
    }
}

fn check_refinement(before: &str, after: &str, name: &str, max_inputs: usize) -> Result<(), String> {
    let modules = [runnable(before), runnable(after)];
    let mut machines = modules.each_ref().map(|module| Machine::new(module).unwrap());
    let find = |side: usize, name: &str| modules[side].cx.find_global(name).unwrap();
    let signature = modules[0].cx.signature(modules[0].cx.global(find(0, name)).ty);
    let memory = machines[0].call(find(0, "reset"), &[]).unwrap().bits().unwrap().as_u64();
    let choices: Vec<Vec<Val>> = signature.params.iter().map(|&ty| inputs_of(ty, memory)).collect();
    let count: usize = choices.iter().map(Vec::len).product();
    // A prime stride visits every value of every parameter.
    for mut index in (0..count.min(max_inputs)).map(|step| step * 1_000_003 % count) {
        let args: Vec<Val> =
            choices.iter().map(|values| (values[index % values.len()].clone(), index /= values.len()).0).collect();
        let [original, optimized] = [0, 1].map(|side| {
            if signature.params.contains(&Type::PTR) {
                machines[side].call(find(side, "reset"), &[]).unwrap();
            }
            machines[side].call(find(side, name), &args).map(|value| canonical(value, signature.result, before))
        });
        match (&original, &optimized) {
            (Err(Stop::Undefined(_)), _) => {}
            (Ok(original), Ok(optimized)) if optimized.refines(original) => {}
            _ => return Err(format!("on {args:?}, {original:?} became {optimized:?}")),
        }
    }
    Ok(())
}

fn check_rule(rule: &Rule, pass: &str) -> Result<(), String> {
    let example = (!rule.example.starts_with('@')).then(|| Expr::parse(rule.example));
    let (text, name) = match &example {
        Some(example) => (format!("{MEMORY}{}", example.to_module()), "example"),
        None => (format!("{MEMORY}{SPELLED_OUT}"), &rule.example[1..]),
    };
    let (optimized, counts) = optimize(&text, pass);
    if !counts.lines().any(|line| line.ends_with(&format!(" - {}", rule.name))) {
        return Err(format!("its example reaches only\n{counts}"));
    }
    check_refinement(&text, &optimized, name, MAX_INPUTS)?;
    let mut seed = rule.name.bytes().fold(1u64, |seed, byte| seed.wrapping_mul(31) ^ u64::from(byte));
    let mut random = |bound: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % bound
    };
    // Where LLVM allows several results, the interpreter knows only one.
    let has_one_result = !["undef", "freeze", "reassoc"].iter().any(|word| rule.example.contains(word));
    for variant in example.iter().filter(|_| has_one_result).flat_map(|example| std::iter::repeat_n(example, VARIANTS))
    {
        let variant = variant.varied(&mut random);
        let text = format!("{MEMORY}{}", variant.to_module());
        let (optimized, counts) = optimize(&text, "instcombine");
        let rewrites: usize =
            counts.lines().filter_map(|line| line.split_whitespace().next()?.parse::<usize>().ok()).sum();
        if rewrites > 100 {
            return Err(format!("rules undo each other on {variant}\n{counts}"));
        }
        check_refinement(&text, &optimized, name, MAX_VARIANT_INPUTS)
            .map_err(|fault| format!("{variant}: {fault}\n{counts}"))?;
    }
    Ok(())
}

fn check_rules(rules: impl Iterator<Item = &'static Rule>, pass: &str) {
    let faults: Vec<String> = rules
        .filter_map(|rule| Some(format!("{} ({}): {}", rule.name, rule.law.trim(), check_rule(rule, pass).err()?)))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn instsimplify_rules_refine() {
    check_rules(simplifier_rules(), "instsimplify");
}

#[test]
fn instcombine_rules_refine() {
    check_rules(planish_scalar::combiner_rules(), "instcombine");
}
