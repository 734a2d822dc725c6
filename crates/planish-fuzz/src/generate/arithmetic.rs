//! Operations on numbers. Where one could give poison, its operands are bounded or its result is guarded.

use super::body::{Body, Var, list, mangle, value};
use planish_ir::Type;

const INT_PREDICATES: &[&str] = &["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

impl Body<'_> {
    /// Adds a new value to the pool.
    pub fn compute(&mut self) -> Var {
        let ty = if self.rng.bool() { self.any_type() } else { self.pick_number().ty };
        let a = self.pick(ty);
        let result = match self.rng.u32(..14) {
            0 => self.condition_like(ty),
            1 | 2 => {
                let (condition, b) =
                    (if self.rng.bool() { self.condition_like(ty) } else { self.condition() }, self.operand(ty));
                if self.rng.bool() { self.select(&condition, &a, &b) } else { self.select(&condition, &b, &a) }
            }
            3 => {
                let to = self.any_type();
                self.convert(&a, to)
            }
            4 | 5 if ty.is_vector() => self.across_lanes(&a),
            _ if ty.has_floats() => self.float_operation(&a),
            _ => self.int_operation(&a),
        };
        self.pool.push(result.clone());
        result
    }

    pub fn condition(&mut self) -> Var {
        let ty = self.pick_number().ty.scalar();
        let first = self.condition_like(ty);
        match self.rng.u32(..8) {
            0 | 1 => {
                let second = self.condition_like(ty);
                let (op, constant) = (self.choose(&["and", "or", "xor"]), self.constant(Type::I1));
                match self.rng.u32(..3) {
                    0 => self.select(&first, &second, &constant),
                    1 => self.select(&first, &constant, &second),
                    _ => self.binary(op, &first, &second),
                }
            }
            2 => self.pick(Type::I1),
            _ => first,
        }
    }

    fn condition_like(&mut self, ty: Type) -> Var {
        let (mut a, b) = (self.pick(ty), self.operand(ty));
        let predicate = match ty.has_floats() {
            true => self.choose(&planish_ir::FloatPred::ALL[1..15]).keyword(),
            false => self.choose(INT_PREDICATES),
        };
        // Whole words are seldom equal.
        if ty.has_ints() && self.one_in(3) {
            let mask = self.choose(&[1, 3, 7, 12, 255]);
            a = self.binary_imm("and", &a, mask);
        }
        let result = self.compare(predicate, &a, &b);
        self.pool.push(result.clone());
        result
    }

    fn across_lanes(&mut self, a: &Var) -> Var {
        let (ty, lane) = (a.ty, a.ty.scalar());
        match self.rng.u32(..4) {
            0 => {
                let (element, index) = (self.operand(lane), self.lane_index(ty.lanes()));
                value!(self, ty, "insertelement {a}, {element}, {index}")
            }
            1 if ty.has_floats() => {
                let (start, op) = (self.operand(lane), self.choose(&["fadd", "fmul"]));
                value!(self, lane, "call {lane:?} @llvm.vector.reduce.{op}.{}({start}, {a})", mangle(ty))
            }
            1 => {
                let op = self.choose(&["add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"]);
                self.intrinsic(&format!("vector.reduce.{op}"), lane, &[a])
            }
            _ => {
                let b = self.operand(ty);
                self.shuffle(a, &b, ty.lanes())
            }
        }
    }

    fn float_operation(&mut self, a: &Var) -> Var {
        let (ty, b) = (a.ty, self.operand(a.ty));
        let is_common = matches!(ty.scalar(), Type::FLOAT | Type::DOUBLE);
        match self.rng.u32(..12) {
            0 => value!(self, ty, "fneg {a}"),
            1 => self.intrinsic("fabs", ty, &[a]),
            2 => {
                let sign = self.without_nan(&b);
                self.intrinsic("copysign", ty, &[a, &sign])
            }
            3 if is_common => {
                let name = self.choose(&["sqrt", "floor", "ceil", "trunc", "rint", "round", "nearbyint"]);
                self.intrinsic(name, ty, &[a])
            }
            4 if is_common => {
                let (name, c) = (self.choose(&["minimum", "maximum", "fma"]), self.operand(ty));
                self.intrinsic(name, ty, &[a, &b, &c][..if name == "fma" { 3 } else { 2 }])
            }
            5 if is_common && self.one_in(4) => self.binary("frem", a, &b),
            _ => {
                let op = self.choose(&["fadd", "fsub", "fmul", "fdiv"]);
                self.binary(op, a, &b)
            }
        }
    }

    pub fn int_operation(&mut self, a: &Var) -> Var {
        let (ty, b) = (a.ty, self.operand(a.ty));
        let (a, b) = if self.one_in(6) { (&b, a) } else { (a, &b) };
        match self.rng.u32(..20) {
            0..=2 => self.shift(a, b),
            3 if ty.scalar_bits() <= 128 || self.one_in(4) => self.division(a, b),
            4 | 5 => self.bit_intrinsic(a, b),
            6 => self.checked(a, b),
            7 if ty.scalar_bits() >= 4 => self.bounded(a, b),
            8 => value!(self, ty, "freeze {a}"),
            9 => {
                // The shapes that min, max and abs have in source code.
                let other = if self.rng.bool() { b.clone() } else { self.binary("sub", &self.int(ty, 0), a) };
                let (predicate, bound) = (self.choose(INT_PREDICATES), self.choose(&[other.clone(), self.int(ty, 0)]));
                let test = self.compare(predicate, a, &bound);
                self.select(&test, a, &other)
            }
            _ => {
                let op = self.choose(&["add", "add", "sub", "mul", "and", "or", "xor"]);
                let flag = match op {
                    _ if !self.palette.daring || !self.one_in(12) => "",
                    "add" | "sub" | "mul" => self.choose(&[" nsw", " nsw", " nuw"]),
                    _ => "",
                };
                self.binary(&format!("{op}{flag}"), a, b)
            }
        }
    }

    fn shift(&mut self, a: &Var, b: &Var) -> Var {
        let (ty, bits, op) = (a.ty, i128::from(a.ty.scalar_bits()), self.choose(&["shl", "lshr", "ashr"]));
        let amount = self.rng.i128(0..bits);
        match self.rng.u32(..6) {
            _ if bits < 4 => self.binary_imm(op, a, amount),
            0 => {
                let (fits, shifted) = (self.compare("ult", b, &self.int(ty, bits)), self.binary(op, a, b));
                self.select(&fits, &shifted, a)
            }
            1 => {
                let amount = if (bits as u32).is_power_of_two() {
                    self.binary_imm("and", b, bits - 1)
                } else {
                    self.binary_imm("urem", b, bits)
                };
                self.binary(op, a, &amount)
            }
            2 if amount > 0 => {
                let (high, low) = (self.binary_imm("shl", a, amount), self.binary_imm("lshr", a, bits - amount));
                self.binary("or disjoint", &high, &low)
            }
            3 => {
                let cleared = self.binary_imm("shl", a, amount);
                self.binary_imm(if op == "shl" { "ashr exact" } else { "lshr exact" }, &cleared, amount)
            }
            _ => self.binary_imm(op, a, amount),
        }
    }

    fn division(&mut self, a: &Var, b: &Var) -> Var {
        let (ty, op) = (a.ty, self.choose(&["udiv", "urem", "sdiv", "srem"]));
        if ty.scalar_bits() < 3 {
            return self.binary("xor", a, b);
        }
        if ty.scalar_bits() >= 12 && self.rng.bool() {
            let divisor = self.choose(&[2, 3, 4, 5, 7, 8, 10, 14, 64, 100, 641, 1024, -2, -3, -7, -16]);
            return self.binary_imm(op, a, divisor);
        }
        // Neither 0 nor -1.
        let next = self.binary_imm("add", b, 1);
        let is_safe = self.compare("ugt", &next, &self.int(ty, 1));
        let divisor = self.select(&is_safe, b, &self.int(ty, 2));
        self.binary(op, a, &divisor)
    }

    fn bit_intrinsic(&mut self, a: &Var, b: &Var) -> Var {
        let (ty, no) = (a.ty, self.int(Type::I1, 0));
        let names = [
            "abs",
            "ctlz",
            "cttz",
            "ctpop",
            "bitreverse",
            "bswap",
            "fshl",
            "fshr",
            "smax",
            "smin",
            "umax",
            "umin",
            "sadd.sat",
            "uadd.sat",
            "ssub.sat",
            "usub.sat",
        ];
        match self.choose(&names) {
            name @ ("abs" | "ctlz" | "cttz") => self.intrinsic(name, ty, &[a, &no]),
            "bswap" if ty.scalar_bits() % 16 != 0 => self.intrinsic("ctpop", ty, &[a]),
            name @ ("ctpop" | "bitreverse" | "bswap") => self.intrinsic(name, ty, &[a]),
            name @ ("fshl" | "fshr") => {
                let (low, amount) = (if self.rng.bool() { a } else { b }, self.operand(ty));
                self.intrinsic(name, ty, &[a, low, &amount])
            }
            name => self.intrinsic(name, ty, &[a, b]),
        }
    }

    /// An operation that reports overflow, or one that is poison on overflow and is then passed over.
    fn checked(&mut self, a: &Var, b: &Var) -> Var {
        let (ty, sign, op) = (a.ty, self.choose(&["s", "u"]), self.choose(&["add", "sub", "mul"]));
        let (pair, name) = (format!("{{ {ty:?}, {:?} }}", ty.with_scalar(Type::I1)), mangle(ty));
        let both = value!(self, ty, "call {pair} @llvm.{sign}{op}.with.overflow.{name}({})", list([a, b])).name;
        let wrapped = value!(self, ty, "extractvalue {pair} {both}, 0");
        let overflowed = value!(self, ty.with_scalar(Type::I1), "extractvalue {pair} {both}, 1");
        self.pool.push(overflowed.clone());
        if self.rng.bool() {
            return wrapped;
        }
        let mut promised = self.binary(&format!("{op} n{sign}w"), a, b);
        if self.rng.bool() {
            promised = value!(self, ty, "freeze {promised}");
        }
        let other = match self.rng.u32(..4) {
            0 => wrapped,
            1 => self.operand(ty),
            // Merging the two must drop the promise.
            _ => self.binary(op, a, b),
        };
        self.select(&overflowed, &other, &promised)
    }

    /// An operation whose flags hold because its operands are small.
    fn bounded(&mut self, a: &Var, b: &Var) -> Var {
        let keep = (a.ty.scalar_bits() / 2 - 1).min(self.rng.u32(1..40));
        let [a, b] = [a, b].map(|var| self.binary_imm("and", var, (1 << keep) - 1));
        match self.choose(&["add nuw nsw", "mul nuw nsw", "sub nsw", "add nsw", "shl nuw nsw"]) {
            op @ "shl nuw nsw" => self.binary_imm(op, &a, keep.into()),
            op => self.binary(op, &a, &b),
        }
    }
}
