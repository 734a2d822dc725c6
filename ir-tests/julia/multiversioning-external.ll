; opt: -passes=JuliaMultiVersioning<external>
; opt: -passes=julia<dump_native;external_use>
; Without a list of functions, the module is no image, and stays as it is.
; CHECK-NOT: jl_clone
; CHECK: define void @f() {
; CHECK-NOT: @f.1

define void @f() {
  ret void
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"julia.mv.enable", i32 1}
!1 = !{i32 1, !"julia.mv.specs", !{!{!"x86-64", !"", i32 0, i32 0}, !{!"haswell", !"", i32 0, i32 2}}}
