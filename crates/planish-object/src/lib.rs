//! ELF objects, unwind tables and DWARF. Internal to planish.
