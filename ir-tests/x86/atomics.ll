; run: -O0 -mcpu=x86-64-v2
; run: -O2 -passes=verify -mcpu=x86-64-v2
; run: -mtriple=aarch64-linux-gnu -O2
; run: -mtriple=aarch64-linux-gnu -O2 -mcpu=neoverse-n1
; run: -mtriple=aarch64-linux-gnu -O0
; OUTPUT: 200 7 18446744073709551615 1 1 1.5 3
target datalayout = "e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
@format = private constant [27 x i8] c"%hhu %d %lu %lu %lu %g %d\0A\00"
@byte = global i8 100
@word = global i32 -3
@pair = global i128 18446744073709551615, align 16
@real = global double 1.0
@dynamic = thread_local global i32 1
@initial = thread_local(initialexec) global i32 1
@local = internal thread_local(localexec) global i32 1

define i32 @main() {
  atomicrmw add ptr @byte, i8 100 seq_cst
  %byte = atomicrmw xchg ptr @byte, i8 0 acq_rel
  atomicrmw max ptr @word, i32 7 monotonic
  fence seq_cst
  %word = load atomic i32, ptr @word acquire, align 4
  %old = atomicrmw add ptr @pair, i128 2 seq_cst
  %new = load atomic i128, ptr @pair seq_cst, align 16
  %old_low = trunc i128 %old to i64
  %new_low = trunc i128 %new to i64
  %shifted = lshr i128 %new, 64
  %new_high = trunc i128 %shifted to i64
  atomicrmw fadd ptr @real, double 0.5 seq_cst
  %real = load double, ptr @real
  %a = load i32, ptr @dynamic
  %b = load i32, ptr @initial
  %c = load i32, ptr @local
  %ab = add i32 %a, %b
  %locals = add i32 %ab, %c
  call i32 (ptr, ...) @printf(ptr @format, i8 zeroext %byte, i32 %word, i64 %old_low, i64 %new_low, i64 %new_high, double %real, i32 %locals)
  ret i32 0
}

declare i32 @printf(ptr, ...)
