//! The entries of one unit.

use super::frames::{Frame, Frames};
use super::lines::{LineTable, Position};
use super::scopes::{Nodes, Subprogram};
use super::{Member, Piece, Pointee, Run, Section};
use gimli::constants::*;
use planish_ir::MdId;
use rustc_hash::FxHashMap;

type Attributes = &'static [(DwAt, DwForm)];

const NAME: Attributes = &[(DW_AT_name, DW_FORM_string)];
const LINKAGE_NAME: Attributes = &[(DW_AT_linkage_name, DW_FORM_string)];
const DECLARED: Attributes = &[(DW_AT_decl_file, DW_FORM_udata), (DW_AT_decl_line, DW_FORM_udata)];
const EXTENT: Attributes = &[(DW_AT_low_pc, DW_FORM_addr), (DW_AT_high_pc, DW_FORM_data4)];
const RANGES: Attributes = &[(DW_AT_ranges, DW_FORM_sec_offset)];
const INLINE: Attributes = &[(DW_AT_inline, DW_FORM_data1)];
const EXTERNAL: Attributes = &[(DW_AT_external, DW_FORM_flag)];
const CALL: Attributes = &[
    (DW_AT_abstract_origin, DW_FORM_ref4),
    (DW_AT_call_file, DW_FORM_udata),
    (DW_AT_call_line, DW_FORM_udata),
    (DW_AT_call_column, DW_FORM_udata),
];
const SOURCE: Attributes = &[
    (DW_AT_producer, DW_FORM_string),
    (DW_AT_comp_dir, DW_FORM_string),
    (DW_AT_language, DW_FORM_data2),
    (DW_AT_stmt_list, DW_FORM_sec_offset),
];

/// The shapes of entries. A subprogram's `Linked` form follows its plain one.
#[derive(Clone, Copy)]
enum Shape {
    Unit,
    Namespace,
    Function,
    LinkedFunction,
    Origin,
    LinkedOrigin,
    Call,
    ScatteredCall,
}

const SHAPES: [(DwTag, &[Attributes]); 8] = [
    (DW_TAG_compile_unit, &[NAME, SOURCE, EXTENT]),
    (DW_TAG_namespace, &[NAME]),
    (DW_TAG_subprogram, &[NAME, DECLARED, EXTENT, EXTERNAL]),
    (DW_TAG_subprogram, &[NAME, LINKAGE_NAME, DECLARED, EXTENT, EXTERNAL]),
    (DW_TAG_subprogram, &[NAME, DECLARED, INLINE]),
    (DW_TAG_subprogram, &[NAME, LINKAGE_NAME, DECLARED, INLINE]),
    (DW_TAG_inlined_subroutine, &[CALL, EXTENT]),
    (DW_TAG_inlined_subroutine, &[CALL, RANGES]),
];

/// Each shape has two codes: without children, and with.
fn code_of(shape: usize, has_children: bool) -> u8 {
    shape as u8 * 2 + u8::from(has_children) + 1
}

pub(super) fn abbreviations() -> Vec<u8> {
    let mut table = Piece::default();
    for (shape, (tag, groups)) in SHAPES.into_iter().enumerate() {
        for has_children in [false, true] {
            table.put(&[code_of(shape, has_children), tag.0 as u8, has_children.into()]);
            groups.concat().iter().flat_map(|(name, form)| [name.0, form.0]).for_each(|code| table.unsigned(code));
            table.put(&[0, 0]);
        }
    }
    table.put(&[0]);
    table.bytes
}

struct Unit<'n, 'a> {
    nodes: &'n Nodes<'a>,
    info: Piece,
    ranges: Piece,
    lines: LineTable,
    /// For each scope, its subprogram and the number of its file.
    scopes: FxHashMap<MdId, (MdId, u32)>,
    /// The offset of the entry that inlined calls refer to. Julia describes a method anew in each caller.
    origins: FxHashMap<Subprogram<'a>, u32>,
    origins_by_node: FxHashMap<MdId, u32>,
}

/// The pieces are in the order of `SECTION_NAMES`.
pub(super) fn write(nodes: &Nodes, run: &Run) -> [Piece; 4] {
    let mut unit = Unit {
        nodes,
        info: Piece::default(),
        ranges: Piece::default(),
        lines: LineTable::default(),
        scopes: FxHashMap::default(),
        origins: FxHashMap::default(),
        origins_by_node: FxHashMap::default(),
    };
    let (file, size) =
        (nodes.file_of(run.source), run.members.last().map_or(0, |last| last.offset + last.code.bytes.len() as u32));
    let directory = nodes.text(file, "directory");
    unit.info.put(&[0, 0, 0, 0, 4, 0]);
    unit.info.pointer(Pointee::Abbreviations);
    unit.info.put(&[8]);
    unit.entry(Shape::Unit, true);
    [nodes.text(file, "filename"), nodes.text(Some(run.source), "producer"), directory]
        .iter()
        .for_each(|text| unit.info.string(text));
    unit.info.put(&nodes.language(run.source).to_le_bytes());
    unit.info.pointer(Pointee::Piece(Section::Line, 0));
    unit.extent(0, size);
    let mut frames = Frames::default();
    for member in &run.members {
        unit.trace(member, &mut frames);
        unit.function(member, &frames);
    }
    unit.info.put(&[0]);
    unit.info.close_length(0);
    [unit.info, unit.lines.finish(nodes, directory), unit.ranges, address_range(size)]
}

fn address_range(size: u32) -> Piece {
    let mut table = Piece::default();
    table.put(&[0, 0, 0, 0, 2, 0]);
    table.pointer(Pointee::Piece(Section::Info, 0));
    table.put(&[8, 0, 0, 0, 0, 0]);
    table.pointer(Pointee::Code(0));
    table.put(&u64::from(size).to_le_bytes());
    table.put(&[0; 16]);
    table.close_length(0);
    table
}

impl<'a> Unit<'_, 'a> {
    fn scope(&mut self, scope: MdId) -> (MdId, u32) {
        let describe = || (self.nodes.subprogram_around(scope), self.lines.file_number(self.nodes.file_of(scope)));
        *self.scopes.entry(scope).or_insert_with(describe)
    }

    /// Writes the function's rows, and finds its frames.
    fn trace(&mut self, member: &Member, frames: &mut Frames) {
        let (cx, size) = (self.nodes.cx, member.code.bytes.len() as u32);
        let rows = member.code.lines.iter().filter(|row| row.0 < size);
        let mut rows = rows.filter_map(|&(offset, id)| Some((offset, *cx.md_as_location(id)?))).enumerate().peekable();
        self.lines.begin(member.offset);
        frames.begin();
        if rows.peek().is_none_or(|(_, first)| first.0 != 0) {
            let file = self.scope(member.subprogram).1;
            self.lines.row(0, Position { file, line: self.nodes.opening_line(member.subprogram), column: 0 }, true);
        }
        for (index, (offset, location)) in rows {
            let file = self.scope(location.scope).1;
            self.lines.row(offset, Position { file, line: location.line, column: location.column }, index == 0);
            let frame = frames.frame_of(cx, location, |scope| self.scope(scope).0);
            frames.enter(frame, offset);
        }
        frames.enter(0, size);
        self.lines.end(size);
    }

    fn entry(&mut self, shape: Shape, has_children: bool) {
        self.info.put(&[code_of(shape as usize, has_children)]);
    }

    fn extent(&mut self, start: u32, size: u32) {
        self.info.pointer(Pointee::Code(start));
        self.info.put(&size.to_le_bytes());
    }

    /// Writes a subprogram's entry within its namespaces. `rest` adds its last attributes and its children.
    fn subprogram(&mut self, id: MdId, shapes: [Shape; 2], has_children: bool, rest: impl FnOnce(&mut Self)) -> u32 {
        let (subprogram, qualifiers) = (self.nodes.subprogram(id), self.nodes.qualifiers(id));
        for name in qualifiers.iter().rev() {
            self.entry(Shape::Namespace, true);
            self.info.string(name);
        }
        let (offset, is_linked) = (self.info.len(), !subprogram.linkage_name.is_empty());
        self.entry(shapes[usize::from(is_linked)], has_children);
        self.info.string(subprogram.name);
        if is_linked {
            self.info.string(subprogram.linkage_name);
        }
        self.info.unsigned(self.lines.file_number(subprogram.file));
        self.info.unsigned(subprogram.line);
        rest(self);
        qualifiers.iter().for_each(|_| self.info.put(&[0]));
        offset
    }

    fn origin(&mut self, id: MdId) -> u32 {
        if let Some(&offset) = self.origins_by_node.get(&id) {
            return offset;
        }
        let subprogram = self.nodes.subprogram(id);
        let offset = self.origins.get(&subprogram).copied().unwrap_or_else(|| {
            let offset = self
                .subprogram(id, [Shape::Origin, Shape::LinkedOrigin], false, |unit| unit.info.put(&[DW_INL_inlined.0]));
            self.origins.insert(subprogram, offset);
            offset
        });
        self.origins_by_node.insert(id, offset);
        offset
    }

    fn function(&mut self, member: &Member, frames: &Frames) {
        let origins: Vec<u32> =
            frames.all.iter().map(|frame| frame.call.map_or(0, |call| self.origin(call.0))).collect();
        let is_external = !self.nodes.cx.global(member.code.id).linkage.is_local();
        let has_calls = frames.all.len() > 1;
        self.subprogram(member.subprogram, [Shape::Function, Shape::LinkedFunction], has_calls, |unit| {
            unit.extent(member.offset, member.code.bytes.len() as u32);
            unit.info.put(&[is_external.into()]);
            let mut open: Vec<_> = has_calls.then(|| frames.all[0].children.iter()).into_iter().collect();
            while let Some(siblings) = open.last_mut() {
                let Some(&index) = siblings.next() else {
                    open.pop();
                    unit.info.put(&[0]);
                    continue;
                };
                let frame = &frames.all[index as usize];
                unit.call(frame, origins[index as usize], member.offset);
                open.extend((!frame.children.is_empty()).then(|| frame.children.iter()));
            }
        });
    }

    fn call(&mut self, frame: &Frame, origin: u32, function: u32) {
        let (_, site) = frame.call.expect("only the root is no call");
        self.entry(
            if frame.ranges.len() == 1 { Shape::Call } else { Shape::ScatteredCall },
            !frame.children.is_empty(),
        );
        self.info.put(&origin.to_le_bytes());
        [self.scope(site.scope).1, site.line, site.column].into_iter().for_each(|number| self.info.unsigned(number));
        if let [(start, end)] = *frame.ranges {
            return self.extent(function + start, end - start);
        }
        self.info.pointer(Pointee::Piece(Section::Ranges, self.ranges.len()));
        for bound in frame.ranges.iter().flat_map(|&(start, end)| [start, end]) {
            self.ranges.put(&u64::from(function + bound).to_le_bytes());
        }
        self.ranges.put(&[0; 16]);
    }
}
