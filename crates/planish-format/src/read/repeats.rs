//! Reads a line by looking it up, since nine in ten are like an earlier one but for their local names and location.
//!
//! Those parts are the line's *holes*, and the rest is its *shape*. The parser proper reads the first line of each shape
//! and notes the steps that it takes. Later lines repeat the steps with their own holes, and so make the same values in
//! the same order, and the same errors.

use super::body::BodyParser;
use super::lexer::{Kind, Lexer, Token, split_number};
use super::parser::Symbols;
use hashbrown::HashTable;
use planish_ir::{Attachment, Block, Constant, Flags, MdId, Metadata, Op, Result, Type, Value};
use rustc_hash::FxHasher;
use smallvec::SmallVec;
use std::hash::Hasher;

const MAX_LINE: usize = 1024;
/// Stands for a hole in a shape. UTF-8 has no such byte.
const HOLE: u64 = 0xff;

const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// The lowest bit that is set, if any, is the top bit of the first `byte` in `word`.
#[inline(always)]
fn find(word: u64, byte: u8) -> u64 {
    let zeroed = word ^ each(byte);
    zeroed.wrapping_sub(each(1)) & !zeroed & each(0x80)
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Constant(Constant),
    Local(Type),
    Label,
}

/// The line being read. Kept between lines for its memory.
#[derive(Default)]
pub(super) struct Line<'a> {
    /// The text, eight bytes to a word. A word ends early at a line's end and wherever a hole may start.
    shape: Vec<u64>,
    hasher: FxHasher,
    names: Vec<Token<'a>>,
    /// Where its `!dbg` starts, and the node.
    location: Option<(usize, MdId)>,
    /// Where the next statement starts, if it starts on a later line.
    next_start: Option<usize>,
    /// What the parser proper did: each step with its position, the operands that they gave, and where it met `!dbg`.
    steps: Vec<(Step, usize)>,
    operands: Vec<Value>,
    pub location_starts: Vec<usize>,
}

impl<'a> Line<'a> {
    #[inline]
    pub fn note(&mut self, step: Step, start: usize, operand: Option<Value>) {
        self.steps.push((step, start));
        self.operands.extend(operand);
    }

    /// Adds the text from `at` to the shape, up to and with the first byte that `marks` picks, and gives that one's position.
    #[inline(always)]
    fn copy_to(&mut self, text: &[u8], mut at: usize, marks: impl Fn(u64) -> u64) -> Option<usize> {
        loop {
            let word = u64::from_le_bytes(*text.get(at..)?.first_chunk()?);
            let marked = marks(word);
            self.push(word & (marked ^ marked.wrapping_sub(1)));
            if marked != 0 {
                return Some(at + marked.trailing_zeros() as usize / 8);
            }
            at += 8;
        }
    }

    #[inline(always)]
    fn push(&mut self, word: u64) {
        self.shape.push(word);
        self.hasher.write_u64(word);
    }

    /// Splits the line from `at` on into its shape and holes, and gives its end.
    fn split(&mut self, lexer: &Lexer<'a>, symbols: &Symbols, mut at: usize) -> Option<usize> {
        let text = &lexer.source.as_bytes()[..lexer.source.len().min(at + MAX_LINE)];
        self.shape.clear();
        self.names.clear();
        (self.hasher, self.location) = (FxHasher::default(), None);
        loop {
            // `!` and `%` differ in one bit.
            at = self.copy_to(text, at, |word| find(word, b'\n') | find(word | each(b'!' ^ b'%'), b'%'))?;
            match text[at] {
                b'\n' => return Some(at),
                b'%' => {
                    let (name, end) = lexer.local_at(at)?;
                    if name.number.is_none() && !symbols.types.is_empty() && symbols.types.contains_key(&name.name()) {
                        at += 1;
                    } else {
                        self.names.push(name);
                        self.push(HOLE);
                        at = end;
                    }
                }
                // Part of a quoted name.
                _ if text[at - 1] != b' ' => at += 1,
                _ => break,
            }
        }
        // Only attachments are left, and LLVM writes the location first.
        let (whole, mut rest) = (lexer.source.as_bytes(), at + 1);
        if let Some((number, after)) = whole[rest..].strip_prefix(b"dbg !").and_then(split_number) {
            self.location = Some((at, symbols.numbered_node(number)?));
            self.push(HOLE);
            rest = whole.len() - after.len();
        }
        self.copy_to(text, rest, |word| find(word, b'\n'))
    }

    /// Whether the parser took the holes for what `split` did, and no string or comment upsets where the line ends.
    fn is_as_split(&self) -> bool {
        let count = |byte| {
            self.shape
                .iter()
                .filter(|&&word| find(word, byte) != 0)
                .flat_map(|word| word.to_le_bytes())
                .filter(|&other| other == byte)
                .count()
        };
        let named = self.steps.iter().filter(|step| !matches!(step.0, Step::Constant(_)));
        named.map(|step| step.1).eq(self.names.iter().map(|name| name.start))
            && self.location_starts == self.location.map(|location| location.0).as_slice()
            && count(b'"').is_multiple_of(2)
            && count(b';') == 0
    }
}

/// A run in one of the pools of [`Shapes`].
#[derive(Clone, Copy)]
struct Run(usize, usize);

impl Run {
    fn add<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self(start, pool.len())
    }

    #[inline]
    fn of<T>(self, pool: &[T]) -> &[T] {
        &pool[self.0..self.1]
    }
}

#[derive(Clone, Copy)]
struct Recipe {
    hash: u64,
    shape: Run,
    steps: Run,
    attachments: Run,
    op: Op,
    ty: Type,
    flags: Flags,
}

#[derive(Default)]
pub(super) struct Shapes {
    recipes: HashTable<Recipe>,
    texts: Vec<u64>,
    steps: Vec<Step>,
    attachments: Vec<Attachment>,
}

/// Whether no instruction can take this token as more of itself.
#[inline]
fn ends_statement(token: &Token) -> bool {
    match token.kind {
        Kind::Local | Kind::Label | Kind::Mark(b'}') => true,
        Kind::Word => {
            matches!(token.text, "store" | "br" | "call" | "ret" | "unreachable" | "switch" | "fence" | "invoke")
        }
        Kind::Hash => token.text.starts_with("dbg_"),
        _ => false,
    }
}

impl BodyParser<'_, '_> {
    /// Reads the statement at hand, whose result is `name`, if its shape is known. If not, it reads nothing.
    #[inline]
    pub fn repeat(&mut self, name: Option<&Token>) -> Result<Option<Value>> {
        let (parser, line) = (&mut self.parser, &mut self.scope.line);
        let from = if name.is_some() { parser.lexer.position } else { parser.start() };
        line.next_start = None;
        if let Some(end) = line.split(&parser.lexer, parser.symbols, from) {
            let (ahead, shapes) = (parser.lexer.at_next_line(end), &parser.memo.shapes);
            let is_location = |(_, node)| matches!(parser.cx.md(node), Metadata::Location { .. });
            if ends_statement(&ahead.token) && line.location.is_none_or(is_location) {
                if let Some(&recipe) =
                    shapes.recipes.find(line.hasher.finish(), |known| known.shape.of(&shapes.texts) == line.shape)
                {
                    parser.lexer = ahead;
                    return self.follow(&recipe).map(Some);
                }
                line.next_start = Some(ahead.token.start);
            }
        }
        line.steps.clear();
        line.operands.clear();
        line.location_starts.clear();
        Ok(None)
    }

    #[inline]
    fn follow(&mut self, recipe: &Recipe) -> Result<Value> {
        let phi = (recipe.op == Op::Phi).then(|| self.emit(Op::Phi, recipe.ty, recipe.flags, &[]));
        let (mut operands, mut labels) = (SmallVec::<[Value; 8]>::new(), SmallVec::<[Block; 2]>::new());
        let mut hole = 0;
        for index in recipe.steps.0..recipe.steps.1 {
            match self.memo.shapes.steps[index] {
                Step::Constant(constant) => {
                    operands.push(self.f.constant(self.parser.cx, constant));
                    continue;
                }
                Step::Local(ty) => operands.push(self.value_named(self.scope.line.names[hole], ty)?),
                Step::Label => labels.push(self.block_named(self.scope.line.names[hole])?),
            }
            hole += 1;
        }
        let inst = match phi {
            Some(phi) => {
                labels.iter().zip(&operands).for_each(|(&from, &value)| self.f.add_incoming(phi, from, value));
                phi
            }
            None if recipe.op.is_terminator() => self.f.set_terminator(self.block, recipe.op, &operands, &labels),
            None => self.emit(recipe.op, recipe.ty, recipe.flags, &operands),
        };
        self.f.set_loc(inst, self.scope.line.location.map(|location| location.1));
        if recipe.attachments.0 != recipe.attachments.1 {
            self.f.set_attachments(inst, recipe.attachments.of(&self.parser.memo.shapes.attachments));
        }
        Ok(inst)
    }

    /// Remembers how the parser proper has just read `inst`, if following its steps would make just that.
    pub fn learn(&mut self, inst: Value) {
        let (f, line, op) = (&self.f, &self.scope.line, self.f.op(inst));
        if line.next_start != Some(self.parser.start())
            || line.operands != f.operands(inst)
            || matches!(op, Op::Invoke(_))
            || !f.bundle_shapes(inst).is_empty()
            || !line.is_as_split()
        {
            return;
        }
        let shapes = &mut self.parser.memo.shapes;
        let recipe = Recipe {
            hash: line.hasher.finish(),
            shape: Run::add(&mut shapes.texts, line.shape.iter().copied()),
            steps: Run::add(&mut shapes.steps, line.steps.iter().map(|step| step.0)),
            attachments: Run::add(&mut shapes.attachments, f.attachments(inst).iter().copied()),
            op,
            ty: f.ty(inst),
            flags: f.flags(inst),
        };
        shapes.recipes.insert_unique(recipe.hash, recipe, |known| known.hash);
    }
}
