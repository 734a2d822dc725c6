; opt: -passes=dse
target datalayout = "e-ni:10:11:12:13"

; CHECK-LABEL: @both_ways(
; CHECK-NOT: store i32 1
; CHECK: store i32 2
define void @both_ways(i1 %which, ptr %p) {
  store i32 1, ptr %p
  br i1 %which, label %left, label %right
left:
  store i32 2, ptr %p
  ret void
right:
  store i64 3, ptr %p
  ret void
}

; CHECK-LABEL: @seen_by_a_catcher(
; CHECK: store i32 1
define void @seen_by_a_catcher(ptr %p) {
  store i32 1, ptr %p
  call void @may_throw()
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: @seen_by_the_collector(
; CHECK: store ptr addrspace(10) null
define void @seen_by_the_collector(ptr addrspace(11) %field) {
  store ptr addrspace(10) null, ptr addrspace(11) %field
  %child = call ptr addrspace(10) @allocate()
  store ptr addrspace(10) %child, ptr addrspace(11) %field
  ret void
}

declare void @may_throw() memory(none)
declare ptr addrspace(10) @allocate() nounwind willreturn memory(inaccessiblemem: readwrite)
