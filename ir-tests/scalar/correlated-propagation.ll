; opt: -passes=correlated-propagation
; CHECK: urem i32 %i, 7
; CHECK: add nuw nsw i32 %i, 1
; CHECK: call void @use(i32 %rest, i32 %next, i1 true, i1 %unknown)
define void @bounded(i32 %i, i32 %n) {
  %positive = icmp sgt i32 %i, 0
  br i1 %positive, label %check, label %exit
check:
  %inside = icmp slt i32 %i, %n
  br i1 %inside, label %body, label %exit
body:
  %rest = srem i32 %i, 7
  %next = add i32 %i, 1
  %unsigned = icmp ult i32 %i, %n
  %unknown = icmp slt i32 %next, %n
  call void @use(i32 %rest, i32 %next, i1 %unsigned, i1 %unknown)
  br label %exit
exit:
  ret void
}

declare void @use(i32, i32, i1, i1)

; CHECK-LABEL: @counts_up_to_its_limit(
; CHECK: udiv i64 %i, 3
; CHECK: add nsw i64 %i, 1
define void @counts_up_to_its_limit(ptr %out, i64 %last) {
entry:
  %is_empty = icmp slt i64 %last, 1
  br i1 %is_empty, label %done, label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %third = sdiv i64 %i, 3
  store volatile i64 %third, ptr %out
  %ends = icmp eq i64 %i, %last
  %next = add i64 %i, 1
  br i1 %ends, label %done, label %loop
done:
  ret void
}

; Without the guard it may start past its limit, and wrap.
; CHECK-LABEL: @may_start_past_its_limit(
; CHECK: sdiv i64 %i, 3
; CHECK: add i64 %i, 1
define void @may_start_past_its_limit(ptr %out, i64 %last) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %third = sdiv i64 %i, 3
  store volatile i64 %third, ptr %out
  %ends = icmp eq i64 %i, %last
  %next = add i64 %i, 1
  br i1 %ends, label %done, label %loop
done:
  ret void
}

; CHECK-LABEL: @halves_an_even_number(
; CHECK: ashr i64 %x, 1
; CHECK: sdiv i64 %x, 4
define i64 @halves_an_even_number(i64 %x) {
  %bit = and i64 %x, 1
  %is_even = icmp eq i64 %bit, 0
  br i1 %is_even, label %even, label %odd
even:
  %half = sdiv i64 %x, 2
  %quarter = sdiv i64 %x, 4
  %sum = add i64 %half, %quarter
  ret i64 %sum
odd:
  ret i64 0
}
