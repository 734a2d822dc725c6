//! Runs modules in this process.
#![allow(unsafe_code, reason = "callers run loaded code")]

use crate::{Error, Module, Options};
use planish_loader::{Image, Library};
use std::collections::HashMap;
use std::ffi::OsStr;

/// Compiles modules into this process, one after another. It needs x86-64 Linux.
///
/// A module's undefined symbols are looked up among those of earlier modules and of [`Jit::define`], then in the
/// process and its libraries, and then in those of [`Jit::load_library`]. No page is ever writable and executable at
/// once. Unwind tables are registered, so backtraces, panics and C++ exceptions pass through compiled code.
/// Thread-local variables and ifuncs are refused.
///
/// Dropping the JIT runs the modules' destructors and frees their code.
pub struct Jit {
    images: Vec<Image>,
    symbols: HashMap<Box<[u8]>, usize>,
    libraries: Vec<Library>,
}

impl Jit {
    /// A JIT without modules.
    pub fn new() -> Result<Self, Error> {
        planish_loader::check_host().map_err(Error::in_input)?;
        let mut libraries = vec![Library::process()];
        libraries.extend(Library::of_back_end().map_err(Error::in_input)?);
        Ok(Self { images: Vec::new(), symbols: HashMap::new(), libraries })
    }

    /// Makes a function or a variable of the host known to the modules that are added later.
    pub fn define(&mut self, name: &str, address: *const ()) -> Result<(), Error> {
        if self.symbols.contains_key(name.as_bytes()) {
            return Err(Error::new(format!("@{name} is already defined in this JIT")));
        }
        self.symbols.insert(name.as_bytes().into(), address as usize);
        Ok(())
    }

    /// Makes the symbols of a shared library known to the modules that are added later.
    ///
    /// # Safety
    ///
    /// The library's initializers run.
    pub unsafe fn load_library(&mut self, name: impl AsRef<OsStr>) -> Result<(), Error> {
        // SAFETY: the caller vouches for the library.
        self.libraries.push(unsafe { Library::open(name.as_ref().as_encoded_bytes()) }.map_err(Error::in_input)?);
        Ok(())
    }

    /// Compiles a module and links it. None of its code runs. After an error the JIT is as it was.
    pub fn add(&mut self, module: Module, options: &Options) -> Result<(), Error> {
        self.add_compiled(&module.compile(options)?)
    }

    /// Links what [`compile`](crate::compile) or [`Module::compile`] made, perhaps on another thread.
    pub fn add_compiled(&mut self, object: &crate::Output<Vec<u8>>) -> Result<(), Error> {
        let earlier = |name: &[u8]| self.symbols.get(name).copied();
        let outside = |name: &[u8]| self.libraries.iter().find_map(|library| library.find(name));
        let (image, exports) = Image::load(object.product(), earlier, outside).map_err(Error::in_input)?;
        self.symbols.extend(exports.into_iter().map(|export| (export.name, export.address)));
        self.images.push(image);
        Ok(())
    }

    /// Runs the constructors, in `llvm.global_ctors`, that have not run yet.
    ///
    /// # Safety
    ///
    /// They run now, and the destructors when the JIT is dropped or the process exits.
    pub unsafe fn initialize(&mut self) {
        // SAFETY: the caller vouches for the code.
        self.images.iter_mut().for_each(|image| unsafe { image.initialize() });
    }

    /// The address of a function or of data that is not internal to its module.
    pub fn address(&self, name: &str) -> Result<*const (), Error> {
        let address = self.symbols.get(name.as_bytes()).map(|&address| address as *const ());
        address.ok_or_else(|| Error::new(format!("no module defines @{name}")))
    }

    /// A function, as a pointer of a type such as `extern "C" fn(i64) -> i64`.
    ///
    /// # Safety
    ///
    /// `F` is a function pointer that matches the function's signature, the function is safe to call as one, and it is
    /// not called after the JIT is dropped.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Error> {
        const { assert!(size_of::<F>() == size_of::<*const ()>(), "`F` must be a function pointer") };
        // SAFETY: the sizes agree, and the caller vouches for the rest.
        self.address(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // A module's destructors may use earlier modules.
        while self.images.pop().is_some() {}
    }
}

impl std::fmt::Debug for Jit {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Jit").field("modules", &self.images.len()).finish_non_exhaustive()
    }
}
