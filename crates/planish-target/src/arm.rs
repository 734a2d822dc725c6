//! AArch64 CPUs, whether they run in order, and the one feature beyond Armv8.0 with NEON that the back end can use.

use crate::{Feature, Features};

const LSE: Features = Features::of(&[Feature::Lse]);

const CPUS: &[(Features, &str)] = &[
    (Features::NONE, "generic cortex-a57 cortex-a72 cortex-a73"),
    (Features::of(&[Feature::InOrder]), "cortex-a35 cortex-a53 thunderx"),
    (Features::of(&[Feature::InOrder, Feature::Lse]), "cortex-a55 cortex-a510 cortex-a520"),
    (LSE, "cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-a710 cortex-a715"),
    (LSE, "cortex-a720 cortex-x1 cortex-x2 cortex-x3 cortex-x4 neoverse-n1 neoverse-n2 neoverse-n3 neoverse-v1"),
    (LSE, "neoverse-v2 neoverse-v3 a64fx ampere1 carmel grace thunderx2t99 tsv110 apple-m1 apple-m2 apple-m3 apple-m4"),
];

pub(crate) fn cpu_names() -> impl Iterator<Item = &'static str> {
    CPUS.iter().flat_map(|row| row.1.split(' ')).chain(["native"])
}

pub(crate) fn features_of_cpu(name: &str) -> Option<Features> {
    #[cfg(target_arch = "aarch64")]
    if name == "native" && std::arch::is_aarch64_feature_detected!("lse") {
        return Some(LSE);
    }
    let row = CPUS.iter().find(|row| row.1.split(' ').any(|known| known == name));
    row.map(|row| row.0).or((name == "native").then_some(Features::NONE))
}

/// Applies a list such as `+neon,+v8.2a`. Every version of the architecture after 8.0 has LSE.
pub(crate) fn changed_by(features: Features, changes: &str) -> Features {
    let has_lse = changes.split(',').fold(features.has(Feature::Lse), |has_lse, change| {
        change != "-lse" && (has_lse || change == "+lse" || change.starts_with("+v8.") || change.starts_with("+v9"))
    });
    let kept = [(Feature::Lse, has_lse), (Feature::InOrder, features.has(Feature::InOrder))];
    Features::of(&kept.iter().filter(|entry| entry.1).map(|entry| entry.0).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_architecture_brings_lse() {
        assert_eq!(changed_by(Features::NONE, "+neon,+v8a"), Features::NONE);
        assert_eq!(changed_by(Features::NONE, "+neon,+v8.2a"), LSE);
        assert_eq!(changed_by(Features::NONE, "+v9a,-lse"), Features::NONE);
    }
}
