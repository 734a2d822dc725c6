//! Accesses of objects that may overlap, and aggregates.

use super::body::{Body, OBJECT_BYTES, Var, effect, mangle, value};
use planish_ir::Type;

impl Body<'_> {
    /// A new object on the stack, with contents that depend on the input.
    pub fn add_stack_object(&mut self) {
        let shape = self.choose(&["[64 x i8]", "[8 x i64]", "{ i32, i32, double, [6 x i64] }", "[4 x <4 x i32>]"]);
        let slot = self.alloca(shape);
        if self.rng.bool() {
            effect!(self, "call void @llvm.lifetime.start.p0(i64 {OBJECT_BYTES}, ptr {slot})");
        }
        if self.objects.is_empty() || self.rng.bool() {
            let byte = self.operand(Type::I8);
            effect!(self, "call void @llvm.memset.p0.i64(ptr {slot}, {byte}, i64 {OBJECT_BYTES}, i1 false)");
        } else {
            let source = self.object();
            effect!(self, "call void @llvm.memcpy.p0.p0.i64(ptr {slot}, ptr {source}, i64 {OBJECT_BYTES}, i1 false)");
        }
        self.objects.push(slot);
    }

    pub fn object(&mut self) -> String {
        self.objects[self.rng.usize(..self.objects.len())].clone()
    }

    /// A pointer to `size` bytes of some object, and its alignment.
    fn address(&mut self, size: u64, natural: bool) -> (String, u64) {
        let (base, unit) =
            (self.object(), if natural || !self.one_in(4) { size.next_power_of_two().min(16) } else { 1 });
        let (count, flag) = ((OBJECT_BYTES - size) / unit + 1, self.choose(&["", " inbounds", " inbounds"]));
        let index = if self.one_in(3) {
            let any = self.pick(Type::I64);
            self.binary_imm("and", &any, (1 << count.ilog2()) - 1)
        } else {
            let limit = if self.rng.bool() { count.min(2) } else { count };
            Var { name: self.rng.u64(..limit).to_string(), ty: Type::I64 }
        };
        (value!(self, Type::PTR, "getelementptr{flag} [{unit} x i8], ptr {base}, {index}").name, unit)
    }

    pub fn access_memory(&mut self) {
        let ty = self.any_type();
        let size = u64::from(ty.scalar_bits() * ty.lanes().max(1)).div_ceil(8);
        let volatile = if self.one_in(16) { " volatile" } else { "" };
        if !ty.scalar_bits().is_multiple_of(8)
            || ty.scalar() == Type::X86_FP80
            || size > OBJECT_BYTES
            || self.one_in(10)
        {
            return self.through_aggregate(ty);
        }
        match self.rng.u32(..16) {
            0 => self.copy_or_fill(),
            1 => self.atomic(),
            2 => {
                let (condition, first, second) = (self.condition(), self.object(), self.object());
                let either = value!(self, Type::PTR, "select {condition}, ptr {first}, ptr {second}");
                self.objects.push(either.name);
            }
            3 => self.add_stack_object(),
            15 if ty.is_int() && size <= 16 => self.near_miss(ty, size),
            4 if ty.is_vector() && ty.scalar_bits().is_power_of_two() => {
                let (mask, data, (at, _)) =
                    (self.pick(ty.with_scalar(Type::I1)), self.operand(ty), self.address(size, false));
                let (data, name) = (self.without_nan(&data), mangle(ty));
                let loaded =
                    value!(self, ty, "call {ty:?} @llvm.masked.load.{name}.p0(ptr {at}, i32 1, {mask}, {data})");
                effect!(self, "call void @llvm.masked.store.{name}.p0({data}, ptr {at}, i32 1, {mask})");
                self.pool.push(loaded);
            }
            5..=9 => {
                let (data, (at, align)) = (self.operand(ty), self.address(size, false));
                let data = self.without_nan(&data);
                effect!(self, "store{volatile} {data}, ptr {at}, align {align}");
            }
            choice => {
                let (at, align) = self.address(size, false);
                let loaded = value!(self, ty, "load{volatile} {ty:?}, ptr {at}, align {align}");
                self.pool.push(loaded.clone());
                if choice < 12 && ty.has_ints() {
                    let updated = self.int_operation(&loaded);
                    effect!(self, "store {updated}, ptr {at}, align {align}");
                } else if choice < 14 {
                    self.observe(&loaded);
                }
            }
        }
    }

    /// A store that barely overlaps, or barely misses, what was stored before it and is loaded after it.
    fn near_miss(&mut self, ty: Type, size: u64) {
        let (object, other) = (self.object(), Type::int(self.choose(&[8, 16, 32, 64])));
        let before = 16 - u64::from(other.scalar_bits() / 8);
        let offset = self.choose(&[before, before + 1, 16 + size - 1, 16 + size]);
        let [middle, beside] =
            [16, offset].map(|offset| value!(self, Type::PTR, "getelementptr inbounds i8, ptr {object}, i64 {offset}"));
        for (ty, address) in [(ty, &middle), (other, &beside)] {
            let data = self.operand(ty);
            effect!(self, "store {data}, {address}, align 1");
        }
        let loaded = value!(self, ty, "load {ty:?}, {middle}, align 1");
        self.observe(&loaded);
    }

    fn copy_or_fill(&mut self) {
        let size = self.choose(&[1, 3, 4, 8, 8, 12, 16, 16, 23, 32, 47, 64]);
        let ((target, _), (source, _)) = (self.address(size, false), self.address(size, false));
        let mut length = self.int(Type::I64, size.into());
        if self.one_in(4) {
            let any = self.pick(Type::I64);
            length = self.binary_imm("urem", &any, size.into());
        }
        match self.rng.u32(..3) {
            0 => {
                let byte = self.operand(Type::I8);
                effect!(self, "call void @llvm.memset.p0.i64(ptr {target}, {byte}, {length}, i1 false)");
            }
            1 => effect!(self, "call void @llvm.memmove.p0.p0.i64(ptr {target}, ptr {source}, {length}, i1 false)"),
            _ => {
                let between = self.alloca(&format!("[{size} x i8]"));
                for (to, from) in [(&between, &source), (&target, &between)] {
                    effect!(self, "call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr {from}, {length}, i1 false)");
                }
            }
        }
    }

    fn atomic(&mut self) {
        let ty = Type::int(self.choose(&[8, 16, 32, 64]));
        let ((at, align), data) = (self.address((ty.scalar_bits() / 8).into(), true), self.operand(ty));
        let order = self.choose(&["monotonic", "seq_cst"]);
        let old =
            match self.choose(&["cmpxchg", "store", "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "umin"]) {
                "cmpxchg" => {
                    let (current, other) =
                        (value!(self, ty, "load atomic {ty:?}, ptr {at} {order}, align {align}"), self.operand(ty));
                    let expected = self.choose(&[current, other]);
                    let both =
                        value!(self, ty, "cmpxchg ptr {at}, {expected}, {data} {order} monotonic, align {align}").name;
                    let field = self.rng.usize(..2);
                    value!(self, [ty, Type::I1][field], "extractvalue {{ {ty:?}, i1 }} {both}, {field}")
                }
                "store" => return effect!(self, "store atomic {data}, ptr {at} {order}, align {align}"),
                op => value!(self, ty, "atomicrmw {op} ptr {at}, {data} {order}, align {align}"),
            };
        self.pool.push(old);
    }

    /// Builds two aggregates, and takes one through a select and perhaps memory.
    fn through_aggregate(&mut self, ty: Type) {
        let other = self.any_type();
        let (whole, fields) = (format!("{{ {other:?}, [2 x {ty:?}] }}"), [(other, "0"), (ty, "1, 0"), (ty, "1, 1")]);
        let [first, second] = [(); 2].map(|()| {
            fields.iter().fold("poison".to_string(), |so_far, (ty, path)| {
                let member = self.operand(*ty);
                value!(self, *ty, "insertvalue {whole} {so_far}, {member}, {path}").name
            })
        });
        let condition = self.condition();
        let mut either = value!(self, ty, "select {condition}, {whole} {first}, {whole} {second}").name;
        if self.rng.bool() {
            let (slot, volatile) = (self.alloca(&whole), self.choose(&["", "", " volatile"]));
            effect!(self, "store{volatile} {whole} {either}, ptr {slot}, align 16");
            either = value!(self, ty, "load {whole}, ptr {slot}, align 16").name;
        }
        let (ty, path) = self.choose(&fields);
        let member = value!(self, ty, "extractvalue {whole} {either}, {path}");
        self.pool.push(member);
    }
}
