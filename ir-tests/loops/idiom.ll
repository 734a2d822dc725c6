; opt: -passes=loop-idiom

; CHECK-LABEL: @fills(
; CHECK: @llvm.memset.p0.i64(ptr align 4 %out, i8 -1
; CHECK-NOT: store
define void @fills(ptr %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 -1, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @copies(
; CHECK: @llvm.memcpy
; CHECK-NOT: store
define void @copies(ptr noalias %out, ptr %in, i64 %n) {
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

; CHECK-LABEL: @may_overlap(
; CHECK-NOT: call
; CHECK: store
define void @may_overlap(ptr %out, ptr %in, i64 %n) {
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
