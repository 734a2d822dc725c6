//! What rides along with values: locations, metadata, operand bundles, names and debug records.

use super::{Block, Function, Value, state};
use crate::{Attachment, CallInfo, GlobalId, MdId, Word};

/// A `#dbg_value` or the like. It is not a use, so it never affects the code.
#[derive(Clone, Debug)]
pub struct DebugRecord {
    /// Such as `dbg_declare`.
    pub kind: Word,
    pub args: Vec<DebugArg>,
    pub loc: Option<MdId>,
    /// Set if the text spelled it as a call to an `llvm.dbg.*` intrinsic.
    pub call: Option<(GlobalId, CallInfo)>,
}

#[derive(Clone, Debug)]
pub enum DebugArg {
    /// Read it through [`Function::debug_value`].
    Value(Value),
    /// A `DIArgList`.
    List(Vec<Value>),
    Node(MdId),
}

impl Function {
    pub const MAX_ATTACHMENTS: usize = u8::MAX as usize;

    /// The `!dbg` location.
    #[inline]
    pub fn loc(&self, inst: Value) -> Option<MdId> {
        self.row(inst).loc.expand()
    }

    #[inline]
    pub fn set_loc(&mut self, inst: Value, loc: Option<MdId>) {
        self.row_mut(inst).loc = loc.into();
    }

    /// The metadata other than `!dbg`.
    #[inline]
    pub fn attachments(&self, inst: Value) -> &[Attachment] {
        let row = self.row(inst);
        &self.attachments[row.first_attachment as usize..][..row.attachment_count.into()]
    }

    #[inline]
    pub fn attachment(&self, inst: Value, kind: Word) -> Option<MdId> {
        self.attachments(inst).iter().find(|entry| entry.0 == kind).map(|entry| entry.1)
    }

    /// Replaces all the metadata. Entries past `MAX_ATTACHMENTS` are dropped.
    pub fn set_attachments(&mut self, inst: Value, attachments: &[Attachment]) {
        if self.attachments(inst) != attachments {
            let (first, count) = (self.attachments.len() as u32, attachments.len().min(Self::MAX_ATTACHMENTS));
            self.attachments.extend_from_slice(&attachments[..count]);
            (self.row_mut(inst).first_attachment, self.row_mut(inst).attachment_count) = (first, count as u8);
            self.version += 1;
        }
    }

    /// Sets or removes one kind of metadata.
    pub fn set_attachment(&mut self, inst: Value, kind: Word, node: Option<MdId>) {
        if self.attachment(inst, kind) != node {
            let others = self.attachments(inst).iter().copied().filter(|entry| entry.0 != kind);
            let all: smallvec::SmallVec<[Attachment; 8]> = others.chain(node.map(|node| (kind, node))).collect();
            self.set_attachments(inst, &all);
        }
    }

    pub fn retain_attachments(&mut self, inst: Value, mut keep: impl FnMut(Attachment) -> bool) {
        let kept: smallvec::SmallVec<[_; 8]> = self.attachments(inst).iter().copied().filter(|&a| keep(a)).collect();
        self.set_attachments(inst, &kept);
    }

    /// Gives `target` the metadata and location of `source`.
    pub fn copy_attachments(&mut self, source: Value, target: Value) {
        let (first, count, loc) =
            (self.row(source).first_attachment, self.row(source).attachment_count, self.loc(source));
        let row = self.row_mut(target);
        (row.first_attachment, row.attachment_count, row.loc) = (first, count, loc.into());
        self.version += 1;
    }

    /// The tag and operand count of each bundle of a call.
    #[inline]
    pub fn bundle_shapes(&self, call: Value) -> &[(Word, u32)] {
        if self.row(call).state & state::HAS_BUNDLES == 0 { &[] } else { &self.bundles[&call] }
    }

    /// The tag and operands of each bundle of a call.
    pub fn bundles(&self, call: Value) -> impl Iterator<Item = (Word, &[Value])> {
        let mut rest = &self.operands(call)[1 + self.call_args(call).len()..];
        self.bundle_shapes(call).iter().map(move |&(tag, count)| {
            (tag, rest.split_off(..count as usize).expect("the call has its bundle operands"))
        })
    }

    /// Says which of a call's last operands belong to bundles.
    pub fn set_bundle_shapes(&mut self, call: Value, shapes: &[(Word, u32)]) {
        self.row_mut(call).state &= !state::HAS_BUNDLES;
        if !shapes.is_empty() {
            self.row_mut(call).state |= state::HAS_BUNDLES;
            self.bundles.insert(call, shapes.into());
        }
    }

    /// Removes a call's bundles with their operands.
    pub fn drop_bundles(&mut self, call: Value) {
        let operands = self.operands(call)[..=self.call_args(call).len()].to_vec();
        self.set_operands(call, &operands);
        self.set_bundle_shapes(call, &[]);
    }

    /// Names need not be unique: the printer tells equal ones apart.
    pub fn name(&self, value: Value) -> Option<&[u8]> {
        self.value_names.get(&value).map(|name| &**name)
    }

    pub fn set_name(&mut self, value: Value, name: &[u8]) {
        self.value_names.insert(value, name.into());
    }

    /// Hands the name of `source`, if it has one, to an instruction that has none.
    pub fn take_name(&mut self, source: Value, target: Value) {
        if !self.value_names.is_empty()
            && self.is_inst(target)
            && self.name(target).is_none()
            && let Some(name) = self.value_names.remove(&source)
        {
            self.value_names.insert(target, name);
        }
    }

    pub fn block_name(&self, block: Block) -> Option<&[u8]> {
        self.block_names.get(&block).map(|name| &**name)
    }

    pub fn set_block_name(&mut self, block: Block, name: &[u8]) {
        self.block_names.insert(block, name.into());
    }

    /// Whether names were kept when the function was read. If not, passes need not make any.
    pub fn has_names(&self) -> bool {
        !self.value_names.is_empty() || !self.block_names.is_empty()
    }

    /// The records that stand just before an instruction.
    pub fn debug_records(&self, inst: Value) -> &[DebugRecord] {
        self.debug_records.get(&inst).map_or(&[], Vec::as_slice)
    }

    pub fn add_debug_record(&mut self, before: Value, record: DebugRecord) {
        for arg in &record.args {
            let values = match arg {
                DebugArg::Value(value) => std::slice::from_ref(value),
                DebugArg::List(values) => values,
                DebugArg::Node(_) => &[],
            };
            values.iter().for_each(|&value| self.row_mut(value).state |= state::DEBUG);
        }
        self.row_mut(before).state |= state::DEBUG;
        self.debug_records.entry(before).or_default().push(record);
    }

    pub fn clear_debug_records(&mut self) {
        self.debug_records.clear();
    }

    /// What now stands for a value that a debug record names. `None` if it was optimized away.
    pub fn debug_value(&self, mut value: Value) -> Option<Value> {
        // Replacements may form a cycle, through values that are all erased by now.
        for _ in 0..=self.debug_replacements.len() {
            if !self.is_erased(value) {
                return Some(value);
            }
            value = *self.debug_replacements.get(&value)?;
        }
        None
    }

    pub(super) fn note_debug_replacement(&mut self, old: Value, new: Value) {
        self.row_mut(new).state |= state::DEBUG;
        self.debug_replacements.insert(old, new);
    }

    pub(super) fn move_debug_records(&mut self, from: Value, to: Value) {
        if let Some(mut records) = self.debug_records.remove(&from) {
            records.append(&mut self.debug_records.remove(&to).unwrap_or_default());
            self.row_mut(to).state |= state::DEBUG;
            self.debug_records.insert(to, records);
        }
    }
}
