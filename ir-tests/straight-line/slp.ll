; opt: -passes=slp-vectorizer,vector-combine -mtriple=x86_64-unknown-linux-gnu -mcpu=x86-64-v3

; CHECK-LABEL: @scale(
; CHECK: load <2 x double>, ptr %p
; CHECK: fmul <2 x double>
; CHECK: store <2 x double>
define void @scale(ptr %p) {
  %a = load double, ptr %p
  %a.scaled = fmul double %a, 2.0
  store double %a.scaled, ptr %p
  %p.1 = getelementptr double, ptr %p, i64 1
  %b = load double, ptr %p.1
  %b.scaled = fmul double 3.0, %b
  store double %b.scaled, ptr %p.1
  ret void
}

; The first store may change what the second load reads.
; CHECK-LABEL: @may_overlap(
; CHECK-NOT: <2 x double>
define void @may_overlap(ptr %p, ptr %q) {
  %a = load double, ptr %q
  store double %a, ptr %p
  %q.1 = getelementptr double, ptr %q, i64 1
  %b = load double, ptr %q.1
  %p.1 = getelementptr double, ptr %p, i64 1
  store double %b, ptr %p.1
  ret void
}

; CHECK-LABEL: @total(
; CHECK: call i32 @llvm.vector.reduce.add.v4i32
define i32 @total(ptr %p) {
  %a = load i32, ptr %p
  %p.1 = getelementptr i32, ptr %p, i64 1
  %b = load i32, ptr %p.1
  %p.2 = getelementptr i32, ptr %p, i64 2
  %c = load i32, ptr %p.2
  %p.3 = getelementptr i32, ptr %p, i64 3
  %d = load i32, ptr %p.3
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  %all = add i32 %abc, %d
  ret i32 %all
}

; CHECK-LABEL: @one_lane(
; CHECK-NEXT: getelementptr inbounds i8, ptr %p, i64 8
; CHECK-NEXT: store float %x
define void @one_lane(ptr %p, float %x) {
  %old = load <4 x float>, ptr %p
  %new = insertelement <4 x float> %old, float %x, i64 2
  store <4 x float> %new, ptr %p
  ret void
}

; CHECK-LABEL: @add_and_subtract(
; CHECK: fsub <2 x double>
; CHECK: fadd <2 x double>
; CHECK: shufflevector {{.*}} <i32 0, i32 3>
define void @add_and_subtract(ptr noalias %p, ptr %q) {
  %p.1 = getelementptr double, ptr %p, i64 1
  %q.1 = getelementptr double, ptr %q, i64 1
  %a = load double, ptr %p
  %b = load double, ptr %p.1
  %c = load double, ptr %q
  %d = load double, ptr %q.1
  %real = fsub double %a, %c
  %imaginary = fadd double %b, %d
  store double %real, ptr %p
  store double %imaginary, ptr %p.1
  ret void
}
