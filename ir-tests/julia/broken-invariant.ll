; refuse: compile -O0
; CHECK: broken-invariant.ll:4:1: in function @stores_a_derived_pointer: a `store` breaks a GC invariant
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
define void @stores_a_derived_pointer(ptr addrspace(11) %field, ptr %to) {
  store ptr addrspace(11) %field, ptr %to
  ret void
}
