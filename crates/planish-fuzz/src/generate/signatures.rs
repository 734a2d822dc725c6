//! A call with a random signature. The callee shares nothing with the caller, so another compiler can compile it.

use super::body::{Body, Var, effect, list, value};
use planish_ir::Type;

pub(crate) const CALLEE_SUFFIX: &str = ".callee";

/// A parameter or a result: one value, or an aggregate in registers or in memory.
struct Shape {
    members: Vec<Type>,
    /// An array, whose members some conventions keep together.
    is_array: bool,
    in_memory: bool,
    extension: &'static str,
}

impl Shape {
    fn random(body: &mut Body) -> Self {
        let count = body.choose(&[1, 1, 1, 1, 1, 2, 3, 5]);
        let (is_array, first) = (count > 1 && body.one_in(3), body.any_type());
        let members: Vec<Type> = (0..count).map(|_| if is_array { first } else { body.any_type() }).collect();
        let extends = count == 1 && members[0].is_int() && members[0].scalar_bits() <= 32;
        let extension = if extends { body.choose(&["", "signext ", "zeroext "]) } else { "" };
        Self { members, is_array, in_memory: count > 1 && body.rng.bool(), extension }
    }

    fn ty(&self) -> String {
        match self.members[..] {
            [only] => format!("{only:?}"),
            [first, ..] if self.is_array => format!("[{} x {first:?}]", self.members.len()),
            _ => format!("{{ {} }}", list(self.members.iter().map(|ty| format!("{ty:?}")))),
        }
    }

    /// `memory` is the attribute for a struct in memory.
    fn parameter(&self, memory: &str, name: &str) -> String {
        if self.in_memory {
            format!("ptr {memory}({}) align 16 {name}", self.ty())
        } else {
            format!("{} {}{name}", self.ty(), self.extension)
        }
    }

    /// Makes a value of this shape, or writes one to `slot`.
    fn produce(&self, body: &mut Body, slot: &str) -> String {
        let (ty, mut whole) = (self.ty(), "poison".to_string());
        for (index, &member) in self.members.iter().enumerate() {
            let member = body.operand(member);
            whole = if self.members.len() == 1 {
                member.name
            } else {
                value!(body, member.ty, "insertvalue {ty} {whole}, {member}, {index}").name
            };
        }
        if !self.in_memory {
            return whole;
        }
        effect!(body, "store {ty} {whole}, ptr {slot}, align 16");
        slot.into()
    }

    fn observe(&self, body: &mut Body, name: &str) {
        let ty = self.ty();
        let whole =
            if self.in_memory { value!(body, Type::PTR, "load {ty}, ptr {name}, align 16").name } else { name.into() };
        for (index, &member) in self.members.iter().enumerate() {
            let member = if self.members.len() == 1 {
                Var { name: whole.clone(), ty: member }
            } else {
                value!(body, member, "extractvalue {ty} {whole}, {index}")
            };
            body.observe(&member);
        }
    }
}

/// Writes the call, and gives the callee's definition.
pub(super) fn call(caller: &mut Body) -> String {
    let (name, convention) =
        (format!("{}{CALLEE_SUFFIX}", caller.name), caller.choose(&["", "", "fastcc ", "swiftcc "]));
    let params: Vec<Shape> = (0..caller.rng.usize(1..16)).map(|_| Shape::random(caller)).collect();
    let result = Shape::random(caller);
    let returned = if result.in_memory { "void".into() } else { format!("{}{}", result.extension, result.ty()) };
    let head = |slot: &str, names: Vec<String>| {
        let given = params.iter().zip(names).map(|(shape, name)| shape.parameter("byval", &name));
        format!(
            "{convention}{returned} {name}({})",
            list(result.in_memory.then(|| result.parameter("sret", slot)).into_iter().chain(given))
        )
    };
    let produce = |shape: &Shape| {
        let slot = if shape.in_memory { caller.alloca(&shape.ty()) } else { String::new() };
        shape.produce(caller, &slot)
    };
    let arguments = params.iter().map(produce).collect();
    let mut received = caller.alloca(&result.ty());
    let call = head(&received, arguments);
    if result.in_memory {
        effect!(caller, "call {call}")
    } else {
        received = value!(caller, Type::PTR, "call {call}").name
    }
    result.observe(caller, &received);

    let names: Vec<String> = (0..params.len()).map(|index| format!("%a{index}")).collect();
    let mut callee = Body::new(caller.rng, &caller.palette, name.clone());
    callee.state = vec![callee.int(Type::I64, 1)];
    params.iter().zip(&names).for_each(|(shape, name)| shape.observe(&mut callee, name));
    let answer = result.produce(&mut callee, "%result");
    if result.in_memory {
        effect!(callee, "ret void")
    } else {
        effect!(callee, "ret {} {answer}", result.ty())
    }
    callee.finish(&format!("{} noinline", head("%result", names)))
}
