; opt: -passes=loop-unroll-full

declare void @use(i1)

; CHECK: @use(i1 true)
; CHECK: phi
; CHECK: @use(i1 false)
define void @peels(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %first = icmp eq i64 %i, 0
  call void @use(i1 %first)
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
