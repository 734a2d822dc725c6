//! Addresses, loads and stores.

use super::{Builder, Step};
use crate::handles::{Checked, require};
use crate::{AliasClass, Symbol, Type, Value};
use planish_ir as ir;
use planish_ir::{Flags, Word};

impl Builder<'_> {
    /// The address of a function or of data.
    #[track_caller]
    pub fn address_of(&self, symbol: Symbol) -> Value {
        self.inspect(|step| {
            let (cx, id) = (step.b.cx, symbol.resolve(step.notes.module, step.b.cx)?);
            Ok(Value::new(step.notes.stamp, step.b.f.global(cx, id)))
        })
    }

    /// The address of room for one `ty`, which lasts until the function returns. For a value whose address is not
    /// needed, use [`Builder::variable`].
    #[track_caller]
    pub fn stack_slot(&self, ty: Type) -> Value {
        self.compute(|step| {
            let ty = step.ty(ty)?;
            Ok(step.b.entry_alloca(ty, step.b.cx.align_of(ty)))
        })
    }

    /// The address `index` values of type `ty` past `address`, which must stay within the same allocation. The index
    /// is a signed `I64`. With [`Type::I8`] it counts bytes.
    #[track_caller]
    pub fn element(&self, ty: Type, address: Value, index: Value) -> Value {
        self.compute(|step| {
            let (address, index) =
                (step.value_of_type(address, ir::Type::PTR)?, step.value_of_type(index, ir::Type::I64)?);
            Ok(step.b.gep(step.ty(ty)?, Flags::INBOUNDS, address, &[index]))
        })
    }

    /// Reads a value from an address that is aligned for its type.
    #[track_caller]
    pub fn load(&self, ty: Type, address: Value, class: Option<AliasClass>) -> Value {
        self.compute(|step| step.load(step.ty(ty)?, step.value_of_type(address, ir::Type::PTR)?, class))
    }

    /// Writes a value to an address that is aligned for its type.
    #[track_caller]
    pub fn store(&self, value: Value, address: Value, class: Option<AliasClass>) {
        self.build(|step| step.store(step.value(value)?, step.value_of_type(address, ir::Type::PTR)?, class))
    }
}

/// A value is taken apart into its scalars, so one that is larger than this is better copied with `llvm.memcpy`.
const MAX_VALUE_BYTES: u64 = 1 << 16;

impl Step<'_> {
    pub(super) fn load(&mut self, ty: ir::Type, address: ir::Value, class: Option<AliasClass>) -> Checked<ir::Value> {
        let load = self.b.load(ty, address, self.b.cx.align_of(ty));
        self.classify(load, ty, class).map(|()| load)
    }

    pub(super) fn store(&mut self, value: ir::Value, address: ir::Value, class: Option<AliasClass>) -> Checked<()> {
        let ty = self.b.f.ty(value);
        let store = self.b.store(value, address, self.b.cx.align_of(ty));
        self.classify(store, ty, class)
    }

    fn classify(&mut self, access: ir::Value, ty: ir::Type, class: Option<AliasClass>) -> Checked<()> {
        require!(self.b.cx.size_of(ty) <= MAX_VALUE_BYTES, "a load or store moves at most {MAX_VALUE_BYTES} bytes");
        let tag = class.map(|class| class.open(self.notes.module)).transpose()?;
        self.b.f.set_attachment(access, Word::TBAA, tag);
        Ok(())
    }
}
