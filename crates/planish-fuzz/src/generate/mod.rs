//! Seeded generators of programs that are free of undefined behaviour.
//!
//! A program is `i64 @pSEED(i64, i64, i64)` with what it calls. It gives a checksum of its work.

mod arithmetic;
mod body;
mod control;
mod conversions;
mod julia;
mod kernels;
mod memory;
mod records;
mod signatures;

pub(crate) use signatures::CALLEE_SUFFIX;

use crate::arch::Arch;
use body::{Body, Helper, OBJECT_BYTES, Palette, Var, effect, list, value};
use fastrand::Rng;
use planish_ir::Type;

/// Neighbouring seeds are of one family, so that their programs can share a module.
pub(crate) const BATCH: u64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Family {
    General,
    Julia,
    Loops,
    Signatures,
}

impl Family {
    pub fn of_seed(seed: u64) -> Self {
        use Family::*;
        [General, Julia, Loops, General, Signatures, General, Julia, Loops][(seed / BATCH % 8) as usize]
    }

    pub fn prelude(self) -> String {
        self.prelude_for(Arch::X86_64)
    }

    /// What the family's programs share.
    pub fn prelude_for(self, arch: Arch) -> String {
        let (spaces, rest) =
            if self == Self::Julia { ("-ni:10:11:12:13", julia::PRELUDE) } else { ("", include_str!("prelude.ll")) };
        let (layout, triple) = arch.layout_and_triple();
        format!("target datalayout = \"{layout}{spaces}\"\ntarget triple = \"{triple}\"\n{rest}")
    }
}

pub(crate) fn program(seed: u64, daring: bool) -> String {
    program_for(Arch::X86_64, seed, daring)
}

/// With `daring`, the program may set flags that do not hold, and must be checked.
pub(crate) fn program_for(arch: Arch, seed: u64, daring: bool) -> String {
    let (mut rng, family, name) = (Rng::with_seed(seed), Family::of_seed(seed), format!("@p{seed}"));
    let palette = palette(&mut rng, arch, family, daring);
    let (mut text, mut helpers, mut globals) = (String::new(), Vec::new(), Vec::new());
    for index in 0..if palette.memory { rng.u32(1..3) } else { 0 } {
        let contents = list((0..OBJECT_BYTES / 8).map(|_| format!("i64 {}", rng.i64(..) >> rng.u32(..64))));
        text += &format!(
            "{name}.g{index} = {}global [8 x i64] [{contents}], align 16\n",
            if rng.bool() { "internal " } else { "" }
        );
        globals.push(format!("{name}.g{index}"));
    }
    for index in 0..if matches!(family, Family::General | Family::Julia) { rng.u32(..3) } else { 0 } {
        let mut body = Body::new(&mut rng, &palette, format!("{name}.h{index}"));
        (body.helpers, body.objects) = (helpers.clone(), globals.clone());
        let (helper, definition) = helper(body);
        helpers.push(helper);
        text += &definition;
    }
    if family == Family::Loops {
        text += &kernels::kernel(&mut rng, &format!("{name}.kernel"));
    }
    let mut body = Body::new(&mut rng, &palette, name.clone());
    (body.helpers, body.objects) = (helpers, globals);
    let params = begin(&mut body, &[Type::I64; 3]);
    match family {
        Family::Loops => kernels::drive(&mut body, &format!("{name}.kernel")),
        Family::Signatures => text += &signatures::call(&mut body),
        Family::General | Family::Julia => work(&mut body, 30),
    }
    effect!(body, "ret {}", body.state[0]);
    text + &body.finish(&format!("i64 {name}({params}){}", personality(&body)))
}

fn palette(rng: &mut Rng, arch: Arch, family: Family, daring: bool) -> Palette {
    let (vectors, floats, odd) = (rng.u32(..3) == 0, rng.u32(..3) == 0, rng.u32(..3) == 0);
    let mut one = |_| {
        let scalar = match rng.u32(..12) {
            0..=2 if floats || family == Family::Signatures => [Type::FLOAT, Type::DOUBLE][rng.usize(..2)],
            3 if floats => [Type::HALF, arch.long_double(), Type::FP128][rng.usize(..3)],
            4 | 5 if odd => Type::int(if rng.bool() { rng.u32(1..65) } else { rng.u32(65..257) }),
            _ => Type::int([8, 16, 32, 32, 64, 64, 64, 1, 128][rng.usize(..9)]),
        };
        let is_usual = scalar.scalar_bits().is_power_of_two() && scalar.scalar_bits() >= 8;
        match rng.u32(..6) {
            _ if !vectors || scalar.scalar_bits() > 64 => scalar,
            0..=2 if is_usual => scalar.with_lanes(([128, 256][rng.usize(..2)] / scalar.scalar_bits()).min(32)),
            // LLVM passes lanes of an odd width by rules of its own, which planish does not follow.
            3 if family != Family::Signatures || is_usual || scalar == Type::I1 => {
                scalar.with_lanes([1, 2, 2, 3, 4, 5, 8, 16][rng.usize(..8)])
            }
            _ => scalar,
        }
    };
    let types =
        if family == Family::Julia { vec![Type::I64, Type::I64, Type::I8] } else { (0..4).map(&mut one).collect() };
    Palette { types, julia: family == Family::Julia, memory: family == Family::General && rng.u32(..4) != 0, daring }
}

fn personality(body: &Body) -> &'static str {
    if !body.palette.julia && body.helpers.iter().any(|helper| helper.may_throw) {
        " personality ptr @__gxx_personality_v0"
    } else {
        ""
    }
}

/// Sets up the state, and gives the parameter list. The first parameter is an `i64`.
fn begin(body: &mut Body, params: &[Type]) -> String {
    let params: Vec<Var> = (0..).zip(params).map(|(index, &ty)| Var { name: format!("%a{index}"), ty }).collect();
    for param in &params {
        if param.ty == Type::PTR { body.objects.push(param.name.clone()) } else { body.pool.push(param.clone()) }
    }
    body.state = vec![params[0].clone()];
    let mut types: Vec<Type> = (0..body.rng.u32(1..4)).map(|_| body.any_type()).collect();
    if body.palette.julia {
        body.enter_julia();
        types = vec![Type::I64, Type::TRACKED, body.choose(&[Type::TRACKED, Type::DERIVED])];
    }
    for ty in types {
        let start = body.pick(ty);
        body.state.push(start);
    }
    list(params)
}

/// Writes up to `size` statements, and sums up what they leave.
fn work(body: &mut Body, size: i32) {
    body.budget = body.rng.i32(size / 4..size);
    body.statements(size as u32, 0);
    let recent = body.pool.iter().rev().take(2);
    for var in body.state[1..].iter().chain(recent).cloned().collect::<Vec<_>>() {
        if var.ty.has_ptrs() { body.observe_object(&var) } else { body.observe(&var) }
    }
    for object in body.objects.clone() {
        if body.rng.bool() {
            let digest = value!(body, Type::I64, "call i64 @digest(ptr {object}, i64 {})", OBJECT_BYTES / 8);
            body.observe(&digest);
        }
    }
}

fn helper(mut body: Body) -> (Helper, String) {
    let any = |body: &mut Body| match body.rng.bool() {
        true if body.palette.julia => Type::TRACKED,
        true if body.palette.memory && body.rng.bool() => Type::PTR,
        _ => body.any_type(),
    };
    let params: Vec<Type> = std::iter::once(Type::I64).chain((0..body.rng.u32(..4)).map(|_| any(&mut body))).collect();
    let (names, result) =
        (begin(&mut body, &params), Some(any(&mut body)).filter(|&ty| ty != Type::PTR).unwrap_or(Type::I64));
    body.may_throw = body.one_in(3);
    work(&mut body, 12);
    let answer = if result.has_ptrs() { body.pick(result) } else { body.convert(&body.state[0].clone(), result) };
    effect!(body, "ret {answer}");
    let (linkage, convention) = body.choose(&[("internal ", ""), ("internal ", "fastcc "), ("", "")]);
    let (head, inlining) = (format!("{convention}{result:?} {}", body.name), body.choose(&["", "", " noinline"]));
    let definition = body.finish(&format!("{linkage}{head}({names}){inlining}{}", personality(&body)));
    (Helper { head, result, params, may_throw: body.throws }, definition)
}
