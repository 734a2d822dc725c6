; opt: -passes=loop(loop-instsimplify,loop-simplifycfg),loop-sink

declare void @use(i64)

; CHECK-LABEL: @folds(
; CHECK: loop:
; CHECK-NEXT: call void @use(i64 %x)
; CHECK-NEXT: br label %loop
define void @folds(i64 %x) {
entry:
  br label %loop
loop:
  %same = add i64 %x, 0
  %always = icmp eq i64 %same, %x
  br i1 %always, label %body, label %done
body:
  call void @use(i64 %same)
  br label %loop
done:
  ret void
}

; CHECK-LABEL: @sinks(
; CHECK: rare:
; CHECK-NEXT: %square = mul
define void @sinks(i64 %x, i64 %n) {
entry:
  %square = mul i64 %x, %x
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %hit = icmp eq i64 %i, %x
  br i1 %hit, label %rare, label %latch, !prof !0
rare:
  call void @use(i64 %square)
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 2000}
