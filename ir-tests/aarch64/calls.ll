; The other side of each call is GCC's.
; run: -mtriple=aarch64-linux-gnu -O0
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: 456 7 9
; OUTPUT: 5 6
; OUTPUT: 12345 1 2 3
; OUTPUT: 66 10 2.5
; OUTPUT: 42 3.5 12
target datalayout = "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"

; Two vector registers are left, which is too few for the aggregate. The float after it may not take them either.
define float @aggregate_on_the_stack([6 x float] %registers, [3 x float] alignstack(8) %triple, float %after, ptr %out) {
  store float %after, ptr %out
  %a = extractvalue [3 x float] %triple, 0
  %b = extractvalue [3 x float] %triple, 1
  %c = extractvalue [3 x float] %triple, 2
  %ab = call float @llvm.fmuladd.f32(float %a, float 10.0, float %b)
  %abc = call float @llvm.fmuladd.f32(float %ab, float 10.0, float %c)
  ret float %abc
}

define i64 @pair_on_the_stack([7 x i64] %registers, [2 x i64] %pair) {
  %second = extractvalue [2 x i64] %pair, 1
  ret i64 %second
}

; A wide integer starts in an even register.
define i128 @wide(i32 %first, i128 %wide) {
  ret i128 %wide
}

declare void @fill(ptr sret([3 x i64]), [3 x half], <2 x float>, <1 x i64>)

define void @relay(ptr sret([3 x i64]) %result) {
  call void @fill(ptr sret([3 x i64]) %result, [3 x half] [half 1.0, half 2.0, half 3.0], <2 x float> <float 4.0, float 5.0>, <1 x i64> <i64 3>)
  ret void
}

; Adds up `count` integers, which outnumber the registers, and then stores a wide one and a double.
define i64 @variadic(i32 %count, ptr %wide, ptr %double, ...) {
entry:
  %list = alloca [32 x i8], align 8
  call void @llvm.va_start(ptr %list)
  br label %loop
loop:
  %left = phi i32 [ %count, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %added, %loop ]
  %term = va_arg ptr %list, i64
  %added = add i64 %sum, %term
  %next = sub i32 %left, 1
  %more = icmp ne i32 %next, 0
  br i1 %more, label %loop, label %done
done:
  %w = va_arg ptr %list, i128
  store i128 %w, ptr %wide
  %d = va_arg ptr %list, double
  store double %d, ptr %double
  ret i64 %added
}

declare i32 @printf(ptr, ...)

define i32 @forward(ptr %format, ...) {
  %printed = musttail call i32 (ptr, ...) @printf(ptr %format, ...)
  ret i32 %printed
}

define swiftcc i64 @from_context(ptr swiftself %context, i64 %factor) noinline {
  %value = load i64, ptr %context
  %product = mul i64 %value, %factor
  ret i64 %product
}

define i64 @with_context(ptr %context) {
  %result = call swiftcc i64 @from_context(ptr swiftself %context, i64 4)
  ret i64 %result
}
