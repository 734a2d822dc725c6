//! Takes any number to any type, with one allowed result.

use super::body::{Body, Var, list, mangle, value};
use planish_ir::Type;

impl Body<'_> {
    pub fn convert(&mut self, from: &Var, to: Type) -> Var {
        let size = |ty: Type| ty.scalar_bits() * ty.lanes().max(1);
        let has_plain_bits = |ty: Type| {
            ty.scalar() != Type::X86_FP80
                && (!ty.is_vector() || ty.scalar_bits().is_multiple_of(8) || ty.scalar_bits() == 1)
        };
        if size(from.ty) == size(to) && has_plain_bits(from.ty) && has_plain_bits(to) && self.rng.bool() {
            let bits = self.without_nan(from);
            return self.cast("bitcast", &bits, to);
        }
        let shaped = self.reshape(from, to.lanes());
        self.convert_lanes(&shaped, to)
    }

    /// Which NaN an operation gives is open, so none may be seen as bits.
    pub fn without_nan(&mut self, var: &Var) -> Var {
        if !var.ty.has_floats() {
            return var.clone();
        }
        let is_nan = self.compare("uno", var, var);
        self.select(&is_nan, &Var { name: "zeroinitializer".into(), ty: var.ty }, var)
    }

    fn reshape(&mut self, from: &Var, lanes: u32) -> Var {
        let ty = from.ty.with_lanes(lanes);
        match (from.ty.lanes(), lanes) {
            (have, want) if have == want => from.clone(),
            (have, 0) => {
                let index = self.lane_index(have);
                value!(self, ty, "extractelement {from}, {index}")
            }
            (0, _) if from.ty.scalar_bits() > 64 => {
                let narrow = self.convert_lanes(from, Type::I64);
                self.reshape(&narrow, lanes)
            }
            (0, _) if self.rng.bool() => {
                let (rest, index) = (self.constant(ty), self.lane_index(lanes));
                value!(self, ty, "insertelement {rest}, {from}, {index}")
            }
            (0, _) => {
                let first = value!(self, ty, "insertelement {ty:?} poison, {from}, i64 0");
                value!(self, ty, "shufflevector {first}, {ty:?} poison, <{lanes} x i32> zeroinitializer")
            }
            _ => {
                let second = self.constant(from.ty);
                self.shuffle(from, &second, lanes)
            }
        }
    }

    pub fn lane_index(&mut self, lanes: u32) -> Var {
        match self.state.first().cloned() {
            Some(checksum) if self.one_in(5) => self.binary_imm("urem", &checksum, lanes.into()),
            _ => Var { name: self.rng.u32(..lanes).to_string(), ty: Type::I32 },
        }
    }

    pub fn shuffle(&mut self, first: &Var, second: &Var, lanes: u32) -> Var {
        let (width, style, start) = (first.ty.lanes(), self.rng.u32(..7), self.rng.u32(..2 * first.ty.lanes()));
        let mask = (0..lanes).map(|lane| match style {
            0 => start + lane,
            1 => start % 2 + 2 * lane,
            2 => lane / 2 + lane % 2 * width,
            3 => lane + width * self.rng.u32(..2),
            4 => lanes - 1 - lane,
            5 => self.rng.u32(..width),
            _ => self.rng.u32(..2 * width),
        });
        let mask = list(mask.map(|lane| format!("i32 {}", lane % (2 * width))));
        value!(self, first.ty.with_lanes(lanes), "shufflevector {first}, {second}, <{lanes} x i32> <{mask}>")
    }

    fn convert_lanes(&mut self, from: &Var, to: Type) -> Var {
        let (narrows, signed) = (to.scalar_bits() < from.ty.scalar_bits(), self.rng.bool());
        let through = |body: &mut Self, ty: Type| {
            let middle = body.convert_lanes(from, to.with_scalar(ty));
            body.convert_lanes(&middle, to)
        };
        match (from.ty.has_floats(), to.has_floats()) {
            (false, false) => self.cast(
                if narrows {
                    "trunc"
                } else if signed {
                    "sext"
                } else {
                    "zext"
                },
                from,
                to,
            ),
            (true, true) if narrows && to.scalar() == Type::HALF && from.ty.scalar_bits() > 64 => {
                through(self, Type::FLOAT)
            }
            (true, true) => self.cast(if narrows { "fptrunc" } else { "fpext" }, from, to),
            (false, true) if from.ty.scalar_bits() > 128 => through(self, Type::I64),
            (false, true) => self.cast(if signed { "sitofp" } else { "uitofp" }, from, to),
            (true, false) if to.scalar_bits() > 128 || to.scalar_bits() < 8 => through(self, Type::I32),
            (true, false) if self.rng.bool() => {
                let name = if signed { "fptosi" } else { "fptoui" };
                value!(self, to, "call {to:?} @llvm.{name}.sat.{}.{}({from})", mangle(to), mangle(from.ty))
            }
            (true, false) => {
                let size = self.intrinsic("fabs", from.ty, &[from]);
                let limit = self.cast(
                    "sitofp",
                    &self.int(to.with_scalar(Type::I32), 1 << (to.scalar_bits().min(31) - 1)),
                    from.ty,
                );
                let (fits, exact) = (
                    self.compare("olt", &size, &limit),
                    self.cast(if signed { "fptosi" } else { "fptoui" }, if signed { from } else { &size }, to),
                );
                self.select(&fits, &exact, &self.int(to, 3))
            }
        }
    }

    /// Mixes every bit of a value into the checksum.
    pub fn observe(&mut self, var: &Var) {
        let bits = var.ty.scalar_bits();
        let plain = self.without_nan(var);
        let mut var = self.cast("bitcast", &plain, var.ty.with_scalar(Type::int(bits)));
        if var.ty.is_vector() {
            let wide = self.convert_lanes(&var, var.ty.with_scalar(Type::int(bits.max(16))));
            let weighted = self.binary("mul", &wide, &super::body::splat(wide.ty, |lane| (2 * lane + 1).to_string()));
            var = self.intrinsic("vector.reduce.add", wide.ty.scalar(), &[&weighted]);
        }
        for shift in (0..bits).step_by(64) {
            let part = if shift == 0 { var.clone() } else { self.binary_imm("lshr", &var, shift.into()) };
            let (word, checksum) = (self.convert_lanes(&part, Type::I64), self.state[0].clone());
            let spread = self.binary_imm("mul", &checksum, 0x0100_0000_01b3);
            self.state[0] = self.binary("add", &spread, &word);
        }
    }
}
