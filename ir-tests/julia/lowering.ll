; opt: -passes=julia<level=2>
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)
declare { i32, ptr } @julia.except_enter(ptr) returns_twice
declare void @ijl_pop_handler(ptr, i32)
declare void @collect()
declare void @use(ptr addrspace(10))

; The barrier reads the header again, and the initializing store stays.
; CHECK-LABEL: @barrier_after_a_collection(
; CHECK: @ijl_gc_small_alloc({{.*}}, i32 360, i32 16,
; CHECK: store ptr null, ptr %parent
; CHECK: call void @collect()
; CHECK: load atomic volatile i64
; CHECK: call void @ijl_gc_queue_root(ptr {{.*}}%parent)
define swiftcc ptr addrspace(10) @barrier_after_a_collection(ptr swiftself %stack, ptr addrspace(10) %type, ptr addrspace(10) %child) {
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %parent = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store ptr addrspace(10) null, ptr addrspace(11) %field
  call void @use(ptr addrspace(10) %parent)
  call void @collect()
  store ptr addrspace(10) %child, ptr addrspace(11) %field
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %parent, ptr addrspace(10) %child)
  ret ptr addrspace(10) %parent
}

; CHECK-LABEL: @field_is_constant_only_while_rooted(
; CHECK: load i64
; CHECK-NOT: invariant.load
; CHECK: ret i64
define i64 @field_is_constant_only_while_rooted(ptr addrspace(10) %object) {
  %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  %value = load i64, ptr addrspace(11) %field, !invariant.load !{}
  call void @collect()
  ret i64 %value
}

; CHECK-LABEL: @stack_by_name(
; CHECK: call ptr @jl_get_pgcstack()
define ptr @stack_by_name() {
  %stack = call ptr @julia.get_pgcstack()
  ret ptr %stack
}

; One exit pops one handler and the other two, so the depth of the last `try` is unknown.
; CHECK-LABEL: @exits_share_a_tail(
; CHECK: alloca [264 x i8]
; CHECK: alloca [264 x i8]
; CHECK: alloca [264 x i8]
define void @exits_share_a_tail(ptr %task, i1 %nested) {
top:
  %outer = call { i32, ptr } @julia.except_enter(ptr %task)
  br i1 %nested, label %inner, label %tail
inner:
  %second = call { i32, ptr } @julia.except_enter(ptr %task)
  br label %tail
tail:
  %count = phi i32 [ 1, %top ], [ 2, %inner ]
  call void @ijl_pop_handler(ptr %task, i32 %count)
  %last = call { i32, ptr } @julia.except_enter(ptr %task)
  call void @ijl_pop_handler(ptr %task, i32 1)
  ret void
}
