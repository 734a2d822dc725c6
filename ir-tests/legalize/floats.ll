; run: -O0
; run: -O2 -passes=verify -mcpu=x86-64-v3
; OUTPUT: ok
target datalayout = "e-i64:64-i128:128-f80:128-n8:16:32:64-S128"

; Each `half` operation rounds.
define i16 @add_twice(i16 %a, i16 %b) {
  %x = bitcast i16 %a to half
  %y = bitcast i16 %b to half
  %once = fadd half %x, %y
  %twice = fadd half %once, %y
  %result = bitcast half %twice to i16
  ret i16 %result
}

define i16 @to_bfloat(double %x) {
  %rounded = fptrunc double %x to bfloat
  %result = bitcast bfloat %rounded to i16
  ret i16 %result
}

define double @minimum(double %a, double %b) {
  %result = call double @llvm.minimum.f64(double %a, double %b)
  ret double %result
}

define i32 @saturate(float %x) {
  %result = call i32 @llvm.fptosi.sat.i32.f32(float %x)
  ret i32 %result
}

define float @from_unsigned(i64 %x) {
  %result = uitofp i64 %x to float
  ret float %result
}

define i64 @extended(x86_fp80 %a, x86_fp80 %b) {
  %difference = fsub x86_fp80 %a, %b
  %quotient = fdiv x86_fp80 %difference, %b
  %negated = fneg x86_fp80 %quotient
  %result = fptoui x86_fp80 %negated to i64
  ret i64 %result
}

declare double @llvm.minimum.f64(double, double)
declare i32 @llvm.fptosi.sat.i32.f32(float)
