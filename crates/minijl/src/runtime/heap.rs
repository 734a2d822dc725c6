//! A precise, generational collector that does not move objects.
//!
//! A mark stays set between collections, and means that the object is old. So a minor collection marks only young
//! objects, starting from planish's frames, the globals, and the old objects that write barriers reported.

use super::layout::{Descriptor, MARKED, Object, SIZE_CLASSES, WATCHED, WORD};
use super::objects::{for_each_reference, header, size_of_object};
use super::pools::{Pool, SparePages, count_marked};
use super::task::{self, Task, out_of_memory};
use std::alloc::{Layout, alloc_zeroed, dealloc};

const NURSERY_BYTES: usize = 4 << 20;
const FIRST_FULL_COLLECTION: usize = 32 << 20;
const LARGEST_CELL: usize = SIZE_CLASSES[SIZE_CLASSES.len() - 1] as usize;
/// Under stress this fills dead objects. As a reference or a header, it faults.
const POISON: u8 = 0xd8;

/// An object that has an allocation to itself.
struct Large {
    cell: *mut u8,
    layout: Layout,
}

#[repr(C)]
pub struct Heap {
    /// Safepoints read through this. With one thread, no collection ever waits for them.
    safepoint_page: &'static usize,
    pools: [Pool; SIZE_CLASSES.len()],
    spare: SparePages,
    young_large: Vec<Large>,
    old_large: Vec<Large>,
    remembered: Vec<Object>,
    /// Objects that are marked, and not yet scanned.
    pending: Vec<Object>,
    young_bytes: usize,
    old_bytes: usize,
    /// The `old_bytes` at which the next collection is a full one.
    full_at: usize,
    /// Collects at every allocation, and keeps no pools, so that each dead object is poisoned at once.
    stress: bool,
}

impl Heap {
    pub fn new(stress: bool) -> Self {
        Self {
            safepoint_page: &0,
            pools: SIZE_CLASSES.map(|bytes| Pool::new(bytes.into())),
            spare: SparePages::default(),
            young_large: Vec::new(),
            old_large: Vec::new(),
            remembered: Vec::new(),
            pending: Vec::new(),
            young_bytes: 0,
            old_bytes: 0,
            full_at: if stress { 0 } else { FIRST_FULL_COLLECTION },
            stress,
        }
    }

    /// An object of `bytes` zeros.
    pub fn allocate(&mut self, bytes: usize, descriptor: *const Descriptor) -> Object {
        let with_header = bytes.saturating_add(WORD);
        let class = SIZE_CLASSES.iter().position(|&cell| usize::from(cell) >= with_header);
        let cell = match class {
            Some(class) => self.small_cell(class),
            None => self.large_cell(with_header),
        };
        // SAFETY: the cell has room for the header and the bytes.
        unsafe {
            cell.cast::<*const Descriptor>().write(descriptor);
            cell.add(WORD).write_bytes(0, if class.is_some() { bytes } else { 0 });
            cell.add(WORD)
        }
    }

    #[inline]
    fn small_cell(&mut self, class: usize) -> *mut u8 {
        self.pools[class].take().map_or_else(|| self.refill(class), |cell| cell as *mut u8)
    }

    #[cold]
    fn refill(&mut self, class: usize) -> *mut u8 {
        if self.stress {
            return self.large_cell(SIZE_CLASSES[class].into());
        }
        self.collect_if_due();
        self.young_bytes += self.pools[class].turn_page(&mut self.spare);
        self.pools[class].take().expect("the page has room") as *mut u8
    }

    fn large_cell(&mut self, bytes: usize) -> *mut u8 {
        self.collect_if_due();
        let layout = Layout::from_size_align(bytes, WORD).unwrap_or_else(|_| out_of_memory());
        // SAFETY: the size holds at least a header.
        let cell = unsafe { alloc_zeroed(layout) };
        if cell.is_null() {
            out_of_memory();
        }
        self.young_bytes += bytes;
        self.young_large.push(Large { cell, layout });
        cell
    }

    fn collect_if_due(&mut self) {
        // A minor collection may scan a large old array, so the nursery grows with the heap.
        if self.stress || self.young_bytes >= NURSERY_BYTES.max(self.old_bytes / 4) {
            self.collect(self.old_bytes >= self.full_at);
        }
    }

    fn collect(&mut self, is_full: bool) {
        // SAFETY: compiled code is at a safepoint, so its frames hold every reference that it still needs, and those
        // objects are initialized.
        unsafe {
            if is_full {
                self.forget_ages();
            }
            self.mark_roots(&*task::current());
            while let Some(object) = self.pending.pop() {
                for_each_reference(object, |child| self.mark(child));
            }
            self.free_unmarked_large();
        }
        if is_full {
            self.pools.iter_mut().for_each(|pool| pool.release_empty(&mut self.spare));
            self.full_at = match self.stress {
                true => self.old_bytes + self.old_bytes / 32,
                false => FIRST_FULL_COLLECTION.max(2 * self.old_bytes),
            };
        }
        self.pools.iter_mut().for_each(Pool::rewind);
        self.young_bytes = 0;
    }

    unsafe fn forget_ages(&mut self) {
        self.pools.iter_mut().for_each(Pool::clear_marks);
        self.young_large.append(&mut self.old_large);
        self.young_large.iter().for_each(|large| unsafe { *large.cell.cast::<usize>() &= !(MARKED | WATCHED) });
        self.remembered.clear();
        self.old_bytes = 0;
    }

    unsafe fn mark_roots(&mut self, task: &Task) {
        unsafe {
            let mut frame = task.frames;
            while !frame.is_null() {
                (0..(*frame).root_count).for_each(|index| self.mark(*frame.add(1).cast::<Object>().add(index)));
                frame = (*frame).previous;
            }
            (0..task.program.global_count).for_each(|index| self.mark(**task.program.globals.add(index)));
            self.mark(task.exception);
            self.remembered.iter().for_each(|&parent| *header(parent) |= WATCHED);
            self.pending.append(&mut self.remembered);
        }
    }

    /// Constants in the program's data are marked from the start.
    #[inline]
    unsafe fn mark(&mut self, object: Object) {
        unsafe {
            if object.is_null() || *header(object) & MARKED != 0 {
                return;
            }
            *header(object) |= MARKED | WATCHED;
            let bytes = WORD + size_of_object(object);
            if bytes <= LARGEST_CELL && !self.stress {
                count_marked(header(object) as usize);
            }
            self.old_bytes += bytes;
            self.pending.push(object);
        }
    }

    unsafe fn free_unmarked_large(&mut self) {
        for large in self.young_large.drain(..) {
            // SAFETY: an object that is not marked is dead, and its layout is the one that it was allocated with.
            unsafe {
                if *large.cell.cast::<usize>() & MARKED != 0 {
                    self.old_large.push(large);
                    continue;
                } else if self.stress {
                    std::hint::black_box(large.cell).write_bytes(POISON, large.layout.size());
                }
                dealloc(large.cell, large.layout);
            }
        }
    }
}

/// planish is told that the pools lie a word apart, so an offset gives the size class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_allocate_small(heap: &mut Heap, pool_offset: i32) -> Object {
    // SAFETY: compiled code writes the header and the fields before its next safepoint.
    unsafe { heap.small_cell(pool_offset as usize / WORD).add(WORD) }
}

#[unsafe(no_mangle)]
pub extern "C" fn minijl_allocate_big(heap: &mut Heap, bytes: usize, descriptor: *const Descriptor) -> Object {
    heap.allocate(bytes - WORD, descriptor)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_remember(parent: Object) {
    unsafe {
        if *header(parent) & WATCHED != 0 {
            *header(parent) &= !WATCHED;
            (*task::heap()).remembered.push(parent);
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn minijl_collect(is_full: i64) {
    unsafe { (*task::heap()).collect(is_full != 0) }
}
