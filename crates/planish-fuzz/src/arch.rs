//! What differs between the targets.

use clap::ValueEnum;
use planish_ir::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Arch {
    #[value(name = "x86-64")]
    X86_64,
    #[value(name = "aarch64")]
    AArch64,
}

impl std::fmt::Display for Arch {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.to_possible_value().expect("no target is hidden").get_name())
    }
}

impl Arch {
    pub fn layout_and_triple(self) -> (&'static str, &'static str) {
        match self {
            Self::X86_64 => (
                "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
                "x86_64-unknown-linux-gnu",
            ),
            Self::AArch64 => ("e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128", "aarch64-unknown-linux-gnu"),
        }
    }

    pub fn long_double(self) -> Type {
        if self == Self::X86_64 { Type::X86_FP80 } else { Type::FP128 }
    }

    pub fn c_compiler(self) -> &'static str {
        if self == Self::X86_64 { "cc" } else { "aarch64-linux-gnu-gcc" }
    }

    /// The words before a program's name.
    pub fn emulator(self) -> &'static [&'static str] {
        if self == Self::X86_64 { &[] } else { &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"] }
    }

    pub fn runnable_cpus(self) -> Vec<&'static str> {
        if self == Self::AArch64 {
            return vec!["generic", "neoverse-n1", "cortex-a55"];
        }
        let mut cpus = vec!["x86-64", "x86-64-v2"];
        #[cfg(target_arch = "x86_64")]
        {
            cpus.extend(["x86-64-v3"; 2].into_iter().filter(|_| is_x86_feature_detected!("avx2")));
            cpus.extend(is_x86_feature_detected!("avx512vl").then_some("x86-64-v4"));
        }
        cpus
    }
}
