; refuse: opt -passes=JuliaMultiVersioning
; CHECK: multiversioning needs the array `jl_fvars`

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"julia.mv.enable", i32 1}
!1 = !{i32 1, !"julia.mv.specs", !{!{!"x86-64", !"", i32 0, i32 0}}}
