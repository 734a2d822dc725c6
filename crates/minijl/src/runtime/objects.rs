//! What can be done with any object, by way of its descriptor.

use super::layout::{CONTENTS, Descriptor, Object, Shape, WORD};
use super::{heap, task, text};

pub fn header(object: Object) -> *mut usize {
    object.wrapping_sub(WORD).cast()
}

unsafe fn descriptor(object: Object) -> *const Descriptor {
    unsafe { (*header(object) & !(WORD - 1)) as *const Descriptor }
}

unsafe fn reference_offsets<'a>(descriptor: *const Descriptor) -> &'a [usize] {
    unsafe { std::slice::from_raw_parts(descriptor.add(1).cast(), (*descriptor).reference_count) }
}

pub unsafe fn length(object: Object) -> usize {
    unsafe { *object.cast() }
}

/// Without the header.
#[inline]
pub unsafe fn size_of_object(object: Object) -> usize {
    let Descriptor { shape, stride, .. } = unsafe { &*descriptor(object) };
    match shape {
        Shape::Value | Shape::Mutable => *stride,
        Shape::Text | Shape::Memory => CONTENTS + unsafe { length(object) } * stride,
    }
}

#[inline]
pub unsafe fn for_each_reference(object: Object, mut visit: impl FnMut(Object)) {
    unsafe {
        let (descriptor, offsets) = (descriptor(object), reference_offsets(descriptor(object)));
        let mut scan = |record: Object| offsets.iter().rev().for_each(|&offset| visit(*record.add(offset).cast()));
        match (*descriptor).shape {
            _ if offsets.is_empty() => {}
            Shape::Memory => (0..length(object)).for_each(|index| scan(element(object, index))),
            _ => scan(object),
        }
    }
}

pub unsafe fn element(memory: Object, index: usize) -> *mut u8 {
    unsafe { memory.add(CONTENTS + index * (*descriptor(memory)).stride) }
}

/// A memory, or a string, of `count` zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_new_memory(descriptor: *const Descriptor, count: usize) -> Object {
    unsafe {
        let bytes = count.saturating_mul((*descriptor).stride).saturating_add(CONTENTS);
        let memory = (*task::heap()).allocate(bytes, descriptor);
        memory.cast::<usize>().write(count);
        memory
    }
}

/// The library has checked both ranges, which may overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_copy_memory(target: Object, to: usize, source: Object, from: usize, count: usize) {
    unsafe {
        element(source, from).copy_to(element(target, to), count * (*descriptor(target)).stride);
        if target != source && (*descriptor(target)).reference_count != 0 {
            heap::minijl_remember(target);
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_clear_memory(memory: Object, from: usize, count: usize) {
    unsafe { element(memory, from).write_bytes(0, count * (*descriptor(memory)).stride) }
}

/// Julia's `===`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_identical(first: Object, second: Object) -> bool {
    let (mut pending, mut next) = (Vec::new(), Some((first, second)));
    while let Some((first, second)) = next {
        if first != second && (first.is_null() || second.is_null() || !unsafe { agree(first, second, &mut pending) }) {
            return false;
        }
        next = pending.pop();
    }
    true
}

/// Whether two distinct objects are identical if the pairs of references that this adds are.
unsafe fn agree(first: Object, second: Object, pending: &mut Vec<(Object, Object)>) -> bool {
    unsafe {
        let shared = descriptor(first);
        match (*shared).shape {
            _ if shared != descriptor(second) => false,
            Shape::Mutable | Shape::Memory => false,
            Shape::Text => text::bytes(first) == text::bytes(second),
            Shape::Value => (0..(*shared).stride).step_by(WORD).all(|offset| {
                let words: (Object, Object) = (*first.add(offset).cast(), *second.add(offset).cast());
                let is_reference = reference_offsets(shared).contains(&offset);
                pending.extend(is_reference.then_some(words));
                is_reference || words.0 == words.1
            }),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_type_name(object: Object) -> Object {
    unsafe { (*descriptor(object)).name }
}
