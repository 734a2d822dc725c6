; run: -passes=verify
; run: -O0
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: 1.5

@format = constant [6 x i8] c"%.1f\0A\00"
@buffer = global [64 x i64] zeroinitializer, align 16
@source = global double 1.5

declare i32 @printf(ptr, ...)
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32)
declare i32 @rand()

; The first value looks dead while the second is spilled, and still keeps its slot.
define i32 @main() {
entry:
  %first = load volatile double, ptr @source
  %again = call i32 @_setjmp(ptr @buffer) returns_twice
  %caught = icmp ne i32 %again, 0
  br i1 %caught, label %catch, label %try
try:
  %second = fadd double %first, 1.0
  call i32 @rand()
  store volatile double %second, ptr @source
  call void @longjmp(ptr @buffer, i32 1)
  ret i32 1
catch:
  call i32 (ptr, ...) @printf(ptr @format, double %first)
  ret i32 0
}
