; opt: -passes=loop-simplify,lcssa

; CHECK: br i1 %skip, label %done, label
; CHECK: loop:
; CHECK: phi i64 [ %next, %loop ]
; CHECK: done:
; CHECK-NOT: %next
define i64 @closes(i1 %skip, i64 %n) {
entry:
  br i1 %skip, label %done, label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %result = phi i64 [ 0, %entry ], [ %next, %loop ]
  ret i64 %result
}
