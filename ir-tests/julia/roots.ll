; opt: -passes=LateLowerGCFrame
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @collect()
declare void @throw(ptr addrspace(10)) noreturn
declare i32 @setjmp(ptr) returns_twice
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)

; CHECK-LABEL: @arguments_need_no_frame(
; CHECK-NOT: gcframe
define ptr addrspace(10) @arguments_need_no_frame(ptr addrspace(10) %a, ptr addrspace(10) %b, i1 %c) {
  %stack = call ptr @julia.get_pgcstack()
  %either = select i1 %c, ptr addrspace(10) %a, ptr addrspace(10) %b
  call void @collect()
  ret ptr addrspace(10) %either
}

; CHECK-LABEL: @select_with_a_null_arm(
; CHECK: %gclift = select i1 %c, ptr addrspace(10) null, ptr addrspace(10) %object
; CHECK: store ptr addrspace(10) %gclift
; CHECK-NEXT: call void @collect()
define i8 @select_with_a_null_arm(i1 %c) {
  %stack = call ptr @julia.get_pgcstack()
  %object = call ptr addrspace(10) @make()
  %derived = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  %either = select i1 %c, ptr addrspace(11) null, ptr addrspace(11) %derived
  call void @collect()
  %byte = load i8, ptr addrspace(11) %either
  ret i8 %byte
}

; The slot holds the last iteration's object, so the phi is stored each time.
; CHECK-LABEL: @loop_phi(
; CHECK: loop:
; CHECK: store ptr addrspace(10) %current
; CHECK-NEXT: %next = call
define void @loop_phi(i1 %again) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %first = call ptr addrspace(10) @make()
  br label %loop
loop:
  %current = phi ptr addrspace(10) [ %first, %top ], [ %next, %loop ]
  %next = call ptr addrspace(10) @make()
  %byte = load volatile i8, ptr addrspace(10) %current
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @child_outlives_its_parent(
; CHECK: @julia.new_gc_frame(i32 1)
; CHECK: store ptr addrspace(10) %parent
; CHECK-NEXT: call void @use(ptr addrspace(10) %parent)
; CHECK: store ptr addrspace(10) %child
; CHECK-NEXT: call void @use(ptr addrspace(10) %child)
define void @child_outlives_its_parent() {
  %stack = call ptr @julia.get_pgcstack()
  %parent = call ptr addrspace(10) @make()
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  %child = load ptr addrspace(10), ptr addrspace(11) %field, !invariant.load !{}
  call void @use(ptr addrspace(10) %parent)
  call void @use(ptr addrspace(10) %child)
  ret void
}

; CHECK-LABEL: @dead_slot_is_cleared(
; CHECK: call void @use
; CHECK: store ptr addrspace(10) null
; CHECK-NEXT: call void @collect()
define void @dead_slot_is_cleared() {
  %stack = call ptr @julia.get_pgcstack()
  %object = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %object)
  call void @collect()
  ret void
}

; CHECK-LABEL: @read_only_in_the_catch(
; CHECK: @julia.new_gc_frame(i32 2)
; CHECK: store ptr addrspace(10) %kept, ptr %gc_slot_addr_1
; CHECK: try:
; CHECK-NOT: i32 1)
; CHECK: catch:
define void @read_only_in_the_catch(ptr %buffer) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %kept = call ptr addrspace(10) @make()
  %again = call i32 @setjmp(ptr %buffer)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %catch
try:
  %other = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %other)
  ret void
catch:
  call void @use(ptr addrspace(10) %kept)
  ret void
}

; CHECK-LABEL: @region_that_throws(
; CHECK: store ptr addrspace(10) %object
; CHECK-NEXT: call void @throw
define void @region_that_throws(i1 %fails) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %object = call ptr addrspace(10) @make()
  %token = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %object)
  br i1 %fails, label %fail, label %done
fail:
  call void @throw(ptr addrspace(10) null)
  unreachable
done:
  call void @llvm.julia.gc_preserve_end(token %token)
  ret void
}

; CHECK-LABEL: @vector_of_references(
; CHECK: @julia.new_gc_frame(i32 1)
; CHECK: extractelement <2 x ptr addrspace(10)> %both, i32 1
; CHECK: call void @collect()
define ptr addrspace(10) @vector_of_references(ptr %from) {
  %stack = call ptr @julia.get_pgcstack()
  %both = load <2 x ptr addrspace(10)>, ptr %from
  call void @collect()
  %second = extractelement <2 x ptr addrspace(10)> %both, i32 1
  ret ptr addrspace(10) %second
}

; CHECK-LABEL: @stored_through_a_select_of_allocas(
; CHECK: store ptr addrspace(10) %object, ptr %gc_slot_addr_0
define void @stored_through_a_select_of_allocas(i1 %c) {
  %a = alloca { ptr addrspace(10), i64 }
  %b = alloca { ptr addrspace(10), i64 }
  %stack = call ptr @julia.get_pgcstack()
  %object = call ptr addrspace(10) @make()
  %either = select i1 %c, ptr %a, ptr %b
  store ptr addrspace(10) %object, ptr %either
  call void @collect()
  ret void
}
