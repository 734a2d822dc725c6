//! The symbols of the process and of shared libraries.

use planish_ir::{Error, Result};
use std::ffi::{CStr, CString};

/// Stays loaded until the process ends.
pub struct Library(usize);

impl Library {
    /// The executable and the libraries that it is linked to.
    pub fn process() -> Self {
        Self(libc::RTLD_DEFAULT as usize)
    }

    /// The libraries whose functions the back end calls by itself, such as `fmod` and `__divti3`.
    pub fn of_back_end() -> Result<[Self; 2]> {
        // SAFETY: these belong to the C runtime, and may be loaded at any time.
        unsafe { Ok([Self::open(b"libm.so.6")?, Self::open(b"libgcc_s.so.1")?]) }
    }

    /// # Safety
    ///
    /// The library's initializers run.
    pub unsafe fn open(name: &[u8]) -> Result<Self> {
        let name = CString::new(name).map_err(|_| Error::new("a library's name holds a zero byte"))?;
        // SAFETY: the name ends in a zero, the caller vouches for the library, and a failure leaves a message.
        unsafe {
            match libc::dlopen(name.as_ptr(), libc::RTLD_NOW) as usize {
                0 => Err(Error::new(CStr::from_ptr(libc::dlerror()).to_string_lossy())),
                handle => Ok(Self(handle)),
            }
        }
    }

    pub fn find(&self, name: &[u8]) -> Option<usize> {
        let name = CString::new(name).ok()?;
        // SAFETY: the handle is never closed, and the name ends in a zero.
        Some(unsafe { libc::dlsym(self.0 as *mut _, name.as_ptr()) } as usize).filter(|&address| address != 0)
    }
}
