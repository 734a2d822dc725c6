//! What compiled programs call. It uses only the standard library, since `build.rs` also compiles it on its own.
//!
//! A program has one thread, and only that thread enters here. Every pointer that compiled code passes is to a live
//! object of the type that the function expects: that is the reason for each `unsafe` block that gives no other.
#![allow(unsafe_code, reason = "this manages the heap of compiled code")]

pub mod excerpt;
mod heap;
pub mod layout;
mod objects;
mod pools;
mod task;
mod text;

pub use text::format_float;

macro_rules! entry_points {
    ($($module:ident: $($name:ident)*;)*) => {
        /// The name and address of each function, for the JIT.
        pub fn entry_points() -> Vec<(&'static str, *const ())> {
            vec![$($((stringify!($name), $module::$name as *const ()),)*)*]
        }
    };
}

entry_points! {
    task: minijl_start minijl_get_frames minijl_enter_handler minijl_leave_handlers minijl_throw minijl_rethrow
        minijl_caught minijl_refuse minijl_exit minijl_write minijl_flush minijl_nanoseconds minijl_vector_lanes;
    heap: minijl_allocate_small minijl_allocate_big minijl_remember minijl_collect;
    objects: minijl_new_memory minijl_copy_memory minijl_clear_memory minijl_identical minijl_type_name;
    text: minijl_string_of_bytes minijl_append_string minijl_concatenate minijl_substring minijl_compare_strings
        minijl_format_integer minijl_format_float minijl_printf_integer minijl_printf_float minijl_is_float
        minijl_parse_float minijl_char_class minijl_change_case;
}
