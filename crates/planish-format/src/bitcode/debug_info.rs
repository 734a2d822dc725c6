//! Reads the nodes of debug info, into the fields that LLVM prints for them.

use super::attributes::names_of_bits;
use super::metadata::{Item, Scope};
use super::stream::{Fields, damaged};
use gimli::constants::{DwAte, DwCc, DwLang, DwOp, DwTag};
use planish_ir::{ConstKind, Context, EntityRef, Error, Field, MdId, Metadata, Result, Word, sign_extend};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// How to spell a number of a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Node,
    Text,
    Number,
    Signed,
    /// One more than the number.
    Optional,
    /// A number, or a node if the record's first number has this bit.
    Size(u8),
    /// A node, shown as a number if it is a constant.
    Bound,
    Truth,
    /// A truth in this bit.
    Bit(u8),
    /// A truth that is shown when it is false.
    Untruth,
    /// It is not shown if it is this one.
    Tag(u16),
    Encoding,
    Language,
    Convention,
    Flags,
    SubprogramFlags,
    /// Shown for a virtual function, even if it is zero.
    VirtualIndex,
    Choice(&'static [&'static str]),
}

/// A node's bitcode number, its name, and for each field in printed order its label, position and form. A field is
/// shown if it is not zero, or if its label ends in `!`.
type Layout = (u64, &'static str, &'static [(&'static str, usize, Form)]);

use Form::*;
#[rustfmt::skip]
const LAYOUTS: &[Layout] = &[
    (21, "DISubprogram", &[
        ("name", 2, Text), ("linkageName", 3, Text), ("scope!", 1, Node), ("file", 4, Node), ("line", 5, Number),
        ("type", 6, Node), ("scopeLine", 7, Number), ("containingType", 8, Node), ("virtualIndex!", 10, VirtualIndex),
        ("thisAdjustment", 16, Signed), ("flags", 11, Flags), ("spFlags!", 9, SubprogramFlags), ("unit", 12, Node),
        ("templateParams", 13, Node), ("declaration", 14, Node), ("retainedNodes", 15, Node), ("thrownTypes", 17, Node),
        ("annotations", 18, Node), ("targetFuncName", 19, Text), ("keyInstructions", 20, Truth),
    ]),
    (13, "DISubrange", &[("count", 1, Bound), ("lowerBound", 2, Bound), ("upperBound", 3, Bound), ("stride", 4, Bound)]),
    (ENUMERATOR, "DIEnumerator", &[("name!", 2, Text), ("value!", 3, Number), ("isUnsigned", 0, Bit(1))]),
    (15, "DIBasicType", &[
        ("tag", 1, Tag(0x24)), ("name", 2, Text), ("size", 3, Size(1)), ("align", 4, Number), ("dataSize", 8, Number),
        ("encoding", 5, Encoding), ("num_extra_inhabitants", 7, Number), ("flags", 6, Flags),
    ]),
    (16, "DIFile", &[
        ("filename!", 1, Text), ("directory!", 2, Text),
        ("checksumkind", 3, Choice(&["", "CSK_MD5", "CSK_SHA1", "CSK_SHA256"])), ("checksum", 4, Text),
        ("source", 5, Text),
    ]),
    (17, "DIDerivedType", &[
        ("tag!", 1, Tag(0)), ("name", 2, Text), ("scope", 5, Node), ("file", 3, Node), ("line", 4, Number),
        ("baseType!", 6, Node), ("size", 7, Size(1)), ("align", 8, Number), ("offset", 9, Size(1)), ("flags", 10, Flags),
        ("extraData", 11, Node), ("dwarfAddressSpace", 12, Optional), ("annotations", 13, Node),
    ]),
    (18, "DICompositeType", &[
        ("tag!", 1, Tag(0)), ("name", 2, Text), ("scope", 5, Node), ("file", 3, Node), ("line", 4, Number),
        ("baseType", 6, Node), ("size", 7, Size(2)), ("align", 8, Number), ("offset", 9, Size(2)), ("flags", 10, Flags),
        ("elements", 11, Node), ("runtimeLang", 12, Language), ("vtableHolder", 13, Node), ("templateParams", 14, Node),
        ("identifier", 15, Text), ("discriminator", 16, Node), ("dataLocation", 17, Node), ("associated", 18, Node),
        ("allocated", 19, Node), ("rank", 20, Bound), ("annotations", 21, Node),
    ]),
    (19, "DISubroutineType", &[("flags", 1, Flags), ("cc", 3, Convention), ("types!", 2, Node)]),
    (20, "DICompileUnit", &[
        ("language!", 1, Language), ("file!", 2, Node), ("producer", 3, Text), ("isOptimized!", 4, Truth),
        ("flags", 5, Text), ("runtimeVersion!", 6, Number), ("splitDebugFilename", 7, Text),
        ("emissionKind!", 8, Choice(&["NoDebug", "FullDebug", "LineTablesOnly", "DebugDirectivesOnly"])),
        ("enums", 9, Node), ("retainedTypes", 10, Node), ("globals", 12, Node), ("imports", 13, Node),
        ("macros", 15, Node), ("dwoId", 14, Number), ("splitDebugInlining!", 16, Untruth),
        ("debugInfoForProfiling", 17, Truth), ("nameTableKind", 18, Choice(&["", "GNU", "None", "Apple"])),
        ("rangesBaseAddress", 19, Truth), ("sysroot", 20, Text), ("sdk", 21, Text),
    ]),
    (22, "DILexicalBlock", &[("scope!", 1, Node), ("file", 2, Node), ("line", 3, Number), ("column", 4, Number)]),
    (23, "DILexicalBlockFile", &[("scope!", 1, Node), ("file", 2, Node), ("discriminator!", 3, Number)]),
    (24, "DINamespace", &[("name", 2, Text), ("scope!", 1, Node), ("exportSymbols", 0, Bit(1))]),
    (25, "DITemplateTypeParameter", &[("name", 1, Text), ("type!", 2, Node), ("defaulted", 3, Truth)]),
    (26, "DITemplateValueParameter", &[
        ("tag", 1, Tag(0x30)), ("name", 2, Text), ("type", 3, Node), ("defaulted", 4, Truth), ("value!", 5, Node),
    ]),
    (27, "DIGlobalVariable", &[
        ("name", 2, Text), ("linkageName", 3, Text), ("scope!", 1, Node), ("file", 4, Node), ("line", 5, Number),
        ("type", 6, Node), ("isLocal!", 7, Truth), ("isDefinition!", 8, Truth), ("declaration", 9, Node),
        ("templateParams", 10, Node), ("align", 11, Number), ("annotations", 12, Node),
    ]),
    (28, "DILocalVariable", &[
        ("name", 2, Text), ("arg", 6, Number), ("scope!", 1, Node), ("file", 3, Node), ("line", 4, Number),
        ("type", 5, Node), ("flags", 7, Flags), ("align", 8, Number), ("annotations", 9, Node),
    ]),
    (EXPRESSION, "DIExpression", &[]),
    (31, "DIImportedEntity", &[
        ("tag!", 1, Tag(0)), ("name", 5, Text), ("scope!", 2, Node), ("entity", 3, Node), ("file", 6, Node),
        ("line", 4, Number), ("elements", 7, Node),
    ]),
    (32, "DIModule", &[
        ("scope!", 2, Node), ("name", 3, Text), ("configMacros", 4, Text), ("includePath", 5, Text),
        ("apinotes", 6, Text), ("file", 1, Node), ("line", 7, Number), ("isDecl", 8, Truth),
    ]),
    (33, "DIMacro", &[
        ("type!", 1, Choice(&["0", "DW_MACINFO_define", "DW_MACINFO_undef"])), ("line", 2, Number), ("name", 3, Text),
        ("value", 4, Text),
    ]),
    (34, "DIMacroFile", &[("line", 2, Number), ("file!", 3, Node), ("nodes", 4, Node)]),
    (37, "DIGlobalVariableExpression", &[("var", 1, Node), ("expr", 2, Node)]),
    (40, "DILabel", &[
        ("scope!", 1, Node), ("name", 2, Text), ("file", 3, Node), ("line", 4, Number), ("column", 5, Number),
        ("isArtificial", 0, Bit(1)),
    ]),
    (41, "DIStringType", &[
        ("tag", 1, Tag(0x12)), ("name", 2, Text), ("stringLength", 3, Node), ("stringLengthExpression", 4, Node),
        ("stringLocationExpression", 5, Node), ("size", 6, Size(1)), ("align", 7, Number), ("encoding", 8, Encoding),
    ]),
    (44, "DICommonBlock", &[
        ("scope!", 1, Node), ("declaration!", 2, Node), ("name", 3, Text), ("file", 4, Node), ("line", 5, Number),
    ]),
    (45, "DIGenericSubrange", &[("count", 1, Node), ("lowerBound", 2, Node), ("upperBound", 3, Node), ("stride", 4, Node)]),
    (47, "DIAssignID", &[]),
];

const ENUMERATOR: u64 = 14;
const EXPRESSION: u64 = 29;

#[rustfmt::skip]
const FLAGS: &[(u64, &str)] = &[
    (3, "Public"), (1, "Private"), (2, "Protected"), (3 << 16, "VirtualInheritance"), (1 << 16, "SingleInheritance"),
    (2 << 16, "MultipleInheritance"), (1 << 2 | 1 << 5, "IndirectVirtualBase"), (1 << 2, "FwdDecl"),
    (1 << 3, "AppleBlock"), (1 << 5, "Virtual"), (1 << 6, "Artificial"), (1 << 7, "Explicit"), (1 << 8, "Prototyped"),
    (1 << 9, "ObjcClassComplete"), (1 << 10, "ObjectPointer"), (1 << 11, "Vector"), (1 << 12, "StaticMember"),
    (1 << 13, "LValueReference"), (1 << 14, "RValueReference"), (1 << 15, "ExportSymbols"),
    (1 << 18, "IntroducedVirtual"), (1 << 19, "BitField"), (1 << 20, "NoReturn"), (1 << 22, "TypePassByValue"),
    (1 << 23, "TypePassByReference"), (1 << 24, "EnumClass"), (1 << 25, "Thunk"), (1 << 26, "NonTrivial"),
    (1 << 27, "BigEndian"), (1 << 28, "LittleEndian"), (1 << 29, "AllCallsDescribed"),
];

#[rustfmt::skip]
const SUBPROGRAM_FLAGS: &[(u64, &str)] = &[
    (1, "Virtual"), (2, "PureVirtual"), (1 << 2, "LocalToUnit"), (1 << 3, "Definition"), (1 << 4, "Optimized"),
    (1 << 5, "Pure"), (1 << 6, "Elemental"), (1 << 7, "Recursive"), (1 << 8, "MainSubprogram"), (1 << 9, "Deleted"),
    (1 << 11, "ObjCDirect"),
];

/// The name and the labels of each layout.
#[derive(Default)]
pub(super) struct Words(Vec<(Word, Vec<Word>)>);

impl Words {
    pub fn new(cx: &Context) -> Self {
        let labels = |layout: &Layout| layout.2.iter().map(|field| cx.word(field.0.trim_end_matches('!'))).collect();
        Self(LAYOUTS.iter().map(|layout| (cx.word(layout.1), labels(layout))).collect())
    }
}

pub(super) struct DebugReader<'t> {
    scope: Scope<'t>,
    /// Spares the context's lock.
    spelled: FxHashMap<(Form, u64), Field>,
}

impl<'t> DebugReader<'t> {
    pub fn new(scope: Scope<'t>) -> Self {
        Self { scope, spelled: FxHashMap::default() }
    }

    /// The nodes with the ids in `unread` may not be defined yet.
    pub fn node(&mut self, code: u64, record: Fields, unread: &Range<usize>) -> Result<Metadata> {
        let index = LAYOUTS.iter().position(|layout| layout.0 == code);
        let index = index.ok_or_else(|| Error::unsupported(format_args!("metadata with bitcode number {code}")))?;
        let (cx, (name, labels)) = (self.scope.cx, &self.scope.tables.debug_words.0[index]);
        let (at, mut fields) = (|index: usize| record.0.get(index).copied().unwrap_or(0), SmallVec::<[_; 24]>::new());
        for (&(label, position, form), &word) in LAYOUTS[index].2.iter().zip(labels) {
            let number = if let Bit(bit) = form { at(position) >> bit & 1 } else { at(position) };
            let is_shown = match form {
                Tag(usual) => number != usual.into(),
                Untruth => number == 0,
                VirtualIndex => number != 0 || at(position - 1) & 3 != 0,
                _ => number != 0 || label.ends_with('!'),
            };
            let field = match form {
                _ if !is_shown => continue,
                Number if code == ENUMERATOR => enumerator_value(cx, record),
                Size(bit) if at(0) >> bit & 1 != 0 => match self.bound(number, false, unread)? {
                    Field::Unsigned(0) => continue,
                    size => size,
                },
                Bound => self.bound(number, true, unread)?,
                _ => self.field(form, number)?,
            };
            fields.push((Some(word), field));
        }
        if code == EXPRESSION {
            fields.extend(expression(cx, record.0.get(1..).unwrap_or_default()).into_iter().map(|field| (None, field)));
        }
        Ok(Metadata::Debug { distinct: at(0) & 1 != 0, name: *name, fields: fields.into_iter().collect() })
    }

    fn bound(&mut self, number: u64, is_signed: bool, unread: &Range<usize>) -> Result<Field> {
        let (cx, node) = (self.scope.cx, self.scope.operand(number - 1)?);
        let constant = |node: MdId| match cx.md(node) {
            Metadata::Value(constant) if constant.ty.is_int() => Some((constant.kind, constant.ty.scalar_bits())),
            _ => None,
        };
        Ok(match Some(node).filter(|node| !unread.contains(&node.index())).and_then(constant) {
            Some((ConstKind::Int(value), bits)) if is_signed => integer(cx, sign_extend(value, bits).into()),
            Some((ConstKind::Int(value), _)) => Field::Unsigned(value),
            _ => Field::Node(node),
        })
    }

    fn field(&mut self, form: Form, number: u64) -> Result<Field> {
        let cx = self.scope.cx;
        Ok(match form {
            Node if number != 0 => Field::Node(self.scope.operand(number - 1)?),
            Text => match number.checked_sub(1).map(|number| self.scope.item(number)).transpose()? {
                Some(Item::String(text)) => Field::String(text.into()),
                None => Field::String(Box::default()),
                _ => return Err(damaged("a node stands for a string")),
            },
            Number | Size(_) | VirtualIndex => Field::Unsigned(number),
            Optional => Field::Unsigned(number - 1),
            Signed => integer(cx, (number as i32).into()),
            _ => self.spelled.entry((form, number)).or_insert_with(|| named(cx, name_of(form, number), number)).clone(),
        })
    }
}

fn name_of(form: Form, number: u64) -> Option<String> {
    let flags = |prefix: &str, table| {
        let names: Vec<String> = names_of_bits(number, table).iter().map(|name| format!("{prefix}{name}")).collect();
        (!names.is_empty()).then(|| names.join(" | "))
    };
    let name = match form {
        Node => Some("null"),
        Truth | Untruth | Bit(_) => Some(if number == 0 { "false" } else { "true" }),
        Tag(_) => DwTag(number.try_into().ok()?).static_string(),
        Encoding => DwAte(number.try_into().ok()?).static_string(),
        Language => DwLang(number.try_into().ok()?).static_string(),
        Convention => DwCc(number.try_into().ok()?).static_string(),
        Choice(names) => names.get(number as usize).copied(),
        Flags => return flags("DIFlag", FLAGS),
        _ => return flags("DISPFlag", SUBPROGRAM_FLAGS),
    };
    name.map(String::from)
}

/// LLVM also reads the number in place of a name.
fn named(cx: &Context, name: Option<impl AsRef<str>>, number: u64) -> Field {
    name.map_or(Field::Unsigned(number), |name| Field::Text(cx.word(name.as_ref())))
}

fn integer(cx: &Context, value: i128) -> Field {
    value.try_into().map_or_else(|_| Field::Text(cx.word(&value.to_string())), Field::Unsigned)
}

fn enumerator_value(cx: &Context, mut record: Fields) -> Field {
    let [flags, width, _] = record.optionals();
    let bits = record.words().iter().take(2).rev().fold(0, |bits, &word| bits << 64 | u128::from(word));
    let unused = 128 - width.clamp(1, 128);
    match i128::try_from(bits) {
        _ if flags & 2 == 0 => integer(cx, (bits << unused) as i128 >> unused),
        Ok(value) => integer(cx, value),
        Err(_) => Field::Text(cx.word(&bits.to_string())),
    }
}

/// Each operation is followed by its arguments.
fn expression(cx: &Context, mut numbers: &[u64]) -> Vec<Field> {
    const FIRST_OF_LLVM: u64 = 0x1000;
    const CONVERT: u64 = FIRST_OF_LLVM + 1;
    #[rustfmt::skip]
    const OF_LLVM: &[(&str, usize)] = &[
        ("fragment", 2), ("convert", 2), ("tag_offset", 1), ("entry_value", 1), ("implicit_pointer", 0), ("arg", 1),
        ("extract_bits_sext", 2), ("extract_bits_zext", 2),
    ];
    let mut fields = Vec::new();
    while let Some(&op) = numbers.split_off_first() {
        let standard = u8::try_from(op).ok().and_then(|op| DwOp(op).static_string());
        let (name, count) =
            match (standard, op.checked_sub(FIRST_OF_LLVM).and_then(|index| OF_LLVM.get(index as usize))) {
                (_, Some(&(name, count))) => (Some(format!("DW_OP_LLVM_{name}")), count),
                (Some(name), _) => {
                    let count = match name.trim_start_matches("DW_OP_").trim_end_matches(char::is_numeric) {
                        "constu" | "consts" | "deref_size" | "plus_uconst" | "regx" | "breg" => 1,
                        other => 2 * usize::from(other == "bregx"),
                    };
                    (Some(name.into()), count)
                }
                _ => (None, 0),
            };
        fields.push(named(cx, name, op));
        for (index, &argument) in numbers.split_off(..count).unwrap_or_default().iter().enumerate() {
            fields.push(named(cx, name_of(Encoding, argument).filter(|_| op == CONVERT && index == 1), argument));
        }
    }
    fields
}
