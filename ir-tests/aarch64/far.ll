; Branches past the reach of `tbz` and of `cbz`, and slots past the reach of every offset.
; run: -mtriple=aarch64-linux-gnu -O0
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: 1 0 1 0 30
@words = internal global [65000 x i64] zeroinitializer, align 8
@format = private constant [21 x i8] c"%ld %ld %ld %ld %ld\0A\00"

define i64 @past_32_kib(i64 %bits) noinline {
  store volatile i64 1, ptr @words
  %bit = and i64 %bits, 8
  %skips = icmp eq i64 %bit, 0
  br i1 %skips, label %done, label %clear, !prof !0
clear:
  store volatile [9000 x i64] zeroinitializer, ptr @words
  br label %done
done:
  %first = load volatile i64, ptr @words
  ret i64 %first
}

define i64 @past_1_mib(i64 %clears) noinline {
  store volatile i64 1, ptr @words
  %skips = icmp eq i64 %clears, 0
  br i1 %skips, label %done, label %clear, !prof !0
clear:
  store volatile [65000 x i64] zeroinitializer, ptr @words
  store volatile [65000 x i64] zeroinitializer, ptr @words
  store volatile [9000 x i64] zeroinitializer, ptr @words
  br label %done
done:
  %first = load volatile i64, ptr @words
  ret i64 %first
}

; The last argument is on the stack, above a large frame that is probed.
define i64 @large_frame([8 x i64] %registers, i64 %last) noinline "probe-stack"="inline-asm" {
  %lower = alloca [3000001 x i8], align 16
  %upper = alloca [3000003 x i8], align 16
  %end = getelementptr i8, ptr %upper, i64 2999993
  store volatile i64 %last, ptr %end, align 1
  store volatile i64 20, ptr %lower
  %a = load volatile i64, ptr %end, align 1
  %b = load volatile i64, ptr %lower
  %sum = add i64 %a, %b
  ret i64 %sum
}

declare i32 @printf(ptr, ...)

define i32 @main() {
  %a = call i64 @past_32_kib(i64 7)
  %b = call i64 @past_32_kib(i64 8)
  %c = call i64 @past_1_mib(i64 0)
  %d = call i64 @past_1_mib(i64 1)
  %e = call i64 @large_frame([8 x i64] zeroinitializer, i64 10)
  call i32 (ptr, ...) @printf(ptr @format, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e)
  ret i32 0
}

!0 = !{!"branch_weights", i32 1, i32 3}
