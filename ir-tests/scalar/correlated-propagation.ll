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
