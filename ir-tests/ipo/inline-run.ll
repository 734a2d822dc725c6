; run: -O0
; run: -O2
; OUTPUT: 1 43
@format = constant [7 x i8] c"%d %d\0A\00"

; The callee changes its own copy of the argument.
define internal i32 @bump(ptr byval(i32) %copy) alwaysinline {
  %old = load i32, ptr %copy
  %new = add i32 %old, 42
  store i32 %new, ptr %copy
  %result = load i32, ptr %copy
  ret i32 %result
}

define i32 @main() {
  %slot = alloca i32
  store i32 1, ptr %slot
  %bumped = call i32 @bump(ptr byval(i32) %slot)
  %kept = load i32, ptr %slot
  call i32 (ptr, ...) @printf(ptr @format, i32 %kept, i32 %bumped)
  ret i32 0
}

declare i32 @printf(ptr, ...)
