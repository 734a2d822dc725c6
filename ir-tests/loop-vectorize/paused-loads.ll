; opt: -passes=loop-vectorize -mtriple=x86_64-unknown-linux-gnu -mcpu=x86-64-v3 -pass-remarks=loop-vectorize
; run: -passes=loop-vectorize -force-vector-width=2 -force-vector-interleave=1
; run: -passes=loop-vectorize -force-vector-width=4 -force-vector-interleave=2
; run: -O2 -mcpu=x86-64-v3
; run: -mtriple=aarch64-linux-gnu -passes=loop-vectorize
; OUTPUT: ok

; CHECK: select i1 %a.repeats, ptr %out, ptr %a
; CHECK: select i1 %b.advances, ptr %b, ptr %out
; CHECK-NOT: insertelement {{.*}}, i64 1
; CHECK: @add_broadcast: loop-vectorize: vectorized
define void @add_broadcast(ptr %out, ptr %a, ptr %b, i64 %a.length, i64 %b.length, i64 %count) {
entry:
  %a.repeats = icmp eq i64 %a.length, 1
  %b.advances = icmp ne i64 %b.length, 1
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i64 %i, 1
  %a.index = select i1 %a.repeats, i64 1, i64 %next
  %a.after = getelementptr i32, ptr %a, i64 %a.index
  %a.at = getelementptr i8, ptr %a.after, i64 -4
  %x = load i32, ptr %a.at
  %b.index = select i1 %b.advances, i64 %i, i64 0
  %b.at = getelementptr i32, ptr %b, i64 %b.index
  %y = load i32, ptr %b.at
  %sum = add i32 %x, %y
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %sum, ptr %to
  %more = icmp slt i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}
