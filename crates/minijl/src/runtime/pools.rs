//! Room for small objects. There is no sweep: after a collection, allocation takes every cell that is not marked.

use super::layout::{MARKED, WORD};
use super::task::out_of_memory;
use std::alloc::{Layout, alloc_zeroed};

pub const PAGE_BYTES: usize = 1 << 15;
const PAGES_AT_ONCE: usize = 64;

/// The cells of one size. A page is aligned to its size, and its first word counts its marked cells.
pub struct Pool {
    cell_bytes: usize,
    cursor: usize,
    end: usize,
    pages: Vec<usize>,
    next_page: usize,
}

/// Pages that are all zeros, and belong to no pool.
#[derive(Default)]
pub struct SparePages(Vec<usize>);

impl SparePages {
    fn take(&mut self) -> usize {
        if self.0.is_empty() {
            let layout = Layout::array::<usize>((PAGES_AT_ONCE + 1) * PAGE_BYTES / WORD).expect("the size is small");
            // SAFETY: the size is not zero.
            let start = unsafe { alloc_zeroed(layout) } as usize;
            if start == 0 {
                out_of_memory();
            }
            self.0
                .extend((0..PAGES_AT_ONCE).rev().map(|index| start.next_multiple_of(PAGE_BYTES) + index * PAGE_BYTES));
        }
        self.0.pop().expect("pages were just added")
    }
}

/// # Safety
///
/// The address is that of a cell's header or a page's count, and nothing else borrows it.
unsafe fn word<'a>(address: usize) -> &'a mut usize {
    unsafe { &mut *(address as *mut usize) }
}

/// # Safety
///
/// `cell` is in a pool.
pub unsafe fn count_marked(cell: usize) {
    unsafe { *word(cell & !(PAGE_BYTES - 1)) += 1 }
}

impl Pool {
    pub fn new(cell_bytes: usize) -> Self {
        Self { cell_bytes, cursor: 0, end: 0, pages: Vec::new(), next_page: 0 }
    }

    fn capacity(&self) -> usize {
        (PAGE_BYTES - WORD) / self.cell_bytes
    }

    /// The next free cell of the current page.
    #[inline]
    pub fn take(&mut self) -> Option<usize> {
        while self.cursor != self.end {
            let cell = self.cursor;
            self.cursor += self.cell_bytes;
            // SAFETY: the cursor walks the cells of a page.
            if unsafe { *word(cell) } & MARKED == 0 {
                return Some(cell);
            }
        }
        None
    }

    /// Moves to a page with room, and gives its free bytes.
    pub fn turn_page(&mut self, spare: &mut SparePages) -> usize {
        loop {
            if self.next_page == self.pages.len() {
                self.pages.push(spare.take());
            }
            let page = self.pages[self.next_page];
            self.next_page += 1;
            // SAFETY: the page is this pool's.
            let free = self.capacity() - unsafe { *word(page) };
            if free * 8 > self.capacity() {
                (self.cursor, self.end) = (page + WORD, page + WORD + self.capacity() * self.cell_bytes);
                return free * self.cell_bytes;
            }
        }
    }

    pub fn rewind(&mut self) {
        (self.cursor, self.end, self.next_page) = (0, 0, 0);
    }

    pub fn clear_marks(&mut self) {
        for &page in &self.pages {
            // SAFETY: the page and its cells are this pool's.
            unsafe {
                if std::mem::take(word(page)) != 0 {
                    (0..self.capacity()).for_each(|index| *word(page + WORD + index * self.cell_bytes) &= !(WORD - 1));
                }
            }
        }
    }

    /// Lets other pools have the pages without a marked cell.
    pub fn release_empty(&mut self, spare: &mut SparePages) {
        // SAFETY: nothing refers to a page without marks, right after a full collection.
        for page in self.pages.extract_if(.., |page| unsafe { *word(*page) } == 0) {
            unsafe { (page as *mut u8).write_bytes(0, PAGE_BYTES) };
            spare.0.push(page);
        }
    }
}
