use crate::{assert_fails, at_level};
use planish::{Attribute, Builder, Comparison, Conversion, Data, Level, Module, Operator, Runtime, Signature, Type};

fn build(module: &Module, name: &str, work: impl FnOnce(&Builder)) -> Result<(), planish::Error> {
    let b = module.define(module.declare_function(name, &Signature::new(&[Type::I64, Type::PTR], Type::VOID))?)?;
    work(&b);
    b.finish()
}

#[test]
fn mistakes_are_errors_and_leave_the_module_as_it_was() {
    let (module, other) = (Module::new("m").unwrap(), Module::new("other").unwrap());
    let foreign =
        other.define(other.declare_function("g", &Signature::new(&[Type::I64], Type::VOID)).unwrap()).unwrap();
    let fails = |message, work: &dyn Fn(&Builder)| assert_fails(build(&module, "f", work), message);
    fails("belongs to another function", &|b| _ = b.negate(foreign.param(0)));
    fails("belongs to another module", &|b| _ = b.call(other.symbol("g").unwrap(), &[b.param(0)]));
    fails("no parameter 2 (built at crates/planish/tests/api/builder.rs", &|b| _ = b.param(2));
    fails("does not end", &|_| {});
    fails("already ended", &|b| (0..2).for_each(|_| b.ret(None)));
    fails("with_runtime", &|b| _ = b.allocate(b.param(0), b.param(1)));
    fails("unknown intrinsic", &|b| _ = b.intrinsic("llvm.nonsense", Type::VOID, &[]));
    fails("dominate", &|b| {
        let (aside, done) = (b.block(), b.block());
        b.branch(b.compare(Comparison::Eq, b.param(0), b.int(Type::I64, 0)), aside, done);
        b.switch_to(aside);
        let early = b.negate(b.param(0));
        b.jump(done);
        b.switch_to(done);
        b.store(early, b.param(1), None);
        b.ret(None);
    });
    assert!(module.functions().is_empty());
    build(&module, "f", |b| b.ret(None)).unwrap();
    assert_fails(build(&module, "f", |b| b.ret(None)), "already defined");
    assert_fails(module.declare_function("f", &Signature::new(&[], Type::VOID)), "another type");
    assert_fails(module.private_data(&Data::constant().aligned(3)), "power of two");
    assert_fails(module.mark(module.declare_data("d").unwrap(), Attribute::Cold), "not a function");
    assert_fails(Module::for_target("m", "riscv64-unknown-linux-gnu"), "not supported");
}

/// Takes a step that may well be wrong, and gives its value.
fn random_step(
    b: &Builder,
    random: &mut fastrand::Rng,
    values: &[planish::Value],
    types: &[Type],
) -> Option<planish::Value> {
    let [x, y, z] = [(); 3].map(|()| values[random.usize(..values.len())]);
    let ty = types[random.usize(..types.len())];
    let operators = [Operator::Add, Operator::FMul, Operator::Shl, Operator::SDiv];
    let conversions =
        [Conversion::Truncate, Conversion::Reinterpret, Conversion::IntToPointer, Conversion::SignedToFloat];
    Some(match random.u8(..17) {
        0 => b.binary(operators[random.usize(..4)], x, y),
        1 => b.compare([Comparison::Eq, Comparison::SLt, Comparison::FLt][random.usize(..3)], x, y),
        2 => b.convert(conversions[random.usize(..4)], x, ty),
        3 => b.select(x, y, z),
        4 => b.aggregate(ty, &[x, y]),
        5 => b.member(x, random.u32(..3)),
        6 => b.load(ty, b.param(1), None),
        7 => b.stack_slot(ty),
        8 => b.zero(ty),
        9 => b.allocate(b.int(Type::I64, 64), b.param(1)),
        10 => b.load_field(ty, x, b.int(Type::I64, 8), None),
        11 => b.intrinsic(
            ["llvm.sqrt", "llvm.ctpop", "llvm.memcpy", "llvm.ctlz"][random.usize(..4)],
            ty,
            &[x, y][..random.usize(..3)],
        ),
        12 => b.call_indirect(&Signature::managed(&[b.type_of(x)], ty), b.param(1), &[x]),
        13 => (b.store_field(x, y, b.int(Type::I64, 0), None), None).1?,
        14 => (b.store(x, b.param(1), None), None).1?,
        15 => (b.release(b.preserve(&[x])), None).1?,
        _ => {
            let (variable, body, handler, done) = (b.variable(b.type_of(x)), b.block(), b.block(), b.block());
            b.enter_try(body, handler);
            b.switch_to(body);
            b.set(variable, x);
            b.leave_try(1);
            b.jump(done);
            b.switch_to(handler);
            b.jump(done);
            b.switch_to(done);
            b.get(variable)
        }
    })
}

#[test]
fn random_use_never_panics() {
    let mut accepted = 0;
    for seed in 0..3000 {
        let (module, random) =
            (Module::new("m").unwrap().with_runtime(Runtime::new("rt")).unwrap(), &mut fastrand::Rng::with_seed(seed));
        let pair = module.struct_type(&[Type::I64, Type::REF]).unwrap();
        let types = [Type::VOID, Type::BOOL, Type::I32, Type::I64, Type::I128, Type::F64, Type::PTR, Type::REF, pair];
        let built = build(&module, "f", |b| {
            let mut values = vec![b.param(0), b.allocate(b.int(Type::I64, 64), b.param(1))];
            for _ in 0..random.u8(1..6) {
                values.extend(random_step(b, random, &values, &types));
            }
            b.ret(None);
        });
        Module::parse(module.to_string()).expect("a module is valid at all times");
        if built.is_ok() {
            accepted += 1;
            let text = module.to_string();
            module
                .compile(&at_level([Level::O0, Level::O2][seed as usize % 2]))
                .unwrap_or_else(|error| panic!("{error}\n{text}"));
        }
    }
    assert!(accepted > 200, "only {accepted} were right");
}
