; run: -passes=verify
; run: -O0
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: 2 3 1 5.0 4.0

@format = constant [23 x i8] c"%ld %ld %ld %.1f %.1f\0A\00"
@rounds = global i64 8

declare i32 @printf(ptr, ...)

; The phis form cycles of moves on the back edge.
define i32 @main() {
entry:
  %n = load volatile i64, ptr @rounds
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = phi i64 [ 1, %entry ], [ %b, %loop ]
  %b = phi i64 [ 2, %entry ], [ %c, %loop ]
  %c = phi i64 [ 3, %entry ], [ %a, %loop ]
  %x = phi double [ 4.0, %entry ], [ %y, %loop ]
  %y = phi double [ 5.0, %entry ], [ %x, %loop ]
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  call i32 (ptr, ...) @printf(ptr @format, i64 %a, i64 %b, i64 %c, double %x, double %y)
  ret i32 0
}
