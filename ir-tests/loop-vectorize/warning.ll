; opt: -passes=loop-vectorize,transform-warning -mtriple=x86_64-unknown-linux-gnu

; CHECK: warning: @calls: a loop was not vectorized

declare void @opaque()

define i64 @calls(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @opaque()
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret i64 0
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.enable", i1 true}
