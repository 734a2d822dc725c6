; opt: -passes=tailcallelim
; run: -passes=tailcallelim
; CHECK-LABEL: define i64 @sum(
; CHECK-NOT: call i64 @sum
; CHECK-LABEL: @main(
; OUTPUT: 50000005000000
@format = constant [5 x i8] c"%ld\0A\00"

; Ten million frames would not fit on the stack.
define i64 @sum(i64 %n) {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %exit, label %more
more:
  %fewer = sub i64 %n, 1
  %rest = call i64 @sum(i64 %fewer)
  %total = add nsw i64 %rest, %n
  ret i64 %total
exit:
  ret i64 0
}

define i32 @main() {
  %total = call i64 @sum(i64 10000000)
  call i32 (ptr, ...) @printf(ptr @format, i64 %total)
  ret i32 0
}

declare i32 @printf(ptr, ...)
