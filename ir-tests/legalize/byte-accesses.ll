; Bytes that make up a word are read or written at once, unless something between could tell.
; compile: -O2 -passes=verify -print-after=isel
; run: -O2 -passes=verify
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: 2010403 305
@format = private constant [7 x i8] c"%x %x\0A\00"

; CHECK-LABEL: swap_halves
; CHECK: rol
; CHECK-NOT: shl
; CHECK-LABEL: written_between
; CHECK: shl
define void @swap_halves(ptr %p) noinline {
  %p1 = getelementptr i8, ptr %p, i64 1
  %high = load i8, ptr %p
  %low = load i8, ptr %p1
  %wide_high = zext i8 %high to i32
  %wide_low = zext i8 %low to i32
  %raised = shl i32 %wide_high, 8
  %word = or i32 %raised, %wide_low
  %p2 = getelementptr i8, ptr %p, i64 2
  %p3 = getelementptr i8, ptr %p, i64 3
  %lowered = lshr i32 %word, 8
  %first = trunc i32 %lowered to i8
  %second = trunc i32 %word to i8
  store i8 %first, ptr %p2
  store i8 %second, ptr %p3
  store i8 3, ptr %p
  store i8 4, ptr %p1
  ret void
}

define i32 @written_between(ptr %p, ptr %q) noinline {
  %p1 = getelementptr i8, ptr %p, i64 1
  %high = load i8, ptr %p
  store i16 1289, ptr %q, align 1
  %low = load i8, ptr %p1
  %wide_high = zext i8 %high to i32
  %wide_low = zext i8 %low to i32
  %raised = shl i32 %wide_high, 8
  %word = or i32 %raised, %wide_low
  ret i32 %word
}

define i32 @main() {
  %p = alloca i32
  store i32 513, ptr %p
  call void @swap_halves(ptr %p)
  %swapped = load i32, ptr %p
  %word = call i32 @written_between(ptr %p, ptr %p)
  call i32 (ptr, ...) @printf(ptr @format, i32 %swapped, i32 %word)
  ret i32 0
}

declare i32 @printf(ptr, ...)
