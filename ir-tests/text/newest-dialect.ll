; opt:
; CHECK: declare void @llvm.lifetime.start.p0(ptr captures(none))
declare void @llvm.lifetime.start.p0(ptr captures(none))

define <2 x i1> @f(<2 x i8> %a) {
  %slot = alloca i8
; CHECK: call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.lifetime.start.p0(ptr %slot)
; CHECK: icmp samesign ult <2 x i8> %a, splat (i8 3)
  %less = icmp samesign ult <2 x i8> %a, splat (i8 3)
  ret <2 x i1> %less
}
