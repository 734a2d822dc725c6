; opt: -passes=gvn

; CHECK-LABEL: @flags_intersect(
; CHECK-NEXT: %a = add i32 %x, %y
; CHECK-NEXT: mul i32 %a, %a
define i32 @flags_intersect(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = add i32 %y, %x
  %product = mul i32 %a, %b
  ret i32 %product
}

; CHECK-LABEL: @by_type(
; CHECK: ret i32 1
define i32 @by_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  store float 2.0, ptr %q, !tbaa !4
  %value = load i32, ptr %p, !tbaa !3
  ret i32 %value
}

; CHECK-LABEL: @may_overlap(
; CHECK: %value = load i32, ptr %p
define i32 @may_overlap(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store float 2.0, ptr %q
  %value = load i32, ptr %p
  ret i32 %value
}

; CHECK-LABEL: @partly_redundant(
; CHECK: call void @unknown()
; CHECK-NEXT: load i32, ptr %p
; CHECK: exit:
; CHECK-NEXT: phi i32
; CHECK-NEXT: ret
define i32 @partly_redundant(i1 %slow, ptr %p) {
entry:
  store i32 1, ptr %p
  br i1 %slow, label %call, label %exit
call:
  call void @unknown()
  br label %exit
exit:
  %value = load i32, ptr %p
  ret i32 %value
}

; Equal pointers may still point into different objects.
; CHECK-LABEL: @provenance(
; CHECK: store i32 1, ptr %p
define void @provenance(ptr %p) {
  %same = icmp eq ptr %p, @variable
  br i1 %same, label %write, label %exit
write:
  store i32 1, ptr %p
  br label %exit
exit:
  ret void
}

; A `longjmp` comes back with the heap as it was left.
; CHECK-LABEL: @second_return(
; CHECK: %value = load i32, ptr %object
define i32 @second_return(ptr %buffer) {
  %object = call noalias ptr @malloc(i64 4)
  store i32 1, ptr %object
  %again = call i32 @setjmp(ptr %buffer)
  %value = load i32, ptr %object
  store i32 2, ptr %object
  call void @unknown()
  ret i32 %value
}

@variable = global i32 0
declare void @unknown()
declare ptr @malloc(i64)
declare i32 @setjmp(ptr) returns_twice

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}

; CHECK-LABEL: @payload_or_nothing(
; CHECK-NOT: phi
; CHECK: freeze i64 %payload
define i64 @payload_or_nothing(i64 %payload, i1 %is_present) {
entry:
  br i1 %is_present, label %present, label %join
present:
  br label %join
join:
  %value = phi i64 [ %payload, %present ], [ undef, %entry ]
  ret i64 %value
}
