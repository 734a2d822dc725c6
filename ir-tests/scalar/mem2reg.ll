; opt: -passes=mem2reg
; CHECK: loop:
; CHECK-NEXT: phi i32 {{.*}}[ %next, %loop ]
; CHECK-NOT: load
define i32 @count(i32 %n) {
entry:
  %i = alloca i32
  store i32 0, ptr %i
  br label %loop
loop:
  %old = load i32, ptr %i
  %next = add i32 %old, 1
  store i32 %next, ptr %i
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  %result = load i32, ptr %i
  ret i32 %result
}
