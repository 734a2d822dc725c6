//! Which crate serves which architecture.

use planish_codegen::CodeGenerator;
use planish_ir::{DataLayout, Error, Result};
use planish_target::{Arch, CostModel, ScalarCosts, Target};

pub(crate) fn costs(arch: Arch) -> &'static dyn CostModel {
    match arch {
        Arch::X86_64 => &planish_x86::X86Costs,
        Arch::AArch64 => &planish_aarch64::AArch64Costs,
        Arch::Other => &ScalarCosts,
    }
}

pub(crate) fn backend(target: &Target, layout: &DataLayout) -> Result<&'static dyn CodeGenerator> {
    let is_elf = !["darwin", "macos", "windows", "mingw", "gnux32", "apple", "ilp32"]
        .iter()
        .any(|other| target.triple.contains(other));
    let backend: &dyn CodeGenerator = match target.arch {
        Arch::X86_64 if is_elf => &planish_x86::X86,
        Arch::AArch64 if is_elf => &planish_aarch64::AArch64,
        _ => return Err(Error::unsupported(format_args!("compiling for `{:.80}`", target.triple))),
    };
    if layout.big_endian || layout.pointer_bits(0) != 64 {
        return Err(Error::new("the data layout is not the target's"));
    }
    Ok(backend)
}
