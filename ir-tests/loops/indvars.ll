; opt: -passes=loop(indvars,loop-deletion),instsimplify

; CHECK-LABEL: @widens(
; CHECK: phi i64
; CHECK-NOT: sext
; CHECK: icmp slt i64
define void @widens(ptr %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %place = getelementptr i8, ptr %out, i64 %wide
  store i8 1, ptr %place
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; This counter may wrap before it meets the limit.
; CHECK-LABEL: @stays_narrow(
; CHECK: phi i8
; CHECK: sext i8
define void @stays_narrow(ptr %out, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 5, %entry ], [ %next, %loop ]
  %wide = sext i8 %i to i64
  %place = getelementptr i8, ptr %out, i64 %wide
  store i8 1, ptr %place
  %next = add i8 %i, 1
  %more = icmp ne i8 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @final_value(
; CHECK-NOT: phi
; CHECK: ret i32 105
define i32 @final_value() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 7
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; An odd limit is never met, and nothing promises progress.
; CHECK-LABEL: @may_not_end(
; CHECK: phi
define void @may_not_end(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
