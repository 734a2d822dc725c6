; opt: -passes=float2int,div-rem-pairs,libcalls-shrinkwrap

; CHECK-LABEL: @exact(
; CHECK-NOT: fadd
; CHECK: add i64
define i32 @exact(i16 %x) {
  %float = sitofp i16 %x to float
  %sum = fadd float %float, 3.0
  %result = fptosi float %sum to i32
  ret i32 %result
}

; CHECK-LABEL: @rounds(
; CHECK: fadd float
define i32 @rounds(i32 %x) {
  %float = sitofp i32 %x to float
  %sum = fadd float %float, 3.0
  %result = fptosi float %sum to i32
  ret i32 %result
}

; CHECK-LABEL: @pair(
; CHECK-NEXT: %quotient = sdiv i32 %x, %y
; CHECK-NEXT: mul i32 %quotient, %y
define i32 @pair(i32 noundef %x, i32 noundef %y) {
  %rest = srem i32 %x, %y
  %quotient = sdiv i32 %x, %y
  %sum = add i32 %rest, %quotient
  ret i32 %sum
}

; CHECK-LABEL: @root(
; CHECK: fcmp olt double %x, 0.0
; CHECK: call double @llvm.sqrt.f64(double %x)
; CHECK: call double @sqrt(double %x)
define double @root(double %x) {
  %root = call double @sqrt(double %x)
  ret double %root
}

declare double @sqrt(double)
