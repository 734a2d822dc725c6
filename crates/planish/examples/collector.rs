//! A language of binary trees with a collector of its own. planish finds the roots, and the collector only walks them.
#![allow(unsafe_code, reason = "this manages the heap of compiled code")]

use planish::{Comparison, Error, Jit, Module, Operator, Options, Runtime, Signature, Type};
use std::ptr::null_mut;

/// A reference points at the children, just past the header.
#[repr(C)]
struct Cell {
    header: usize,
    children: [Node; 2],
}
type Node = *mut u8;

#[repr(C)]
struct Frame {
    root_count: usize,
    previous: *const Frame,
}

/// Its first two fields are where `Runtime::new` expects a task's frames and its thread.
#[repr(C)]
struct Task {
    frames: *const Frame,
    thread: *mut Task,
    cells: Vec<*mut Cell>,
}

static mut TASK: Task = Task { frames: null_mut(), thread: &raw mut TASK, cells: Vec::new() };

extern "C" fn get_frames() -> *mut Task {
    &raw mut TASK
}

/// # Safety
///
/// The node is null or alive.
unsafe fn mark(node: Node) {
    // SAFETY: a live node is inside a cell.
    if !node.is_null()
        && let cell = unsafe { &mut *node.sub(8).cast::<Cell>() }
        && std::mem::replace(&mut cell.header, 1) == 0
    {
        cell.children.into_iter().for_each(|child| unsafe { mark(child) });
    }
}

/// Collects every time, so a missing root would show at once.
extern "C" fn allocate(task: &mut Task) -> Node {
    // SAFETY: compiled code keeps its frames linked, and every reference that it still needs in them.
    unsafe {
        let mut frame = task.frames;
        while !frame.is_null() {
            (0..(*frame).root_count).for_each(|index| mark(*frame.add(1).cast::<Node>().add(index)));
            frame = (*frame).previous;
        }
        task.cells
            .extract_if(.., |cell| std::mem::take(&mut (**cell).header) == 0)
            .for_each(|dead| drop(Box::from_raw(dead)));
    }
    let cell = Box::into_raw(Box::new(Cell { header: 0, children: [null_mut(); 2] }));
    task.cells.push(cell);
    cell.cast::<u8>().wrapping_add(8)
}

/// This collector has no generations, so no header ever has the bits that make a barrier call this.
extern "C" fn remember(_parent: Node) {}

/// `tree(depth) = if depth == 0 then null else node(tree(depth - 1), tree(depth - 1))`
fn define_tree(module: &Module) -> Result<(), Error> {
    let tree = module.declare_function("tree", &Signature::new(&[Type::I64], Type::REF))?;
    let b = module.define(tree)?;
    let (int, leaf, inner) = (|value| b.int(Type::I64, value), b.block(), b.block());
    b.branch(b.compare(Comparison::Eq, b.param(0), int(0)), leaf, inner);
    b.switch_to(leaf);
    b.ret(Some(b.zero(Type::REF)));

    b.switch_to(inner);
    // Nothing here says that the left child must survive the building of the right one.
    let children = [0, 8].map(|offset| (offset, b.call(tree, &[b.binary(Operator::Sub, b.param(0), int(1))])));
    let node = b.allocate(int(16), b.zero(Type::PTR));
    children.into_iter().for_each(|(offset, child)| b.store_field(child, node, int(offset), None));
    b.ret(Some(node));
    b.finish()
}

fn main() -> Result<(), Error> {
    let module = Module::new("trees")?.with_runtime(Runtime::new("trees"))?;
    define_tree(&module)?;
    let mut jit = Jit::new()?;
    jit.define("trees_get_frames", get_frames as *const ())?;
    jit.define("trees_allocate_big", allocate as *const ())?;
    jit.define("trees_remember", remember as *const ())?;
    jit.add(module, &Options::default())?;

    // SAFETY: this is the function's type, `jit` outlives the calls, and no other thread uses the task.
    let (tree, live) =
        (unsafe { jit.function::<extern "C" fn(i64) -> Node>("tree")? }, || unsafe { (*get_frames()).cells.len() });
    tree(8);
    assert_eq!(live(), 255, "every node of the tree was kept while it was built");
    tree(3);
    assert_eq!(live(), 7, "the first tree was freed");
    println!("{} nodes are alive", live());
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
