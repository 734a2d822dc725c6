; opt: -passes=simplifycfg<switch-range-to-icmp;switch-to-lookup;hoist-common-insts;sink-common-insts>

; CHECK: private unnamed_addr constant [4 x i32] [i32 7, i32 3, i32 9, i32 1]
; CHECK-LABEL: @table(
; CHECK: icmp ult i32 {{.*}}, 4
; CHECK: load i32
define i32 @table(i32 %x) {
entry:
  switch i32 %x, label %exit [ i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 4, label %d ]
a:
  br label %exit
b:
  br label %exit
c:
  br label %exit
d:
  br label %exit
exit:
  %value = phi i32 [ 0, %entry ], [ 7, %a ], [ 3, %b ], [ 9, %c ], [ 1, %d ]
  ret i32 %value
}

; CHECK-LABEL: @chain(
; CHECK: switch i32 %x
define void @chain(i32 %x) {
  %is.1 = icmp eq i32 %x, 1
  br i1 %is.1, label %one, label %not.1
not.1:
  %is.7 = icmp eq i32 %x, 7
  br i1 %is.7, label %seven, label %exit
one:
  call void @first()
  br label %exit
seven:
  call void @second()
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: @division_may_trap(
; CHECK: br i1 %safe
define i32 @division_may_trap(i1 %safe, i32 %x, i32 %y) {
entry:
  br i1 %safe, label %divide, label %exit
divide:
  %quotient = sdiv i32 %x, %y
  br label %exit
exit:
  %value = phi i32 [ %quotient, %divide ], [ 0, %entry ]
  ret i32 %value
}

; CHECK-LABEL: @loads_meet(
; CHECK: select i1 %which, ptr %p, ptr %q
; CHECK-NEXT: load i64
define i64 @loads_meet(i1 %which, ptr %p, ptr %q) {
  br i1 %which, label %left, label %right
left:
  %a = load i64, ptr %p
  br label %exit
right:
  %b = load i64, ptr %q
  br label %exit
exit:
  %value = phi i64 [ %a, %left ], [ %b, %right ]
  ret i64 %value
}

; CHECK-LABEL: @endless(
; CHECK: br label %loop
define void @endless() {
  br label %loop
loop:
  br label %loop
}

declare void @first()
declare void @second()
