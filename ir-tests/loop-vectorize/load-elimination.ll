; opt: -passes=loop-load-elim

; CHECK: load i32, ptr %sums
; CHECK: loop:
; CHECK-NEXT: phi i32 {{.*}}[ %new, %loop ]
; CHECK-NOT: load
define void @carries(ptr %sums, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %before = getelementptr i32, ptr %sums, i64 %i
  %old = load i32, ptr %before
  %new = mul i32 %old, 3
  %after = getelementptr i32, ptr %before, i64 1
  store i32 %new, ptr %after
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
