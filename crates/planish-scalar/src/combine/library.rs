//! Calls of the C library that can be done without calling it.

use super::Combiner;
use super::build::need;
use planish_analysis::facts::{LibFunc, LibFunc::*, Patterns, base_and_offset};
use planish_ir::{Align, BinOp, Compound, IntPred, Intrinsic, Op, Type, Value};

/// The characters of a constant string, without its terminator.
fn constant_string<'a>(c: &Combiner<'a>, pointer: Value) -> Option<&'a [u8]> {
    let (base, offset) = base_and_offset(c, c.cx, pointer);
    let Op::Global(id, _) = c.op(base) else { return None };
    let contents = c.cx.global(id).constant_value()?;
    let Some(Compound::Bytes(bytes)) = c.cx.as_compound(contents) else {
        return (contents.is_zero() && (offset as u64) < c.cx.size_of(contents.ty)).then_some(&[]);
    };
    let rest = bytes.get(usize::try_from(offset).ok()?..)?;
    Some(&rest[..rest.iter().position(|&byte| byte == 0)?])
}

fn is_only_tested_for_zero(c: &Combiner) -> bool {
    c.users(c.inst).all(|user| c.as_icmp_imm(user).is_some_and(|(pred, _, limit)| pred.is_equality() && limit == 0))
}

planish_rewrite::rules!(
    fn library(c: Combiner, function: LibFunc, x: Value, y: Value, z: Value) {
        /// The length of a constant string is a constant
        #[example = "@length_of_constant"]
        fn length_of_constant() {
            Some(c.number(c.ty, constant_string(c, x).filter(|_| function == StrLen)?.len() as u64))
        }
        /// Constant strings compare now
        #[example = "@compare_constant_strings"]
        fn compare_constant_strings() {
            need(function == StrCmp)?;
            Some(c.number(c.ty, constant_string(c, x)?.cmp(constant_string(c, y)?) as i64 as u64))
        }
        /// Copying a constant string is copying its bytes
        #[example = "@copy_constant_string"]
        fn copy_constant_string() {
            let size = c.number(Type::I64, constant_string(c, y).filter(|_| function == StrCpy)?.len() as u64 + 1);
            c.builder().fill_memory(Intrinsic::MemCpy, x, y, size);
            Some(x)
        }
        /// memcpy, memmove and memset are the intrinsics
        #[example = "@memory_function"]
        fn memory_function() {
            let intrinsic = match function {
                MemCpy => Intrinsic::MemCpy,
                MemMove => Intrinsic::MemMove,
                MemSet => Intrinsic::MemSet,
                _ => return None,
            };
            let source = if function == MemSet { c.resize(y, Type::I8, false) } else { y };
            c.builder().fill_memory(intrinsic, x, source, z);
            Some(x)
        }
        /// Whether 1, 2, 4 or 8 bytes are equal is one comparison
        #[example = "@compare_words"]
        fn compare_words() {
            let size = c.as_unsigned(z).filter(|size| {
                matches!(function, MemCmp | BCmp) && matches!(size, 1 | 2 | 4 | 8) && is_only_tested_for_zero(c)
            })?;
            let [left, right] = [x, y].map(|pointer| c.builder().load(Type::int(size as u32 * 8), pointer, Align::ONE));
            let differ = c.cmp(IntPred::Ne, left, right);
            Some(c.resize(differ, c.ty, false))
        }
        /// free(null) does nothing
        #[example = "@free_null"]
        fn free_null() {
            need(function == Free && c.is_zero(x))?;
            c.erase()
        }
        /// isdigit(x) = x - '0' <u 10
        #[example = "@digit_test"]
        fn digit_test() {
            let digit = need(function == IsDigit).map(|()| c.bin(BinOp::Sub, x, u64::from(b'0')))?;
            let is_digit = c.cmp(IntPred::Ult, digit, 10);
            Some(c.resize(is_digit, c.ty, false))
        }
        /// Functions that set no `errno` are the intrinsics of the same meaning
        #[example = "@math_function"]
        fn math_function() {
            let intrinsic = match function {
                Abs | LAbs | LLAbs => {
                    let is_poison = c.f.bool(c.cx, true);
                    return Some(c.call(Intrinsic::Abs, &[x, is_poison]));
                }
                FAbs | FAbsF => Intrinsic::FAbs,
                Floor | FloorF => Intrinsic::Floor,
                Ceil | CeilF => Intrinsic::Ceil,
                Trunc | TruncF => Intrinsic::Trunc,
                Sqrt | SqrtF
                    if !c.may_write(c.cx, c.inst)
                        || c.float(x).is_some_and(|number| number >= 0.0)
                        || is_square(c, x) =>
                {
                    Intrinsic::Sqrt
                }
                _ => return None,
            };
            let call = c.call(intrinsic, &[x]);
            c.f.set_flags(call, c.flags);
            Some(call)
        }
        /// pow(x, 2) = x * x
        #[example = "@library_square"]
        fn library_square() {
            (matches!(function, Pow | PowF) && c.float(y)? == 2.0).then(|| c.bin_with(BinOp::FMul, c.flags, x, x))
        }
    }
);

fn is_square(c: &Combiner, value: Value) -> bool {
    matches!(c.op(value), Op::Binary(BinOp::FMul)) && c.operand(value, 0) == c.operand(value, 1)
}
