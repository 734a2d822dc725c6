; opt: -passes=licm

declare void @opaque()
declare void @fail(i64) noreturn

; CHECK-LABEL: @hoists(
; CHECK: %limit = load
; CHECK-NEXT: %scaled = mul
; CHECK: loop:
define void @hoists(ptr noalias %out, ptr %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %limit = load i64, ptr %in
  %scaled = mul i64 %limit, %n
  %place = getelementptr i64, ptr %out, i64 %i
  store i64 %scaled, ptr %place
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; A load that may trap and a division stay behind the test that guards them.
; CHECK-LABEL: @keeps_what_may_trap(
; CHECK: body:
; CHECK-NEXT: load
; CHECK-NEXT: udiv
define i64 @keeps_what_may_trap(ptr %in, i64 %n, i64 %d) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %body, label %done
body:
  %step = load i64, ptr %in
  %part = udiv i64 %n, %d
  %both = add i64 %step, %part
  %next = add i64 %i, %both
  br label %loop
done:
  ret i64 %i
}

; CHECK-LABEL: @keeps_what_a_call_may_write(
; CHECK: loop:
; CHECK-NEXT: load
define void @keeps_what_a_call_may_write(ptr %flag) {
entry:
  br label %loop
loop:
  %set = load i1, ptr %flag
  call void @opaque()
  br i1 %set, label %done, label %loop
done:
  ret void
}

; CHECK-LABEL: @promotes(
; CHECK: load i64, ptr %total
; CHECK: loop:
; CHECK-NOT: store
; CHECK: done:
; CHECK-NEXT: store i64 %sum, ptr %total
define void @promotes(ptr %total, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = load i64, ptr %total
  %sum = add i64 %old, %i
  store i64 %sum, ptr %total
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Storing at the exit would be a store that the program may not make.
; CHECK-LABEL: @keeps_a_conditional_store(
; CHECK: update:
; CHECK-NEXT: store
; CHECK: done:
; CHECK-NEXT: ret
define void @keeps_a_conditional_store(ptr dereferenceable(8) align 8 %last, i64 %n, i64 %wanted) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %found = icmp eq i64 %i, %wanted
  br i1 %found, label %update, label %latch
update:
  store i64 %i, ptr %last, align 8
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @sinks(
; CHECK: failed:
; CHECK-NEXT: %shown = mul
define void @sinks(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %shown = mul i64 %i, 3
  %next = add i64 %i, 1
  %fits = icmp ult i64 %i, %n
  br i1 %fits, label %loop, label %failed
failed:
  call void @fail(i64 %shown)
  unreachable
}
