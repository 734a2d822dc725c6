; opt: -passes=loop-unroll,simplifycfg

declare void @use(i64)

; CHECK-LABEL: @wholly(
; CHECK: @use(i64 0)
; CHECK-NEXT: @use(i64 1)
; CHECK-NEXT: @use(i64 2)
; CHECK-NEXT: ret
define void @wholly() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @use(i64 %i)
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @forbidden(
; CHECK: @use(i64 %i)
define void @forbidden() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @use(i64 %i)
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 3
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; CHECK-LABEL: @by_four(
; CHECK: and i64 %n, -4
; CHECK: store
; CHECK: store
; CHECK: store
; CHECK: store
; CHECK: loop:
define void @by_four(ptr %out, ptr %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr i32, ptr %in, i64 %i
  %value = load i32, ptr %from
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %value, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @halving(
; CHECK: @use(i64 5)
; CHECK-NEXT: @use(i64 2)
; CHECK-NEXT: @use(i64 1)
; CHECK-NEXT: ret
define void @halving() {
entry:
  br label %loop
loop:
  %size = phi i64 [ 5, %entry ], [ %half, %loop ]
  call void @use(i64 %size)
  %half = lshr i64 %size, 1
  %more = icmp ne i64 %half, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
