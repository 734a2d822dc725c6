; opt: -passes=simple-loop-unswitch<nontrivial>

declare void @left()
declare void @right()

; CHECK-LABEL: @exit_moves(
; CHECK: br i1 %stop, label %done
; CHECK: loop:
; CHECK-NOT: br i1 %stop
define void @exit_moves(i1 %stop) {
entry:
  br label %loop
loop:
  br i1 %stop, label %done, label %body
body:
  call void @left()
  br label %loop
done:
  ret void
}

; The loop may end before it tests the condition, so that may be poison.
; CHECK-LABEL: @copies(
; CHECK: freeze i1 %which
; CHECK-NOT: br i1 %which
; CHECK: call void @left()
; CHECK-NOT: br i1 %which
; CHECK: call void @right()
define void @copies(i1 %which, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %body, label %done
body:
  br i1 %which, label %first, label %second
first:
  call void @left()
  br label %latch
second:
  call void @right()
  br label %latch
latch:
  %next = add i64 %i, 1
  br label %loop
done:
  ret void
}

; CHECK-LABEL: @check_that_passes(
; CHECK-NOT: unreachable
; CHECK: ret void
define void @check_that_passes(i64 %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %body ]
  %index = add i64 %i, -1
  %inside = icmp ult i64 %index, %n
  br i1 %inside, label %body, label %failed
failed:
  call void @right()
  unreachable
body:
  call void @left()
  %next = add i64 %i, 1
  %last = icmp eq i64 %i, %n
  br i1 %last, label %done, label %loop
done:
  ret void
}
