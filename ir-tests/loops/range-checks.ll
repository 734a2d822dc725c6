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

; The second length is loaded once the first check is known to pass, and both tests lead to the one copy.
; CHECK-LABEL: @lengths_in_turn(
; CHECK: br i1 {{.*}}
; CHECK: %limit = load
; CHECK: umul.with.overflow
; CHECK: loop:
; CHECK-NOT: icmp ult
; CHECK: store
define void @lengths_in_turn(ptr noalias %items, i64 %length, ptr %header, i64 %stride, i64 %last) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %inside = icmp ult i64 %i, %length
  br i1 %inside, label %second, label %failed
second:
  %limit = load i64, ptr %header
  %index = mul i64 %i, %stride
  %also = icmp ult i64 %index, %limit
  br i1 %also, label %body, label %failed
body:
  %place = getelementptr i64, ptr %items, i64 %i
  store i64 %index, ptr %place
  %next = add i64 %i, 1
  %more = icmp sle i64 %next, %last
  br i1 %more, label %loop, label %done
failed:
  call void @fail(i64 %i)
  unreachable
done:
  ret void
}
