; opt: -passes=sccp
; CHECK-NOT: change:
; CHECK: ret i32 1
define i32 @never_changes(i1 %more) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %next, %latch ]
  %differs = icmp ne i32 %x, 1
  br i1 %differs, label %change, label %latch
change:
  br label %latch
latch:
  %next = phi i32 [ %x, %loop ], [ 2, %change ]
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %next
}
