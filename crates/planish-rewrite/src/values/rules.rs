//! How peephole rules are written down, so that a test can check every one.

use planish_ir::Value;

/// A rewrite of one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub name: &'static str,
    /// The algebra.
    pub law: &'static str,
    /// An expression that the rule rewrites, in the notation of `crates/planish/tests/rules`.
    pub example: &'static str,
}

#[inline(always)]
pub fn attempt(rule: impl FnOnce() -> Option<Value>) -> Option<Value> {
    rule()
}

/// Defines `RULES`, and for each group a function that tries its rules in order. A rule sees its group's parameters
/// and gives an `Option<Value>`; with `None` it must have changed nothing. The first parameter is the state, whose
/// `rule` field is set to the name of the rule that applies.
#[macro_export]
macro_rules! rules {
    ($(
        fn $group:ident($state:ident: $state_type:ty $(, $param:ident: $param_type:ty)*) {
            $(#[doc = $law:literal] #[example = $example:literal] fn $name:ident() $body:block)*
        }
    )*) => {
        pub(super) const RULES: &[$crate::values::Rule] =
            &[$($($crate::values::Rule { name: stringify!($name), law: $law, example: $example },)*)*];
        $(
            pub(super) fn $group($state: &mut $state_type $(, $param: $param_type)*) -> Option<planish_ir::Value> {
                $(if let Some(result) = $crate::values::attempt(|| $body) {
                    $state.rule = stringify!($name);
                    return Some(result);
                })*
                None
            }
        )*
    };
}
