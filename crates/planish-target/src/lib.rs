//! What passes may know about the machine: its architecture, CPU features and costs. Internal to planish.

mod arm;
mod costs;
mod cpu;

pub use costs::{CostModel, ScalarCosts};
pub use cpu::{Feature, Features, cpu_names};

use planish_ir::{AttrSetId, Context, Error, GlobalId, Result};
use std::sync::RwLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    X86_64,
    AArch64,
    /// One that `opt` handles, and no back end does.
    Other,
}

impl Arch {
    pub fn of_triple(triple: &str) -> Self {
        match triple.split('-').next() {
            Some("x86_64" | "amd64") => Self::X86_64,
            Some("aarch64" | "arm64") => Self::AArch64,
            _ => Self::Other,
        }
    }

    fn features_of_cpu(self, name: &str) -> Option<Features> {
        match self {
            Self::X86_64 => Features::of_cpu(name),
            Self::AArch64 => arm::features_of_cpu(name),
            Self::Other => Some(Features::NONE),
        }
    }
}

pub fn host_triple() -> String {
    format!("{}-unknown-linux-gnu", std::env::consts::ARCH)
}

/// A triple, with the CPU for functions that name none.
pub struct Target {
    pub arch: Arch,
    pub triple: String,
    features: Features,
    /// Modules have few attribute sets that name a CPU, and feature strings are long.
    resolved: RwLock<Vec<(AttrSetId, Features)>>,
}

impl Target {
    /// A target serves one module, since it remembers that module's attribute sets.
    pub fn new(triple: &str, cpu: Option<&str>) -> Result<Self> {
        let arch = Arch::of_triple(triple);
        let unknown = |cpu| {
            let known: Vec<&str> =
                if arch == Arch::AArch64 { arm::cpu_names().collect() } else { cpu_names().collect() };
            Error::new(format!("unknown CPU `{cpu}`; known: {}", known.join(", ")))
        };
        let features = cpu.map_or(Ok(Features::NONE), |cpu| arch.features_of_cpu(cpu).ok_or_else(|| unknown(cpu)))?;
        Ok(Self { arch, triple: triple.into(), features, resolved: RwLock::default() })
    }

    /// The features that a function may use. Its `target-cpu` and `target-features` win over the target's CPU.
    pub fn features_of(&self, cx: &Context, function: GlobalId) -> Features {
        let id = cx.attr_list(cx.global(function).attrs).function;
        let (cpu, changes) = (cx.attr_set(id).string("target-cpu"), cx.attr_set(id).string("target-features"));
        if self.arch == Arch::Other || (cpu.is_none() && changes.is_none()) {
            return self.features;
        }
        if let Some(known) = self.resolved.read().expect("no thread panicked").iter().find(|entry| entry.0 == id) {
            return known.1;
        }
        let base = cpu.map_or(self.features, |cpu| self.arch.features_of_cpu(cpu).unwrap_or(Features::NONE));
        let change = if self.arch == Arch::AArch64 { arm::changed_by } else { Features::changed_by };
        let features = change(base, changes.unwrap_or_default());
        const REMEMBERED: usize = 64;
        let mut resolved = self.resolved.write().expect("no thread panicked");
        if resolved.len() < REMEMBERED {
            resolved.push((id, features));
        }
        features
    }
}
