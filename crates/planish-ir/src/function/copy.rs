//! Copying one instruction, within a function or from another, and mapping a body's constants.

use super::{Function, Value};
use crate::{Constant, Context, GlobalId, Op};
use smallvec::SmallVec;

impl Function {
    /// A copy of `inst` with other operands, in no block. A phi is copied with none, for `add_incoming` to fill.
    pub fn copy_inst(&mut self, inst: Value, operands: &[Value]) -> Value {
        let copy = self.create(self.op(inst), self.ty(inst), operands);
        self.row_mut(copy).flags = self.flags(inst);
        self.copy_attachments(inst, copy);
        let shapes = SmallVec::<[_; 2]>::from_slice(self.bundle_shapes(inst));
        self.set_bundle_shapes(copy, &shapes);
        if let Some(name) = self.value_names.get(&inst) {
            self.value_names.insert(copy, name.clone());
        }
        copy
    }

    /// As `copy_inst`, for an instruction of another function. The operands are this function's.
    pub fn import_inst(&mut self, source: &Function, inst: Value, operands: &[Value]) -> Value {
        let copy = self.create(source.op(inst), source.ty(inst), operands);
        self.row_mut(copy).flags = source.flags(inst);
        self.set_loc(copy, source.loc(inst));
        self.set_attachments(copy, source.attachments(inst));
        self.set_bundle_shapes(copy, source.bundle_shapes(inst));
        if let Some(name) = source.name(inst) {
            self.set_name(copy, name);
        }
        copy
    }

    /// This function's value for a constant of another function.
    pub fn import_constant(&mut self, cx: &Context, source: &Function, value: Value) -> Value {
        match source.as_constant(value) {
            Some(constant) => self.constant(cx, constant),
            None => self.special_operand(source.op(value)),
        }
    }

    /// Replaces each constant operand by what `map` gives for it. `map` sees each constant once.
    pub fn map_constants(&mut self, cx: &Context, mut map: impl FnMut(Constant) -> Constant) {
        let mut mapped = vec![None; self.value_count()];
        for inst in self.all_insts().collect::<Vec<_>>() {
            for index in 0..self.operands(inst).len() {
                let old = self.operand(inst, index);
                if let Some(constant) = self.as_constant(old) {
                    let new = *mapped[old.0 as usize].get_or_insert_with(|| self.constant(cx, map(constant)));
                    self.set_operand(inst, index, new);
                }
            }
        }
    }

    /// Makes this the body of function `id`. `kept[n]` is the argument that becomes its `n`th, or `None` for a new
    /// one. Arguments that are left out must be unused.
    pub fn change_signature(&mut self, cx: &Context, id: GlobalId, kept: &[Option<usize>]) {
        let mut copy = Function::new(cx, id);
        let mut values = vec![None; self.value_count()];
        for (new, old) in kept
            .iter()
            .enumerate()
            .filter_map(|(new, old)| Some((copy.arg(new), self.arg((*old)?))))
            .collect::<Vec<_>>()
        {
            values[old.0 as usize] = Some(new);
            if let Some(name) = self.name(old) {
                copy.set_name(new, name);
            }
        }
        // Blocks keep their ids, and instructions get their operands once all of them exist.
        (copy.first_block, copy.last_block) = (self.first_block, self.last_block);
        copy.block_names = std::mem::take(&mut self.block_names);
        copy.blocks = self.blocks.clone();
        copy.blocks.iter_mut().for_each(|data| (data.first, data.last) = (None.into(), None.into()));
        for inst in self.all_insts() {
            let new = copy.import_inst(self, inst, &[]);
            copy.place(new, super::Place::End(self.block(inst)));
            values[inst.0 as usize] = Some(new);
        }
        for inst in self.all_insts() {
            let new = values[inst.0 as usize].expect("every instruction is copied");
            let mut map =
                |&old: &Value| *values[old.0 as usize].get_or_insert_with(|| copy.import_constant(cx, self, old));
            let operands: SmallVec<[Value; 8]> = self.operands(inst).iter().map(&mut map).collect();
            if self.op(inst) == Op::Phi {
                self.incoming(inst).zip(operands).for_each(|((from, _), value)| copy.add_incoming(new, from, value));
            } else {
                copy.set_operands(new, &operands);
            }
        }
        (copy.version, copy.cfg_version) = (self.version + 1, self.cfg_version + 1);
        *self = copy;
    }
}
