; opt: -passes=dce,adce,bdce

; CHECK-LABEL: @dead_cycle_and_branch(
; CHECK-NOT: %sum
; CHECK-NOT: br i1 %odd
; CHECK: br i1 %more
define void @dead_cycle_and_branch(i1 %odd, i1 %more) {
entry:
  br label %loop
loop:
  %sum = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %odd, label %add, label %latch
add:
  %larger = add i32 %sum, 1
  br label %latch
latch:
  %next = phi i32 [ %sum, %loop ], [ %larger, %add ]
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @unused_bits(
; CHECK-NEXT: add i32 %x, 1
define i8 @unused_bits(i32 %x) {
  %marked = or i32 %x, 256
  %sum = add i32 %marked, 1
  %low = trunc i32 %sum to i8
  ret i8 %low
}
