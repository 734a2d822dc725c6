; opt: -passes=loop-distribute

; CHECK: store i32 %new
; CHECK-NEXT: add
; CHECK: br i1
; CHECK-NOT: mul
; CHECK: store i32 %value
define void @cuts(ptr noalias %sums, ptr noalias %out, ptr %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %before = getelementptr i32, ptr %sums, i64 %i
  %old = load i32, ptr %before
  %new = mul i32 %old, 3
  %after = getelementptr i32, ptr %before, i64 1
  store i32 %new, ptr %after
  %from = getelementptr i32, ptr %in, i64 %i
  %value = load i32, ptr %from
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %value, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.distribute.enable", i1 true}
