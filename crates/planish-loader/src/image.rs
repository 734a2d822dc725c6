//! One object, copied into memory and linked.

use crate::layout::{File, Layout, STUB_BYTES};
use crate::memory::{Draft, Pages};
use object::{
    Architecture, LittleEndian, Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationTarget, elf,
};
use planish_ir::{Error, Result};
use std::ffi::{c_int, c_void};

unsafe extern "C" {
    fn __register_frame(table: *const u8);
    fn __deregister_frame(table: *const u8);
    fn __cxa_atexit(function: *const c_void, argument: *const c_void, owner: *const c_void) -> c_int;
    fn __cxa_finalize(owner: *const c_void);
}

/// A symbol that later objects can use.
pub struct Export {
    pub name: Box<[u8]>,
    pub address: usize,
}

pub struct Image {
    /// Also the image's `__dso_handle`, under which its destructors are registered.
    start: usize,
    unwind_table: Option<usize>,
    constructors: Vec<usize>,
    destructors: Vec<usize>,
    _pages: Pages,
}

pub fn check_host() -> Result<()> {
    match cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")) {
        true => Ok(()),
        false => Err(Error::unsupported("the JIT on a host other than x86-64 Linux with glibc")),
    }
}

fn unreadable(error: object::Error) -> Error {
    Error::new(format!("cannot load the object: {error}"))
}

impl Image {
    /// `object` comes from planish's own writer. `earlier` finds what the JIT has defined so far, and `outside` what
    /// the process has. A failure leaves nothing behind.
    pub fn load(
        object: &[u8],
        earlier: impl Fn(&[u8]) -> Option<usize>,
        outside: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<(Self, Vec<Export>)> {
        check_host()?;
        let file = File::parse(object).map_err(unreadable)?;
        if file.architecture() != Architecture::X86_64 {
            return Err(Error::unsupported("running code for another architecture in the JIT"));
        }
        let layout = Layout::of(&file)?;
        let mut linker = Linker { memory: Draft::new(layout.size)?, file, layout, addresses: Vec::new() };
        let exports = linker.bind_symbols(earlier, outside)?;
        linker.copy_sections()?;
        let (constructors, destructors) = (linker.list(".init_array"), linker.list(".fini_array"));
        let Linker { memory, file, layout, .. } = linker;
        let start = memory.start();
        let table = file.section_by_name(".eh_frame").filter(|section| section.size() != 0);
        let unwind_table = table.and_then(|section| Some(start + layout.sections[section.index().0]?));
        let pages = memory.seal(layout.code, layout.constants)?;
        if let Some(table) = unwind_table {
            // SAFETY: the table is relocated and terminated, and stays mapped until `drop` takes it back.
            unsafe { __register_frame(table as *const u8) };
        }
        Ok((Self { start, unwind_table, constructors, destructors, _pages: pages }, exports))
    }

    /// Runs the constructors, unless they have run. The destructors then run on `drop` or when the process exits.
    ///
    /// # Safety
    ///
    /// The object's code runs.
    pub unsafe fn initialize(&mut self) {
        for destructor in std::mem::take(&mut self.destructors) {
            // SAFETY: `drop` runs the entry before its code is unmapped.
            unsafe { __cxa_atexit(destructor as *const _, std::ptr::null(), self.start as *const _) };
        }
        for constructor in std::mem::take(&mut self.constructors) {
            // SAFETY: a constructor takes nothing, and the caller vouches for what it does.
            unsafe { std::mem::transmute::<usize, extern "C" fn()>(constructor)() };
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: only code that the caller chose to run has registered destructors, and `load` registered the table.
        unsafe {
            __cxa_finalize(self.start as *const _);
            self.unwind_table.inspect(|&table| __deregister_frame(table as *const u8));
        }
    }
}

struct Linker<'a> {
    file: File<'a>,
    layout: Layout,
    memory: Draft,
    /// By symbol index.
    addresses: Vec<usize>,
}

impl Linker<'_> {
    fn bind_symbols(
        &mut self,
        earlier: impl Fn(&[u8]) -> Option<usize>,
        outside: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Vec<Export>> {
        let (start, mut exports) = (self.memory.start(), Vec::new());
        self.addresses = vec![0; self.file.elf_symbol_table().len()];
        for symbol in self.file.symbols() {
            let name = symbol.name_bytes().map_err(unreadable)?;
            let shown = || format!("@{:.200}", String::from_utf8_lossy(name));
            match symbol.elf_symbol().st_info & 15 {
                elf::STT_TLS => return Err(Error::unsupported(format_args!("thread-local {} in the JIT", shown()))),
                elf::STT_GNU_IFUNC => return Err(Error::unsupported(format_args!("ifunc {} in the JIT", shown()))),
                _ => {}
            }
            let offset = match symbol.section_index() {
                Some(section) => self.layout.sections[section.0].map(|base| base + symbol.address() as usize),
                None => self.layout.commons.get(&symbol.index()).copied(),
            };
            let address = match (offset.map(|offset| start + offset), earlier(name)) {
                (own, _) if symbol.is_local() => own.unwrap_or(0),
                (Some(_), Some(_)) if !symbol.is_weak() && !symbol.is_common() => {
                    return Err(Error::new(format!("{} is already defined in this JIT", shown())));
                }
                (_, Some(address)) => address,
                (Some(address), None) => {
                    exports.push(Export { name: name.into(), address });
                    address
                }
                (None, None) if name == b"__dso_handle" => start,
                (None, None) => outside(name)
                    .or(symbol.is_weak().then_some(0))
                    .ok_or_else(|| Error::new(format!("{} is defined neither in the JIT nor by the host", shown())))?,
            };
            let index = symbol.index().0;
            let (stub, entry) = (self.layout.stubs + index * STUB_BYTES, self.layout.addresses + index * 8);
            // `jmp [rip + entry]`, which is six bytes long.
            let [a, b, c, d] = ((entry - stub - 6) as u32).to_le_bytes();
            self.memory.write(stub, &[0xff, 0x25, a, b, c, d]);
            self.memory.write(entry, &address.to_le_bytes());
            self.addresses[index] = address;
        }
        Ok(exports)
    }

    fn copy_sections(&mut self) -> Result<()> {
        for section in self.file.sections() {
            let Some(base) = self.layout.sections[section.index().0] else { continue };
            self.memory.write(base, section.data().map_err(unreadable)?);
            for (offset, relocation) in section.relocations() {
                let at = base + offset as usize;
                let (value, width) = self.value_of(&relocation, self.memory.start() + at)?;
                self.memory.write(at, &value.to_le_bytes()[..width]);
            }
        }
        Ok(())
    }

    /// What goes at address `place`, and in how many bytes.
    fn value_of(&self, relocation: &Relocation, place: usize) -> Result<(i64, usize)> {
        let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
            (relocation.target(), relocation.flags())
        else {
            return Err(Error::unsupported("a relocation without a symbol in the JIT"));
        };
        let (start, target) = (self.memory.start(), self.addresses[symbol.0]);
        let absolute = |address: usize| (address as i64).wrapping_add(relocation.addend());
        let distance = |address: usize| absolute(address).wrapping_sub(place as i64);
        let near = |address: usize| i32::try_from(distance(address)).ok().map(|distance| (distance.into(), 4));
        let value = match r_type {
            elf::R_X86_64_64 => Some((absolute(target), 8)),
            elf::R_X86_64_PC64 => Some((distance(target), 8)),
            elf::R_X86_64_PC32 => near(target),
            elf::R_X86_64_PLT32 => near(target).or_else(|| near(start + self.layout.stubs + symbol.0 * STUB_BYTES)),
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                near(start + self.layout.addresses + symbol.0 * 8)
            }
            _ => return Err(Error::unsupported(format_args!("ELF relocation type {r_type} in the JIT"))),
        };
        value.ok_or_else(|| {
            let name = self.file.symbol_by_index(symbol).and_then(|symbol| symbol.name()).unwrap_or_default();
            Error::new(format!("@{name:.200} is more than 2 GiB from its use; declare it without `dso_local`"))
        })
    }

    /// The entries of the sections called `name` or `name.PRIORITY`, those with a priority first.
    fn list(&mut self, name: &str) -> Vec<usize> {
        let mut parts = Vec::new();
        for section in self.file.sections() {
            let priority = section.name().ok().and_then(|own| own.strip_prefix(name));
            let size = section.elf_section_header().sh_size.get(LittleEndian) as usize;
            if let Some((priority, base)) = priority.zip(self.layout.sections[section.index().0]) {
                parts.push((priority.is_empty(), priority, base, size));
            }
        }
        parts.sort_unstable();
        let bytes = &*self.memory.bytes();
        let entries = parts.into_iter().flat_map(|(_, _, base, size)| bytes[base..][..size].as_chunks().0);
        entries.map(|&entry| usize::from_le_bytes(entry)).collect()
    }
}
