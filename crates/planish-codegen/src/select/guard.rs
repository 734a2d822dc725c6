//! Which functions get a stack protector: a secret between their arrays and their return address.

use super::Selection;
use planish_ir::{Align, Attr, AttrSlot, Context, Op, Type, Value};

const DEFAULT_BUFFER_BYTES: u64 = 8;

fn holds_buffer(cx: &Context, ty: Type, least_bytes: u64) -> bool {
    match (cx.as_array(ty), cx.as_struct(ty)) {
        (Some((Type::I8, count)), _) => count >= least_bytes,
        (Some((element, _)), _) => holds_buffer(cx, element, least_bytes),
        (_, Some(data)) => data.fields.iter().any(|&field| holds_buffer(cx, field, least_bytes)),
        _ => false,
    }
}

impl Selection<'_> {
    pub(super) fn plan_guard(&mut self) {
        let (f, attrs) = (self.f, self.f.own_attrs(self.cx, AttrSlot::Function));
        let is_at_risk = |inst: Value| {
            let Op::Alloca(ty, _) = f.op(inst) else { return false };
            let is_accessed_whole = |user: Value| {
                f.address(user) == Some(inst)
                    && f.operands(user).iter().filter(|&&operand| operand == inst).count() == 1
            };
            let least_bytes = attrs.string("stack-protector-buffer-size").and_then(|size| size.parse().ok());
            f.as_unsigned(f.operand(inst, 0)) != Some(1)
                || (attrs.has(Attr::SspStrong) && !f.users(inst).all(is_accessed_whole))
                || holds_buffer(self.cx, ty, least_bytes.unwrap_or(DEFAULT_BUFFER_BYTES))
        };
        if attrs.has(Attr::SspReq)
            || ((attrs.has(Attr::Ssp) || attrs.has(Attr::SspStrong)) && f.all_insts().any(is_at_risk))
        {
            self.frame.guard = Some(self.new_slot(8, Align::of(8)));
            self.frame.has_calls = true;
        }
    }
}
