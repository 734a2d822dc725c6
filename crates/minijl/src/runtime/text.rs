//! Strings, and numbers as text.

use super::layout::{CONTENTS, Object};
use super::objects::{element, length, minijl_new_memory};
use super::task;
use std::borrow::Cow;
use std::ffi::{CString, c_char, c_int};

unsafe extern "C" {
    fn snprintf(buffer: *mut u8, size: usize, format: *const c_char, ...) -> c_int;
}

pub unsafe fn bytes<'a>(string: Object) -> &'a [u8] {
    unsafe { std::slice::from_raw_parts(string.add(CONTENTS), length(string)) }
}

pub unsafe fn as_str<'a>(string: Object) -> Cow<'a, str> {
    String::from_utf8_lossy(unsafe { bytes(string) })
}

/// Parts in the heap stay valid through the allocation, since callers root their arguments and nothing moves.
fn new_string(parts: &[&[u8]]) -> Object {
    // SAFETY: the string has room for all the parts.
    unsafe {
        let string = minijl_new_memory((*task::current()).program.string, parts.iter().map(|part| part.len()).sum());
        parts.iter().fold(string.add(CONTENTS), |end, part| {
            end.copy_from_nonoverlapping(part.as_ptr(), part.len());
            end.add(part.len())
        });
        string
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_string_of_bytes(memory: Object, from: usize, count: usize) -> Object {
    new_string(&[unsafe { std::slice::from_raw_parts(element(memory, from), count) }])
}

/// Copies a string into a memory of bytes that has room for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_append_string(memory: Object, to: usize, string: Object) {
    unsafe { element(memory, to).copy_from_nonoverlapping(string.add(CONTENTS), length(string)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_concatenate(first: Object, second: Object) -> Object {
    new_string(&unsafe { [bytes(first), bytes(second)] })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_substring(string: Object, from: usize, count: usize) -> Object {
    new_string(&[&unsafe { bytes(string) }[from..][..count]])
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_compare_strings(first: Object, second: Object) -> i64 {
    unsafe { bytes(first).cmp(bytes(second)) as i64 }
}

#[unsafe(no_mangle)]
pub extern "C" fn minijl_format_integer(value: i64) -> Object {
    new_string(&[value.to_string().as_bytes()])
}

#[unsafe(no_mangle)]
pub extern "C" fn minijl_format_float(value: f64) -> Object {
    new_string(&[format_float(value).as_bytes()])
}

/// The shortest digits that read back the same, with an exponent outside 0.0001 to 999999.9.
pub fn format_float(value: f64) -> String {
    let scientific = format!("{value:e}");
    let Some((digits, exponent)) = scientific.split_once('e') else { return scientific.replace("inf", "Inf") };
    let with_point = |digits: &str| format!("{digits}{}", if digits.contains('.') { "" } else { ".0" });
    match exponent.parse() {
        Ok(-4..=5) => with_point(&value.to_string()),
        _ => format!("{}e{exponent}", with_point(digits)),
    }
}

/// `print` calls `snprintf` with a buffer, its size and the format.
unsafe fn printf(format: Object, print: impl Fn(*mut u8, usize, *const c_char) -> c_int) -> Object {
    let format = CString::new(unsafe { bytes(format) }).expect("the compiler wrote the format");
    let mut buffer = vec![0; print(std::ptr::null_mut(), 0, format.as_ptr()).max(0) as usize + 1];
    print(buffer.as_mut_ptr(), buffer.len(), format.as_ptr());
    new_string(&[&buffer[..buffer.len() - 1]])
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_printf_integer(format: Object, value: i64) -> Object {
    // SAFETY: the compiler checked that the format takes one `long`.
    unsafe { printf(format, |buffer, size, format| snprintf(buffer, size, format, value)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_printf_float(format: Object, value: f64) -> Object {
    // SAFETY: the compiler checked that the format takes one `double`.
    unsafe { printf(format, |buffer, size, format| snprintf(buffer, size, format, value)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_is_float(string: Object) -> bool {
    unsafe { as_str(string) }.trim().parse::<f64>().is_ok()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_parse_float(string: Object) -> f64 {
    unsafe { as_str(string) }.trim().parse().unwrap_or(f64::NAN)
}

/// The bits say, from the lowest: a letter, upper case, lower case, a space, a control character.
#[unsafe(no_mangle)]
pub extern "C" fn minijl_char_class(code: u64) -> i64 {
    let classes = [char::is_alphabetic, char::is_uppercase, char::is_lowercase, char::is_whitespace, char::is_control];
    let c = char::from_u32(code as u32).unwrap_or_default();
    classes.iter().enumerate().map(|(bit, is_in)| i64::from(is_in(c)) << bit).sum()
}

#[unsafe(no_mangle)]
pub extern "C" fn minijl_change_case(code: u64, to_upper: i64) -> u64 {
    let Some(c) = char::from_u32(code as u32) else { return code };
    let changed: Vec<char> = if to_upper != 0 { c.to_uppercase().collect() } else { c.to_lowercase().collect() };
    if let [only] = changed[..] { only.into() } else { code }
}
