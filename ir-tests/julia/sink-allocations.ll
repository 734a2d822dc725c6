; opt: -passes=SinkAllocations
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @throw(ptr addrspace(10)) noreturn
declare void @keep(ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)

; CHECK-LABEL: @only_when_thrown(
; CHECK-NOT: gc_alloc_obj
; CHECK: fail:
; CHECK-NEXT: gc_alloc_obj
; CHECK: store i64 %second
; CHECK: call void @throw
; CHECK: ret i64 %second
define i64 @only_when_thrown(ptr addrspace(10) %type, i64 %first, i64 %second, i1 %fails) {
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  store i64 %first, ptr addrspace(11) %field
  store i64 %second, ptr addrspace(11) %field
  br i1 %fails, label %fail, label %done
fail:
  call void @throw(ptr addrspace(10) %object)
  unreachable
done:
  %last = load i64, ptr addrspace(11) %field
  ret i64 %last
}

; After the object has escaped, its field is read from the heap.
; CHECK-LABEL: @paths_join_again(
; CHECK-NOT: gc_alloc_obj
; CHECK: br i1 %rare
; CHECK: gc_alloc_obj
; CHECK: call void @keep
; CHECK: ret i64 %first
; CHECK: load i64
define i64 @paths_join_again(ptr addrspace(10) %type, i64 %first, i1 %rare) {
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  store i64 %first, ptr addrspace(11) %field
  br i1 %rare, label %log, label %done
log:
  call void @keep(ptr addrspace(10) %object)
  br label %done
done:
  %last = load i64, ptr addrspace(11) %field
  ret i64 %last
}

; CHECK-LABEL: @chosen(
; CHECK-NOT: gc_alloc_obj
; CHECK: br i1
; CHECK: gc_alloc_obj
; CHECK: phi
define ptr addrspace(10) @chosen(ptr addrspace(10) %type, i1 %wanted) {
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 0, ptr addrspace(10) %type)
  %either = select i1 %wanted, ptr addrspace(10) %object, ptr addrspace(10) %type
  ret ptr addrspace(10) %either
}

; The parent is filled without a barrier, so nothing may collect in between.
; CHECK-LABEL: @not_while_another_is_filled(
; CHECK-NEXT: gc_alloc_obj
; CHECK-NEXT: gc_alloc_obj
define ptr addrspace(10) @not_while_another_is_filled(ptr addrspace(10) %type, i1 %rare) {
  %child = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 0, ptr addrspace(10) %type)
  %parent = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store volatile ptr addrspace(10) null, ptr addrspace(11) %field
  br i1 %rare, label %fill, label %done
fill:
  store ptr addrspace(10) %child, ptr addrspace(11) %field
  br label %done
done:
  ret ptr addrspace(10) %parent
}

; A barrier does not help while the parent's field holds garbage.
; CHECK-LABEL: @not_before_a_first_store(
; CHECK-NEXT: gc_alloc_obj
; CHECK-NEXT: gc_alloc_obj
define ptr addrspace(10) @not_before_a_first_store(ptr addrspace(10) %type, i1 %rare) {
  %child = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 0, ptr addrspace(10) %type)
  %parent = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  br i1 %rare, label %fill, label %clear
fill:
  store ptr addrspace(10) %child, ptr addrspace(11) %field
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %parent, ptr addrspace(10) %child)
  ret ptr addrspace(10) %parent
clear:
  store ptr addrspace(10) null, ptr addrspace(11) %field
  ret ptr addrspace(10) %parent
}
