//! Pages that are first written and then sealed. None is ever writable and executable at once.

use planish_ir::{Error, Result};
use std::ops::Range;

pub(crate) const PAGE: usize = 4096;

pub(crate) struct Pages {
    start: usize,
    length: usize,
}

/// Pages that can all be written, and not yet run.
pub(crate) struct Draft(Pages);

fn os_error(action: &str) -> Error {
    Error::new(format!("cannot {action} memory for code: {}", std::io::Error::last_os_error()))
}

impl Draft {
    pub fn new(length: usize) -> Result<Self> {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping overlaps nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length, access, kind, -1, 0) };
        if start == libc::MAP_FAILED { Err(os_error("map")) } else { Ok(Self(Pages { start: start as usize, length })) }
    }

    pub fn start(&self) -> usize {
        self.0.start
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the whole mapping is readable, writable and ours alone until `seal` consumes it.
        unsafe { std::slice::from_raw_parts_mut(self.0.start as *mut u8, self.0.length) }
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes()[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    pub fn seal(self, code: Range<usize>, constants: Range<usize>) -> Result<Pages> {
        for (range, access) in [(code, libc::PROT_READ | libc::PROT_EXEC), (constants, libc::PROT_READ)] {
            assert!(range.end <= self.0.length);
            // SAFETY: the range is in the mapping, and nothing borrows that any more.
            if unsafe { libc::mprotect((self.0.start + range.start) as *mut _, range.len(), access) } != 0 {
                return Err(os_error("protect"));
            }
        }
        Ok(self.0)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and callers of the code promised not to outlive it.
        unsafe { libc::munmap(self.start as *mut _, self.length) };
    }
}
