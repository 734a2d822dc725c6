; opt: -passes=loop-rotate

declare void @use(i64, i64)

; CHECK-LABEL: @guards(
; CHECK: icmp slt i64 0, %n
; CHECK: body:
; CHECK: call void @use
; CHECK: icmp slt i64 %next, %n
; CHECK: done:
; CHECK-NEXT: phi
define i64 @guards(i64 %n) {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @use(i64 %i, i64 0)
  %next = add i64 %i, 1
  br label %test
done:
  ret i64 %i
}

; Julia steps a range after its test, through a select.
; CHECK-LABEL: @range(
; CHECK: %i = phi i64 {{.*}}[ %step, %loop ]
; CHECK-NOT: select
define void @range(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  call void @use(i64 %i, i64 0)
  %last = icmp eq i64 %i, %n
  %step = add i64 %i, 1
  %next = select i1 %last, i64 undef, i64 %step
  br i1 %last, label %done, label %loop
done:
  ret void
}

; Two counters that step like an odometer become two loops.
; CHECK-LABEL: @odometer(
; CHECK-NOT: select
; CHECK: br i1 %carry
; CHECK: br i1 %more_rows
define void @odometer(i64 %columns, i64 %rows) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next_i, %loop ]
  %j = phi i64 [ 1, %entry ], [ %next_j, %loop ]
  call void @use(i64 %i, i64 %j)
  %carry = icmp eq i64 %i, %columns
  %more_rows = icmp ne i64 %j, %rows
  %step_i = add i64 %i, 1
  %step_j = add i64 %j, 1
  %next_i = select i1 %carry, i64 1, i64 %step_i
  %next_j = select i1 %carry, i64 %step_j, i64 %j
  %more = select i1 %carry, i1 %more_rows, i1 true
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @state_a_step_ahead(
; CHECK: %item = phi
; CHECK-NOT: %state = phi
; CHECK: ret void
define void @state_a_step_ahead(ptr %out, i64 %last) {
entry:
  br label %loop
loop:
  %item = phi i64 [ 1, %entry ], [ %state, %loop ]
  %state = phi i64 [ 2, %entry ], [ %next, %loop ]
  store volatile i64 %item, ptr %out
  %next = add i64 %state, 1
  %ends = icmp eq i64 %item, %last
  br i1 %ends, label %done, label %loop
done:
  ret void
}
