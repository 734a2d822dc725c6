//! Loops that carry a record of like fields, such as a complex or a dual number, for `slp-vectorizer`.

use super::body::{Body, Var, effect, value};
use planish_ir::Type;

/// With at most six fields, this keeps a loop within the kernels' buffer.
const MAX_TRIPS: i128 = 63;

type Record = Vec<Var>;

/// The body of a kernel, up to its result.
pub(super) fn record_loop(body: &mut Body) -> Var {
    let (any, width) = (body.any_type(), body.choose(&[2, 2, 3, 4, 4, 5, 6]));
    let (ty, zero) = (body.choose(&[any, Type::DOUBLE, Type::FLOAT]), body.int(Type::I64, 0));
    let (start, shared) = (load(body, "%c", &zero, ty, width), body.pick(ty));
    let trips = body.binary_imm("and", &Var { name: "%trips".into(), ty: Type::I64 }, MAX_TRIPS);
    let is_empty = body.compare("eq", &trips, &zero);
    effect!(body, "br {is_empty}, label %done, label %loop");

    body.start_block("loop");
    let counter = value!(body, Type::I64, "phi i64 [ 0, %entry ], [ %next, %latch ]");
    let (carried, phi_line): (Record, _) =
        ((0..width).map(|field| Var { name: format!("%field{field}"), ty }).collect(), body.lines.len());
    let mut records = vec![carried.clone(), vec![shared; width], load(body, "%b", &counter, ty, width)];
    steps(body, &mut records, &counter);
    let (always, is_conditional) = (records[records.len() - 1].clone(), body.one_in(3));
    let updated = if is_conditional {
        let (left, right) = (body.choose(&always), body.choose(&carried));
        let condition = body.compare(if ty.has_floats() { "olt" } else { "slt" }, &left, &right);
        effect!(body, "br {condition}, label %sometimes, label %latch");
        body.start_block("sometimes");
        steps(body, &mut records, &counter);
        effect!(body, "br label %latch");
        body.start_block("latch");
        merge(body, (&always, "loop"), (&records[records.len() - 1], "sometimes"))
    } else {
        effect!(body, "br label %latch");
        body.start_block("latch");
        always
    };
    effect!(body, "%next = add nuw nsw {counter}, 1");
    let more = body.compare("ult", &Var { name: "%next".into(), ty: Type::I64 }, &trips);
    effect!(body, "br {more}, label %loop, label %done");
    let phis = order(body, width).into_iter().map(|field| {
        format!("  %field{field} = phi {ty:?} [ {}, %entry ], [ {}, %latch ]", start[field].name, updated[field].name)
    });
    body.lines.splice(phi_line..phi_line, phis);

    body.start_block("done");
    let last = if body.one_in(4) { &carried } else { &updated };
    let result = merge(body, (&start, "entry"), (last, "latch"));
    body.state = vec![zero.clone()];
    if body.rng.bool() {
        store(body, "%c", &zero, &result);
    }
    for field in &result[body.rng.usize(..2)..] {
        body.observe(field);
    }
    body.state[0].clone()
}

/// Adds records that are computed from the earlier ones. Some are stored, and some loaded after that.
fn steps(body: &mut Body, records: &mut Vec<Record>, counter: &Var) {
    let (ty, width) = (records[0][0].ty, records[0].len());
    for _ in 0..body.rng.u32(1..7) {
        let newest = records[records.len() - 1].clone();
        let mut other = if body.one_in(5) { load(body, "%a", counter, ty, width) } else { body.choose(records) };
        match body.rng.u32(..8) {
            0 => other.rotate_left(1),
            1 => other.reverse(),
            2 => other = vec![body.choose(&other); width],
            _ => {}
        }
        let record = combine(body, &newest, &other);
        if body.one_in(3) {
            let (base, fields) = (body.choose(&["%a", "%a", "%b", "%c"]), body.choose(&[width, width, width, 1]));
            store(body, base, counter, &record[..fields]);
        }
        records.push(record);
    }
}

fn combine(body: &mut Body, left: &[Var], right: &[Var]) -> Record {
    let floats = [["fadd"; 2], ["fmul"; 2], ["fmul"; 2], ["fsub"; 2], ["fsub", "fadd"], ["fadd", "fsub"]];
    let ints = [["add"; 2], ["mul"; 2], ["xor"; 2], ["sub"; 2], ["sub", "add"], ["add", "sub"]];
    let (ops, mut record) = (body.choose(if left[0].ty.has_floats() { &floats } else { &ints }), left.to_vec());
    for field in order(body, left.len()) {
        let (op, mut operands) = (ops[field % 2], [&left[field], &right[field]]);
        if !op.ends_with("sub") && body.one_in(4) {
            operands.reverse();
        }
        record[field] = body.binary(op, operands[0], operands[1]);
    }
    record
}

fn merge(body: &mut Body, (first, from): (&[Var], &str), (second, other): (&[Var], &str)) -> Record {
    let phi =
        |(a, b): (&Var, &Var)| value!(body, a.ty, "phi {:?} [ {}, %{from} ], [ {}, %{other} ]", a.ty, a.name, b.name);
    first.iter().zip(second).map(phi).collect()
}

/// An order in which to write the statements for the fields.
fn order(body: &mut Body, width: usize) -> Vec<usize> {
    let mut fields: Vec<usize> = (0..width).collect();
    match body.rng.u32(..6) {
        0 => fields.reverse(),
        1 => body.rng.shuffle(&mut fields),
        _ => {}
    }
    fields
}

fn field_address(body: &mut Body, base: &str, index: &Var, ty: Type, (field, width): (usize, usize)) -> Var {
    value!(body, Type::PTR, "getelementptr inbounds [{width} x {ty:?}], ptr {base}, {index}, i64 {field}")
}

fn load(body: &mut Body, base: &str, index: &Var, ty: Type, width: usize) -> Record {
    let field = |field| {
        let address = field_address(body, base, index, ty, (field, width));
        value!(body, ty, "load {ty:?}, {address}, align {}", ty.scalar_bits() / 8)
    };
    (0..width).map(field).collect()
}

fn store(body: &mut Body, base: &str, index: &Var, record: &[Var]) {
    for field in order(body, record.len()) {
        let data = body.without_nan(&record[field]);
        let address = field_address(body, base, index, data.ty, (field, record.len()));
        effect!(body, "store {data}, {address}, align {}", data.ty.scalar_bits() / 8);
    }
}
