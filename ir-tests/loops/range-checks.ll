; opt: -passes=irce
; run: -O2
; run: -O2 -mcpu=x86-64-v3
; run: -O2 -passes=loop-vectorize -force-vector-width=4
; OUTPUT: ok

declare void @fail(i64) noreturn

; Only the copy keeps the check, and a failure comes after exactly the stores that precede it.
; CHECK: loop:
; CHECK-NOT: icmp ult
; CHECK: store
; CHECK: icmp ult i64 {{.*}}, %length
define void @increment(ptr %items, i64 %length, i64 %first, i64 %last) {
entry:
  br label %loop
loop:
  %i = phi i64 [ %first, %entry ], [ %next, %body ]
  %index = add i64 %i, -1
  %inside = icmp ult i64 %index, %length
  br i1 %inside, label %body, label %failed
body:
  %place = getelementptr i32, ptr %items, i64 %index
  %old = load i32, ptr %place
  %new = add i32 %old, 1
  store i32 %new, ptr %place
  %next = add i64 %i, 1
  %ends = icmp eq i64 %i, %last
  br i1 %ends, label %done, label %loop
failed:
  call void @fail(i64 %i)
  unreachable
done:
  ret void
}
