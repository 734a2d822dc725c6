; A handler holds a `sigjmp_buf`, which is larger here than on x86-64.
; opt: -mtriple=aarch64-linux-gnu -passes=LowerExcHandlers
; CHECK: alloca [376 x i8]
declare { i32, ptr } @julia.except_enter(ptr) returns_twice
declare void @ijl_pop_handler(ptr, i32)

define void @try(ptr %task) {
  %entered = call { i32, ptr } @julia.except_enter(ptr %task)
  call void @ijl_pop_handler(ptr %task, i32 1)
  ret void
}
