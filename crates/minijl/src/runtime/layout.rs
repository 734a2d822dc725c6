//! The structures that the compiler writes and the runtime reads.

pub const WORD: usize = 8;

/// In a header: the object has survived a collection.
pub const MARKED: usize = 1;
/// In a header: a store into the object must be reported. It is clear while the object is remembered.
pub const WATCHED: usize = 2;

/// The cell sizes of the pools, header included.
pub const SIZE_CLASSES: [u16; 14] = [16, 24, 32, 40, 48, 64, 80, 96, 128, 192, 256, 384, 512, 1024];

/// Strings and memories hold their length, and then their contents.
pub const CONTENTS: usize = WORD;

/// The offset in the task of the lowest address that the stack may reach.
pub const STACK_LIMIT_IN_TASK: usize = std::mem::offset_of!(super::task::Task, stack_limit);

/// The first byte of an object. Its header is the word before.
pub type Object = *mut u8;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
pub enum Shape {
    /// Fields that never change, so that two with the same fields are identical.
    Value,
    Mutable,
    Text,
    Memory,
}

/// What a header points to. The offsets of the references in a record, or in one element, follow it.
#[repr(C)]
pub struct Descriptor {
    pub id: usize,
    pub shape: Shape,
    /// The bytes of a record, or of one element.
    pub stride: usize,
    pub name: Object,
    pub reference_count: usize,
}

#[repr(C)]
pub struct Program {
    pub run: extern "C" fn(),
    /// Prints the exception that nothing caught.
    pub report: extern "C" fn(),
    pub string: *const Descriptor,
    pub file_name: Object,
    pub source: Object,
    pub stresses_collector: usize,
    pub global_count: usize,
    /// The addresses of the references in global variables.
    pub globals: *const *const Object,
}
