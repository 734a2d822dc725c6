; opt: -passes=jump-threading
; CHECK-NOT: trunc
; CHECK: br i1 %empty, label %none, label %body
; CHECK-NOT: br i1
define void @iterate(i1 %empty, i64 %first) {
entry:
  br i1 %empty, label %none, label %test
none:
  br label %test
test:
  %done = phi i8 [ 1, %none ], [ 0, %entry ]
  %item = phi i64 [ undef, %none ], [ %first, %entry ]
  %stop = trunc i8 %done to i1
  br i1 %stop, label %exit, label %body
body:
  call void @use(i64 %item)
  br label %exit
exit:
  ret void
}

declare void @use(i64)

; CHECK-LABEL: @compared_on_each_way(
; CHECK-NOT: phi i1
define void @compared_on_each_way(i1 %which, i64 %x) {
  br i1 %which, label %left, label %right
left:
  %small = icmp slt i64 %x, 3
  br label %test
right:
  %large = icmp sgt i64 %x, 9
  br label %test
test:
  %passes = phi i1 [ %small, %left ], [ %large, %right ]
  br i1 %passes, label %body, label %exit
body:
  call void @use(i64 %x)
  br label %exit
exit:
  ret void
}
