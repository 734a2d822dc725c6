use crate::assert_fails;
use planish::ExtensionPoint::*;
use planish::{Analysis, Error, Library, Module, Options, Signature, Type, View};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const SOURCE: &str = r#"
@text = private constant [4 x i8] c"abc\00"
declare i64 @strlen(ptr)
declare void @tick()

define i64 @helper(ptr %a, ptr %b) {
  store i64 5, ptr %a
  store i64 6, ptr %b
  %five = load i64, ptr %a
  ret i64 %five
}

define i64 @entry(ptr %a, ptr %b, i64 %n) {
start:
  br label %loop
loop:
  %i = phi i64 [0, %start], [%next, %loop]
  call void @tick()
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %five = call i64 @helper(ptr %a, ptr %b)
  %three = call i64 @strlen(ptr @text)
  %sum = add i64 %five, %three
  ret i64 %sum
}"#;

fn optimized(choose: impl FnOnce(&mut Options)) -> Result<String, Error> {
    let mut options = Options::default();
    choose(&mut options);
    Ok(Module::parse(SOURCE)?.optimize(&options)?.product().clone())
}

/// Whether the output has the text without the choice, and with it.
fn effect_on(text: &str, choose: impl FnOnce(&mut Options)) -> [bool; 2] {
    [optimized(|_| {}), optimized(choose)].map(|output| output.unwrap().contains(text))
}

#[test]
fn a_front_end_makes_its_own_decisions() {
    assert_eq!(
        effect_on("call i64 @helper", |options| options.plugins.inliner(|_, callee| Some(callee.name() != "helper"))),
        [false, true]
    );
    assert_eq!(effect_on("@helper", |options| options.plugins.internalize(|name| name == "entry")), [true, false]);
    assert_eq!(
        effect_on("call i64 @strlen", |options| options.tuning.library = Library::Without(vec!["strlen".into()])),
        [false, true]
    );
    assert_eq!(effect_on("call i64 @strlen", |options| options.tuning.library = Library::Freestanding), [false, true]);
    let params_are_apart = |f: &View, a, b| f.params().contains(&a) && f.params().contains(&b);
    assert_eq!(effect_on("ret i64 8", |options| options.plugins.alias_analysis(params_are_apart)), [false, true]);
}

#[test]
fn a_pass_runs_at_every_extension_point_of_both_pipelines() {
    let shared = [
        PipelineStart,
        OptimizerEarly,
        CgsccOptimizerLate,
        LoopOptimizerEnd,
        ScalarOptimizerLate,
        VectorizerStart,
        OptimizerLast,
    ];
    let of_julia = shared
        .into_iter()
        .chain([EarlySimplification, Peephole, LateLoopOptimizations])
        .map(|point| ("julia<level=2>", point));
    let of_default = shared
        .into_iter()
        .chain([EarlySimplification, Peephole, LateLoopOptimizations])
        .map(|point| ("default<O2>", point));
    for (pipeline, point) in of_julia.chain(of_default).chain([("default<O0>", EnabledOnOptLevel0)]) {
        let output = optimized(|options| {
            options.passes = Some(pipeline.into());
            options.extensions.push((point, "probe".into()));
            options.plugins.loop_pass("probe", |editor, found| {
                let end = *editor.view().instructions_of(found.latch).last().unwrap();
                editor.insert_before(end, |b| _ = b.call_named("probed", &Signature::new(&[], Type::VOID), &[]))
            });
        });
        assert!(output.unwrap().contains("call void @probed()"), "{pipeline} at {point:?}");
    }
}

#[test]
fn an_analysis_is_computed_again_only_after_a_change() {
    static COMPUTED: AtomicUsize = AtomicUsize::new(0);
    struct Stores(Vec<planish::Value>);
    impl Analysis for Stores {
        fn compute(f: &View) -> Self {
            COMPUTED.fetch_add(usize::from(f.name() == "helper"), Ordering::Relaxed);
            Self(f.instructions().into_iter().filter(|&inst| f.opcode(inst) == Some("store")).collect())
        }
    }
    let seen = Arc::new(AtomicUsize::new(0));
    let output = optimized(|options| {
        for name in ["look", "look-again"] {
            let seen = seen.clone();
            options.plugins.function_pass(name, move |editor| {
                Ok(_ = seen.fetch_add(editor.analysis::<Stores>().0.len(), Ordering::Relaxed))
            });
        }
        options.plugins.function_pass("drop", |editor| {
            editor.analysis::<Stores>().0.first().map_or(Ok(()), |&store| editor.erase(store))
        });
        options.passes = Some("look,drop,look-again".into());
    });
    assert!(!output.unwrap().contains("store i64 5"));
    assert_eq!([&COMPUTED, &seen].map(|count| count.load(Ordering::Relaxed)), [2, 2 + 1]);
}

#[test]
fn a_module_pass_adds_functions() {
    let output = optimized(|options| {
        options.extensions.push((PipelineStart, "define-tick".into()));
        options.plugins.module_pass("define-tick", |module| {
            let b = module.define(module.symbol("tick").unwrap())?;
            b.ret(None);
            b.finish()
        });
    });
    assert!(!output.unwrap().contains("call void @tick"));
}

#[test]
fn a_wrong_pass_is_an_error() {
    let with = |name: &'static str, pipeline: &'static str| {
        optimized(|options| {
            options.passes = Some(pipeline.into());
            options.plugins.function_pass(name, |editor| match editor.view().instructions()[..] {
                [store, _, load, _] => editor.set_operand(store, 0, load),
                _ => Ok(()),
            });
        })
    };
    assert_fails(with("early-use", "early-use"), "pass `early-use`");
    assert_fails(with("gvn", "gvn"), "it is taken");
    assert_fails(with("early-use", "loop(early-use)"), "is a function pass");
}
