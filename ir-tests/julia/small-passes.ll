; opt: -mcpu=haswell -mtriple=x86_64-linux-gnu -passes=DemoteFloat16,CPUFeatures,PropagateJuliaAddrspaces,dce,RemoveNI,RemoveAddrspaces<map=3:1>
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
; CHECK: target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
@shared = addrspace(3) global i8 0
; CHECK: @shared = addrspace(1) global i8 0
declare i1 @julia.cpu.have_fma.f64()

; CHECK-LABEL: @rounds_after_each_operation(
; CHECK: fadd <2 x float>
; CHECK-NEXT: fptrunc <2 x float>
; CHECK: fmul <2 x float>
; CHECK-NEXT: fptrunc <2 x float>
define <2 x half> @rounds_after_each_operation(<2 x half> %a) {
  %sum = fadd <2 x half> %a, %a
  %product = fmul <2 x half> %sum, %a
  ret <2 x half> %product
}

; CHECK-LABEL: @has_fma(
; CHECK-NEXT: ret i1 true
define i1 @has_fma() {
  %answer = call i1 @julia.cpu.have_fma.f64()
  ret i1 %answer
}

; CHECK-LABEL: @own_cpu_wins(
; CHECK-NEXT: ret i1 false
define i1 @own_cpu_wins() "target-cpu"="x86-64" {
  %answer = call i1 @julia.cpu.have_fma.f64()
  ret i1 %answer
}

; CHECK-LABEL: @stack_through_a_select(
; CHECK-NOT: addrspace(11)
; CHECK: ret i8
define i8 @stack_through_a_select(ptr %a, ptr %b, i1 %c) {
  %first = addrspacecast ptr %a to ptr addrspace(11)
  %second = addrspacecast ptr %b to ptr addrspace(11)
  %either = select i1 %c, ptr addrspace(11) %first, ptr addrspace(11) %second
  %field = getelementptr i8, ptr addrspace(11) %either, i64 1
  %byte = load i8, ptr addrspace(11) %field
  ret i8 %byte
}
