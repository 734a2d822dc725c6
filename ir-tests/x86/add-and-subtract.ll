; compile: -O2 -passes=verify -mcpu=x86-64-v3 -print-after=machine-cleanup
; run: -O2 -passes=verify -mcpu=x86-64-v2
; run: -O2 -passes=verify -mcpu=x86-64
; OUTPUT: 9 22 11 18
@format = private constant [13 x i8] c"%g %g %g %g\0A\00"
declare i32 @printf(ptr, ...)

; CHECK-LABEL: even_lanes_subtract
; CHECK: addsubpd
define <2 x double> @even_lanes_subtract(<2 x double> %a, <2 x double> %b) noinline {
  %sum = fadd <2 x double> %b, %a
  %difference = fsub <2 x double> %a, %b
  %both = shufflevector <2 x double> %sum, <2 x double> %difference, <2 x i32> <i32 2, i32 1>
  ret <2 x double> %both
}

; CHECK-LABEL: odd_lanes_subtract
; CHECK-NOT: addsubpd
define <2 x double> @odd_lanes_subtract(<2 x double> %a, <2 x double> %b) noinline {
  %sum = fadd <2 x double> %a, %b
  %difference = fsub <2 x double> %a, %b
  %both = shufflevector <2 x double> %sum, <2 x double> %difference, <2 x i32> <i32 0, i32 3>
  ret <2 x double> %both
}

define i32 @main() {
  %even = call <2 x double> @even_lanes_subtract(<2 x double> <double 10.0, double 20.0>, <2 x double> <double 1.0, double 2.0>)
  %odd = call <2 x double> @odd_lanes_subtract(<2 x double> <double 10.0, double 20.0>, <2 x double> <double 1.0, double 2.0>)
  %a = extractelement <2 x double> %even, i32 0
  %b = extractelement <2 x double> %even, i32 1
  %c = extractelement <2 x double> %odd, i32 0
  %d = extractelement <2 x double> %odd, i32 1
  call i32 (ptr, ...) @printf(ptr @format, double %a, double %b, double %c, double %d)
  ret i32 0
}
