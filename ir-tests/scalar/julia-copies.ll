; opt: -passes=early-cse
; Julia tags both of these accesses as parts of copies to or from the stack.
target datalayout = "e-ni:10:11:12:13"

; CHECK-LABEL: @length_survives_an_element_store(
; CHECK: add i64 %before, %before
define i64 @length_survives_an_element_store(ptr addrspace(10) %array, ptr addrspace(13) %element) {
  %length = addrspacecast ptr addrspace(10) %array to ptr addrspace(11)
  %before = load i64, ptr addrspace(11) %length, !alias.scope !4, !noalias !5
  store i64 0, ptr addrspace(13) %element, !alias.scope !6, !noalias !7
  %after = load i64, ptr addrspace(11) %length, !alias.scope !4, !noalias !5
  %sum = add i64 %before, %after
  ret i64 %sum
}

; CHECK-LABEL: @both_may_be_on_the_stack(
; CHECK: add i64 %before, %after
define i64 @both_may_be_on_the_stack(ptr addrspace(11) %length, ptr addrspace(11) %element) {
  %before = load i64, ptr addrspace(11) %length, !alias.scope !4, !noalias !5
  store i64 0, ptr addrspace(11) %element, !alias.scope !6, !noalias !7
  %after = load i64, ptr addrspace(11) %length, !alias.scope !4, !noalias !5
  %sum = add i64 %before, %after
  ret i64 %sum
}

!0 = !{!"jnoalias"}
!1 = !{!"jnoalias_stack", !0}
!2 = !{!"jnoalias_data", !0}
!3 = !{!"jnoalias_typemd", !0}
!4 = !{!3, !1}
!5 = !{!2}
!6 = !{!2, !1}
!7 = !{!3}
