; opt: -passes=loop(JuliaLICM,LowerSIMDLoop),CombineMulAdd
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)
declare void @collect()

; A collection may scan the hoisted object before the loop writes it.
; CHECK-LABEL: @hoists_an_allocation(
; CHECK: @julia.gc_alloc_obj
; CHECK-NEXT: @llvm.memset
; CHECK: loop:
define ptr addrspace(10) @hoists_an_allocation(ptr addrspace(10) %type, i1 %again) {
top:
  br label %loop
loop:
  call void @collect()
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  store i64 1, ptr addrspace(11) %field
  br i1 %again, label %loop, label %done
done:
  ret ptr addrspace(10) %box
}

; CHECK-LABEL: @barrier_stays_beside_a_collection(
; CHECK: loop:
; CHECK: @julia.write_barrier
define void @barrier_stays_beside_a_collection(ptr addrspace(10) %parent, ptr addrspace(10) %child, i1 %again) {
top:
  br label %loop
loop:
  call void @collect()
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %parent, ptr addrspace(10) %child)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @simd_grants_only_the_reduction(
; CHECK-NOT: parallel_loop_access
; CHECK: %shifted = fadd double
; CHECK: %square = fmul contract double
; CHECK: %more = fadd reassoc contract double
define double @simd_grants_only_the_reduction(ptr %from, i1 %again) {
top:
  br label %loop
loop:
  %sum = phi double [ 0.0, %top ], [ %more, %loop ]
  %item = load double, ptr %from
  %shifted = fadd double %item, 1.0
  %square = fmul double %shifted, %shifted
  %more = fadd double %sum, %square
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret double %more
}

; CHECK-LABEL: @ivdep(
; CHECK: store i8 0, ptr %to, align 1, !llvm.mem.parallel_loop_access
define void @ivdep(ptr %to, i1 %again) {
top:
  br label %loop
loop:
  store i8 0, ptr %to
  br i1 %again, label %loop, label %done, !llvm.loop !1
done:
  ret void
}

; CHECK-LABEL: @multiply_joins_its_add(
; CHECK: %product = fmul contract double
define double @multiply_joins_its_add(double %a, double %b) {
  %product = fmul double %a, %b
  %sum = fadd contract double %product, %b
  ret double %sum
}

!0 = distinct !{!0, !"julia.simdloop"}
!1 = distinct !{!1, !"julia.simdloop", !"julia.ivdep"}
