//! x86-64 CPUs and the features beyond SSE2 that the back end can use.

macro_rules! features {
    ($($variant:ident $name:tt needs [$($needed:ident),*];)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature {
            $($variant,)*
            /// AArch64's atomic updates in one instruction.
            Lse,
            /// An AArch64 core that runs instructions in order, so that scheduling pays.
            InOrder,
        }

        /// Each feature comes after those that it needs.
        const FEATURES: &[(Feature, &str, Features)] =
            &[$((Feature::$variant, $name, Features::of(&[$(Feature::$needed),*])),)*];

        #[cfg(target_arch = "x86_64")]
        fn host_features() -> Features {
            let mut found = Features::NONE;
            $(found.0 |= u32::from(std::arch::is_x86_feature_detected!($name)) << Feature::$variant as u32;)*
            found
        }
    };
}

features! {
    Sse3 "sse3" needs [];
    Ssse3 "ssse3" needs [Sse3];
    Sse41 "sse4.1" needs [Ssse3];
    Sse42 "sse4.2" needs [Sse41];
    Popcnt "popcnt" needs [];
    Cx16 "cmpxchg16b" needs [];
    Avx "avx" needs [Sse42];
    Avx2 "avx2" needs [Avx];
    Fma "fma" needs [Avx];
    F16c "f16c" needs [Avx];
    Bmi "bmi1" needs [];
    Bmi2 "bmi2" needs [];
    Lzcnt "lzcnt" needs [];
    Movbe "movbe" needs [];
    Avx512f "avx512f" needs [Avx2, Fma, F16c];
    Avx512bw "avx512bw" needs [Avx512f];
    Avx512cd "avx512cd" needs [Avx512f];
    Avx512dq "avx512dq" needs [Avx512f];
    Avx512vl "avx512vl" needs [Avx512f];
}

#[cfg(not(target_arch = "x86_64"))]
fn host_features() -> Features {
    Features::NONE
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u32);

use Feature::*;
const CORE2: Features = Features::of(&[Sse3, Ssse3, Cx16]);
const V2: Features = CORE2.and(&[Sse41, Sse42, Popcnt]);
const V3: Features = V2.and(&[Avx, Avx2, Fma, F16c, Bmi, Bmi2, Lzcnt, Movbe]);
const V4: Features = V3.and(&[Avx512f, Avx512bw, Avx512cd, Avx512dq, Avx512vl]);

const CPUS: &[(Features, &str)] = &[
    (Features::NONE, "x86-64 generic k8 opteron athlon64"),
    (Features::of(&[Sse3, Cx16]), "nocona"),
    (CORE2, "core2 bonnell atom"),
    (CORE2.and(&[Sse41]), "penryn"),
    (V2, "x86-64-v2 nehalem corei7 westmere silvermont goldmont goldmont-plus tremont"),
    (V2.and(&[Avx]), "sandybridge corei7-avx"),
    (V2.and(&[Avx, F16c]), "ivybridge core-avx-i"),
    (V3, "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake lunarlake"),
    (V3, "sierraforest znver1 znver2 znver3"),
    (V4, "x86-64-v4 skylake-avx512 cascadelake cooperlake cannonlake icelake-client icelake-server tigerlake"),
    (V4, "rocketlake sapphirerapids emeraldrapids graniterapids znver4 znver5"),
];

pub fn cpu_names() -> impl Iterator<Item = &'static str> {
    CPUS.iter().flat_map(|row| row.1.split(' ')).chain(["native"])
}

impl Features {
    pub const NONE: Self = Self(0);

    pub const fn of(features: &[Feature]) -> Self {
        Self::NONE.and(features)
    }

    const fn and(self, features: &[Feature]) -> Self {
        match features {
            [] => self,
            [first, rest @ ..] => Self(self.0 | 1 << *first as u32).and(rest),
        }
    }

    pub fn of_cpu(name: &str) -> Option<Self> {
        if name == "native" {
            return Some(host_features());
        }
        CPUS.iter().find(|row| row.1.split(' ').any(|known| known == name)).map(|row| row.0)
    }

    #[inline]
    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Applies a list such as `+avx2,-fma`. Features that the back end never uses are ignored.
    pub(crate) fn changed_by(mut self, changes: &str) -> Self {
        for (sign, name) in changes.split(',').filter_map(|change| change.split_at_checked(1)) {
            // LLVM and Rust's feature detection spell two features differently.
            let name = match name {
                "cx16" => "cmpxchg16b",
                "bmi" => "bmi1",
                name => name,
            };
            let Some(&(feature, ..)) = FEATURES.iter().find(|row| row.1 == name) else { continue };
            if sign == "+" {
                self = self.and(&[feature]);
                FEATURES.iter().rev().for_each(|row| self.0 |= if self.has(row.0) { row.2.0 } else { 0 });
            } else {
                self.0 &= !(1 << feature as u32);
                FEATURES.iter().for_each(|row| self.0 &= !(u32::from(!self.includes(row.2)) << row.0 as u32));
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_brings_what_it_needs_and_takes_its_dependents_along() {
        assert_eq!(Features::NONE.changed_by("+avx,+cx16,+popcnt,+xsave"), V2.and(&[Avx]));
        assert_eq!(V4.changed_by("-avx"), V2.and(&[Bmi, Bmi2, Lzcnt, Movbe]));
    }
}
