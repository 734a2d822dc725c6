; run: -O2 -passes=JuliaMultiVersioning,CPUFeatures,instcombine,globaldce -mcpu=x86-64-v3
; run: -O0 -passes=JuliaMultiVersioning,CPUFeatures -mcpu=x86-64-v3
; The C side is a loader. Target 1 clones everything; 2 and 3 clone only @asks, for the groups of 0 and 1.
; OUTPUT: before loading: started 1, alias 0
; OUTPUT: target 0: listed 0, caller 10, table 0, alias 0, phi 0
; OUTPUT: target 1: listed 1, caller 11, table 1, alias 1, phi 1
; OUTPUT: target 2: listed 1, caller 11, table 1, alias 1, phi 1
; OUTPUT: target 3: listed 0, caller 10, table 0, alias 0, phi 0

@jl_fvars = global [3 x ptr] [ptr @asks, ptr @caller, ptr @through_phi]
@table = constant { i64, ptr } { i64 5, ptr @asks }
@alias = alias i32 (i32), ptr @asks

declare i1 @julia.cpu.have_fma.f64()

define internal i32 @asks(i32 %base) "julia.mv.clones"="E" "julia.mv.reloc" {
  %has = call i1 @julia.cpu.have_fma.f64()
  %one = zext i1 %has to i32
  %sum = add i32 %base, %one
  ret i32 %sum
}

define internal i32 @caller(i32 %base) "julia.mv.clones"="2" {
  %result = call i32 @asks(i32 %base)
  ret i32 %result
}

define internal i32 @through_phi(i32 %base) "julia.mv.clones"="2" {
entry:
  switch i32 %base, label %other [ i32 0, label %call
                                   i32 1, label %call ]
other:
  br label %call
call:
  %callee = phi ptr [ @asks, %entry ], [ @asks, %entry ], [ @caller, %other ]
  %result = call i32 %callee(i32 0)
  ret i32 %result
}

!llvm.module.flags = !{!0, !1, !2, !3}
!0 = !{i32 1, !"julia.mv.enable", i32 1}
!1 = !{i32 1, !"julia.mv.annotated", i32 1}
!2 = !{i32 1, !"julia.mv.suffix", !"_0"}
!3 = !{i32 1, !"julia.mv.specs", !{!4, !5, !6, !7}}
!4 = !{!"x86-64", !"", i32 0, i32 0}
!5 = !{!"haswell", !"", i32 0, i32 2}
!6 = !{!"x86-64", !"+fma", i32 0, i32 256}
!7 = !{!"haswell", !"-fma", i32 1, i32 256}
