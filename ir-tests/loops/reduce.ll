; opt: -passes=loop-reduce

; The invariant part of an address moves out.
; CHECK-LABEL: @row(
; CHECK: loop:
; CHECK-NOT: add i64 %i, %first
; CHECK: getelementptr i64, ptr {{.*}}, i64 %i
define void @row(ptr %out, i64 %first, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %index = add i64 %i, %first
  %to = getelementptr double, ptr %out, i64 %index
  store double 0.0, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @column(
; CHECK: loop:
; CHECK: phi ptr
; CHECK-NOT: mul
define void @column(ptr %out, i64 %width, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %index = mul i64 %i, %width
  %to = getelementptr double, ptr %out, i64 %index
  store double 0.0, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
