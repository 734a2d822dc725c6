; AVX-512 blends only by mask registers.
; run: -O2 -passes=verify -mcpu=x86-64-v4
; OUTPUT: -0 -3 1 2
@format = private constant [13 x i8] c"%g %g %g %g\0A\00"
declare i32 @printf(ptr, ...)

define <8 x double> @least(<8 x double> %a, <8 x double> %b) noinline {
  %least = call <8 x double> @llvm.minimum.v8f64(<8 x double> %a, <8 x double> %b)
  ret <8 x double> %least
}

define i32 @main() {
  %all = call <8 x double> @least(
    <8 x double> <double 0.0, double 5.0, double 1.0, double 0.0, double 0.0, double 0.0, double 0.0, double 9.0>,
    <8 x double> <double -0.0, double -3.0, double 4.0, double 0.0, double 0.0, double 0.0, double 0.0, double 2.0>)
  %first = extractelement <8 x double> %all, i32 0
  %second = extractelement <8 x double> %all, i32 1
  %third = extractelement <8 x double> %all, i32 2
  %last = extractelement <8 x double> %all, i32 7
  call i32 (ptr, ...) @printf(ptr @format, double %first, double %second, double %third, double %last)
  ret i32 0
}
