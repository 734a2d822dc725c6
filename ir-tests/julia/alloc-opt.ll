; opt: -passes=AllocOpt
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare { i32, ptr } @julia.except_enter(ptr) returns_twice
declare void @use(ptr)

; CHECK-LABEL: @never_read(
; CHECK-NEXT: ret void
define void @never_read(ptr addrspace(10) %type) {
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  store i64 1, ptr addrspace(11) %field
  ret void
}

; CHECK-LABEL: @references_beside_integers(
; CHECK-NOT: gc_alloc_obj
; CHECK: ret ptr addrspace(10) %child
define ptr addrspace(10) @references_beside_integers(ptr addrspace(10) %type, ptr addrspace(10) %child) {
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 16, ptr addrspace(10) %type)
  %fields = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  %pair = insertvalue { i64, ptr addrspace(10) } { i64 7, ptr addrspace(10) null }, ptr addrspace(10) %child, 1
  store { i64, ptr addrspace(10) } %pair, ptr addrspace(11) %fields
  %second = getelementptr i8, ptr addrspace(11) %fields, i64 8
  store ptr addrspace(10) %child, ptr addrspace(11) %second
  %again = load ptr addrspace(10), ptr addrspace(11) %second
  ret ptr addrspace(10) %again
}

; CHECK-LABEL: @references_at_a_variable_offset(
; CHECK: alloca ptr addrspace(10), i64 4
define ptr addrspace(10) @references_at_a_variable_offset(ptr addrspace(10) %type, i64 %index) {
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 32, ptr addrspace(10) %type)
  %fields = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  store ptr addrspace(10) %type, ptr addrspace(11) %fields
  %field = getelementptr ptr addrspace(10), ptr addrspace(11) %fields, i64 %index
  %child = load ptr addrspace(10), ptr addrspace(11) %field
  ret ptr addrspace(10) %child
}

; CHECK-LABEL: @mixed_at_a_variable_offset(
; CHECK: gc_alloc_obj
define i64 @mixed_at_a_variable_offset(ptr addrspace(10) %type, i64 %index) {
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 32, ptr addrspace(10) %type)
  %fields = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  store ptr addrspace(10) %type, ptr addrspace(11) %fields
  %field = getelementptr i64, ptr addrspace(11) %fields, i64 %index
  %number = load i64, ptr addrspace(11) %field
  ret i64 %number
}

; CHECK-LABEL: @region_keeps_the_child(
; CHECK: store volatile ptr addrspace(10) %child
; CHECK: call void @use
define void @region_keeps_the_child(ptr addrspace(10) %type, ptr addrspace(10) %child) {
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  store ptr addrspace(10) %child, ptr addrspace(11) %field
  %token = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %object)
  call void @use(ptr null)
  call void @llvm.julia.gc_preserve_end(token %token)
  ret void
}

; CHECK-LABEL: @atomics_and_alignment(
; CHECK: %object = alloca i64, align 32
; CHECK: atomicrmw add ptr %object
; CHECK: call void @use(ptr %object)
define void @atomics_and_alignment(ptr addrspace(10) %type) {
  %object = call align 32 ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  %old = atomicrmw add ptr addrspace(11) %field, i64 1 seq_cst
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %field)
  call void @use(ptr %raw)
  ret void
}

; CHECK-LABEL: @written_in_a_try(
; CHECK: gc_alloc_obj
define i64 @written_in_a_try(ptr addrspace(10) %type, i1 %first) {
top:
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  store i64 1, ptr addrspace(11) %field
  br label %enter
enter:
  %entered = call { i32, ptr } @julia.except_enter(ptr null)
  br i1 %first, label %try, label %catch
try:
  store i64 2, ptr addrspace(11) %field
  call void @use(ptr null)
  unreachable
catch:
  %value = load i64, ptr addrspace(11) %field
  ret i64 %value
}
