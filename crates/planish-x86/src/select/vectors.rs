//! Vectors.
use super::Selector;
use super::emit::{Shape, Source};
use planish_codegen::mir::Reg;
use planish_ir::{Intrinsic, Value};
impl Selector<'_> {
    fn no_vectors(&mut self) -> Reg {
        self.refuse("this vector operation");
        self.undefined(16)
    }
    pub(super) fn vector_operation(&mut self, _: Value) -> Reg {
        self.no_vectors()
    }
    pub(super) fn extract_element(&mut self, _: Value) -> Reg {
        self.no_vectors()
    }
    pub(super) fn insert_element(&mut self, _: Value) -> Reg {
        self.no_vectors()
    }
    pub(super) fn mask_bits(&mut self, _: Value) -> Reg {
        self.no_vectors()
    }
    pub(super) fn shuffle_instruction(&mut self, _: Value, _: &[u32]) -> Reg {
        self.no_vectors()
    }
    pub(super) fn vector_intrinsic(&mut self, _: Value, _: Intrinsic, _: &[Value]) -> Reg {
        self.no_vectors()
    }
    pub(super) fn masked_store(&mut self, _: &[Value]) {
        self.no_vectors();
    }
    pub(super) fn store_lane(&mut self, _: Value, _: Value) -> bool {
        false
    }

    /// Picks by the top bit of each lane of `mask`.
    pub(super) fn blend_registers(&mut self, shape: Shape, mask: Reg, if_true: Reg, if_false: Source) -> Reg {
        use crate::opcodes::X;
        let Source::Reg(if_false) = if_false else { unreachable!() };
        let result =
            self.vector(if shape.lane == 8 { X::Blendvpd } else { X::Blendvps }, shape.size, if_false, if_true);
        self.last().operands.push(super::emit::read(mask));
        result
    }
    pub(super) fn blend(&mut self, shape: Shape, mask: Reg, if_true: Value, if_false: Value) -> Reg {
        use crate::opcodes::X;
        let (a, b) = (self.reg(if_true), self.reg(if_false));
        let (a, b) = (self.float(X::FAnd, shape, a, mask), self.float(X::FAndn, shape, mask, b));
        self.float(X::FOr, shape, a, b)
    }
}
