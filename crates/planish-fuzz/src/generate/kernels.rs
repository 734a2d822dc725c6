//! Loops over arrays that may overlap, and runs of like statements, for the vectorizers.

use super::body::{Body, Palette, Var, effect, value};
use super::records::record_loop;
use fastrand::Rng;
use planish_ir::Type;

const MAX_TRIPS: i128 = 127;
/// Room for the longest loop at the widest stride and element, and for the distances between the arrays.
pub(super) const BUFFER_BYTES: u64 = 128 * 3 * 8 + 1024;

struct Array {
    base: &'static str,
    element: Type,
    stride: i128,
    reversed: bool,
    /// Whether a bit of the invariant may keep each load on the first element, as in a broadcast.
    pauses: bool,
}

impl Array {
    fn address(&self, body: &mut Body, counter: &Var, extra: i128) -> Var {
        let mut index = body.cast("zext", counter, Type::I64);
        if self.reversed {
            index = body.binary("sub nsw", &body.int(Type::I64, MAX_TRIPS), &index);
        }
        if self.stride != 1 {
            index = body.binary_imm("mul nuw nsw", &index, self.stride);
        }
        if extra != 0 {
            index = body.binary_imm("add nuw nsw", &index, extra);
        }
        value!(body, Type::PTR, "getelementptr inbounds {:?}, ptr {}, {index}", self.element, self.base)
    }

    fn load(&self, body: &mut Body, counter: &Var, extra: i128) {
        let mut counter = counter.clone();
        if self.pauses {
            let (bit, zero) = (1 << body.rng.u32(..8), body.int(Type::I64, 0));
            let bit = body.binary_imm("and", &Var { name: "%invariant".into(), ty: Type::I64 }, bit);
            let (is_set, first) = (body.compare("ne", &bit, &zero), body.int(counter.ty, 0));
            let [if_set, if_clear] = if body.rng.bool() { [&first, &counter] } else { [&counter, &first] };
            counter = body.select(&is_set, if_set, if_clear);
        }
        let (address, ty) = (self.address(body, &counter, extra), self.element);
        let loaded = value!(body, ty, "load {ty:?}, {address}, align {}", ty.scalar_bits() / 8);
        body.pool.push(loaded);
    }

    fn store(&self, body: &mut Body, counter: &Var, extra: i128) {
        let (result, address) = (body.compute(), self.address(body, counter, extra));
        let converted = body.convert(&result, self.element);
        let data = body.without_nan(&converted);
        effect!(body, "store {data}, {address}, align {}", self.element.scalar_bits() / 8);
    }
}

/// `i64 NAME(ptr, ptr, ptr, i64 trips, i64 invariant)`
pub(super) fn kernel(rng: &mut Rng, name: &str) -> String {
    let elements = [Type::I8, Type::I16, Type::I32, Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE];
    let types: Vec<Type> = (0..rng.usize(1..3)).map(|_| elements[rng.usize(..elements.len())]).collect();
    let mut body = Body::new(rng, &Palette { types, julia: false, memory: false, daring: false }, name.into());
    let is_broadcast = body.one_in(6);
    let arrays = ["%a", "%b", "%c"].map(|base| Array {
        base,
        element: body.any_type(),
        stride: body.choose(&[1, 1, 1, 1, 1, 2, 3]),
        reversed: body.one_in(8),
        pauses: is_broadcast && !body.one_in(4),
    });
    body.pool.push(Var { name: "%invariant".into(), ty: Type::I64 });
    let result = match body.rng.u32(..8) {
        0 => straight_line(&mut body, &arrays),
        1 | 2 => record_loop(&mut body),
        _ => array_loop(&mut body, &arrays),
    };
    effect!(body, "ret {result}");
    body.finish(&format!("internal i64 {name}(ptr %a, ptr %b, ptr %c, i64 %trips, i64 %invariant) noinline"))
}

/// The same statements for neighbouring elements.
fn straight_line(body: &mut Body, arrays: &[Array; 3]) -> Var {
    let (seed, count, zero) = (body.rng.u64(..), body.choose(&[2, 4, 4, 8, 6]), body.int(Type::I64, 0));
    let invariants = body.pool.clone();
    let mut loaded = Vec::new();
    for lane in 0..count {
        body.pool.clear();
        arrays[1..].iter().for_each(|array| array.load(body, &zero, lane));
        loaded.push(body.pool.clone());
    }
    for (lane, inputs) in (0..).zip(loaded) {
        body.rng.seed(seed);
        body.pool = [invariants.clone(), inputs].concat();
        body.compute();
        arrays[0].store(body, &zero, lane);
    }
    zero
}

fn array_loop(body: &mut Body, arrays: &[Array; 3]) -> Var {
    let (ty, carried_type) = (body.choose(&[Type::I64, Type::I64, Type::I32]), body.any_type());
    let (given, fixed) = (body.cast("trunc", &Var { name: "%trips".into(), ty: Type::I64 }, ty), body.rng.i128(1..70));
    let trips = if body.one_in(6) { body.int(ty, fixed) } else { given };
    let (start, is_empty) = (body.int(Type::I8, 1), body.compare("slt", &trips, &body.int(ty, 1)));
    let start = body.cast(if carried_type.has_floats() { "sitofp" } else { "sext" }, &start, carried_type);
    effect!(body, "br {is_empty}, label %done, label %loop");
    body.start_block("loop");
    let (counter, carried) = (
        value!(body, ty, "phi {ty:?} [ 0, %entry ], [ %next, %latch ]"),
        Var { name: "%carried".into(), ty: carried_type },
    );
    let phi_line = body.lines.len();
    body.lines.push(String::new());
    let is_recurrence = body.one_in(5);
    body.pool
        .extend(body.rng.bool().then(|| counter.clone()).into_iter().chain(is_recurrence.then(|| carried.clone())));
    for array in &arrays[body.rng.usize(..2)..] {
        (0..array.stride).for_each(|extra| {
            if extra == 0 || body.rng.bool() {
                array.load(body, &counter, extra)
            }
        });
    }
    let newest = body.pool[body.pool.len() - 1].clone();
    (0..body.rng.u32(..3)).for_each(|_| _ = body.compute());
    let updated = if is_recurrence { body.convert(&newest, carried_type) } else { reduce(body, &carried) };
    if body.one_in(4) {
        let condition = body.condition();
        effect!(body, "br {condition}, label %sometimes, label %latch");
        body.start_block("sometimes");
        arrays[2].load(body, &counter, 1);
    }
    let stores = if body.one_in(5) { 0 } else { body.choose(&[1, arrays[0].stride]) };
    (0..stores).for_each(|extra| arrays[0].store(body, &counter, extra));
    // What comes after a store may read it, or overwrite it.
    if body.one_in(3) {
        arrays[1].load(body, &counter, 0);
        arrays[2].store(body, &counter, 0);
    }
    effect!(body, "br label %latch");
    body.start_block("latch");
    effect!(body, "%next = add nuw nsw {counter}, 1");
    let predicate = body.choose(&["ne", "slt", "ult"]);
    let more = body.compare(predicate, &Var { name: "%next".into(), ty }, &trips);
    effect!(body, "br {more}, label %loop, label %done");
    let entries = format!("phi {carried_type:?} [ {}, %entry ], [ {}, %latch ]", start.name, updated.name);
    body.lines[phi_line] = format!("  %carried = {entries}");
    body.start_block("done");
    let total = body.define(carried_type, entries);
    body.state = vec![body.int(Type::I64, 0)];
    body.observe(&total);
    body.state[0].clone()
}

fn reduce(body: &mut Body, carried: &Var) -> Var {
    if carried.ty.has_floats() {
        // Sums of small integers are exact in any order.
        let (small, op) = (body.pick(Type::I8), body.choose(&["fadd reassoc", "fadd reassoc", "fsub reassoc", "fadd"]));
        let term = if op == "fadd" { body.pick(carried.ty) } else { body.cast("sitofp", &small, carried.ty) };
        return body.binary(op, carried, &term);
    }
    let term = body.pick(carried.ty);
    let updated = match body.choose(&["add", "add", "sub", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"]) {
        name @ ("smax" | "smin" | "umax" | "umin") => body.intrinsic(name, carried.ty, &[carried, &term]),
        op => body.binary(op, carried, &term),
    };
    if !body.one_in(5) {
        return updated;
    }
    let condition = body.condition();
    body.select(&condition, &updated, carried)
}

/// Calls the kernel on one buffer, at distances and trip counts that depend on the input.
pub(super) fn drive(body: &mut Body, kernel: &str) {
    let (buffer, seed) = (body.alloca(&format!("[{BUFFER_BYTES} x i8]")), body.pick(Type::I64));
    effect!(body, "call void @scramble(ptr {buffer}, i64 {}, {seed})", BUFFER_BYTES / 8);
    for _ in 0..2 {
        let reach = body.choose(&[7, 31, 63]);
        let [a, b, c] = [(); 3].map(|()| {
            let (checksum, shift) = (body.state[0].clone(), body.rng.i128(0..50));
            let bits = body.binary_imm("lshr", &checksum, shift);
            let distance = body.binary_imm("and", &bits, reach);
            value!(body, Type::PTR, "getelementptr inbounds i64, ptr {buffer}, {distance}")
        });
        let (checksum, limit) = (body.state[0].clone(), body.choose(&[10, 40, MAX_TRIPS + 1]));
        let trips = body.binary_imm("urem", &checksum, limit);
        let result = value!(body, Type::I64, "call i64 {kernel}({a}, {b}, {c}, {trips}, {seed})");
        body.observe(&result);
    }
    let digest = value!(body, Type::I64, "call i64 @digest(ptr {buffer}, i64 {})", BUFFER_BYTES / 8);
    body.observe(&digest);
}
