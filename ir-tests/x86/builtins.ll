; run: -O0 -mcpu=x86-64-v3
; run: -O2 -mcpu=x86-64-v3
; OUTPUT: e3069283 5 8000 1024 0.75 4 127 ffff00ff
; OUTPUT: 1 15 4
@short = private constant [12 x i8] c"%d %ld %ld\0A\00"
@format = private constant [25 x i8] c"%x %d %x %d %g %d %d %x\0A\00"
@digits = private constant [9 x i8] c"123456789", align 8

define i32 @main() {
  call void @llvm.x86.sse2.mfence()
  %eight = load i64, ptr @digits
  %ninth = load i8, ptr getelementptr (i8, ptr @digits, i64 8)
  %partial = call i64 @llvm.x86.sse42.crc32.64.64(i64 4294967295, i64 %eight)
  %narrow = trunc i64 %partial to i32
  %inverted = call i32 @llvm.x86.sse42.crc32.32.8(i32 %narrow, i8 %ninth)
  %checksum = xor i32 %inverted, -1
  %gathered = call i32 @llvm.x86.bmi.pext.32(i32 257, i32 273)
  %reversed = call <16 x i8> @llvm.vector.reverse.v16i8(<16 x i8> <i8 -1, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0>)
  %signs = call i32 @llvm.x86.sse2.pmovmskb.128(<16 x i8> %reversed)
  %raised = call <8 x i32> @llvm.x86.avx2.pslli.d(<8 x i32> splat (i32 1), i32 10)
  %last = extractelement <8 x i32> %raised, i32 7
  %pair = call { double, i32 } @llvm.frexp.f64.i32(double 12.0)
  %fraction = extractvalue { double, i32 } %pair, 0
  %exponent = extractvalue { double, i32 } %pair, 1
  %limited = call i8 @llvm.sshl.sat.i8(i8 100, i8 1)
  %limit = sext i8 %limited to i32

  ; A mask is packed in memory, inside an aggregate too.
  %slot = alloca { i16, [1 x <16 x i1>] }
  store volatile { i16, [1 x <16 x i1>] } { i16 255, [1 x <16 x i1>] [<16 x i1> splat (i1 true)] }, ptr %slot
  %packed = load volatile i32, ptr %slot, align 2
  call i32 (ptr, ...) @printf(ptr @format, i32 %checksum, i32 %gathered, i32 %signs, i32 %last, double %fraction, i32 %exponent, i32 %limit, i32 %packed)
  %apart = call i32 @llvm.x86.sse41.ptestz(<2 x i64> <i64 1, i64 2>, <2 x i64> <i64 2, i64 1>)
  %products = call <2 x i64> @llvm.x86.pclmulqdq(<2 x i64> <i64 9, i64 3>, <2 x i64> <i64 5, i64 9>, i8 1)
  %product = extractelement <2 x i64> %products, i32 0
  %blended = call <2 x double> @llvm.x86.sse41.blendvpd(<2 x double> splat (double 1.0), <2 x double> splat (double 3.5), <2 x double> splat (double -1.0))
  %rounded = call i64 @llvm.x86.sse2.cvtsd2si64(<2 x double> %blended)
  call i32 (ptr, ...) @printf(ptr @short, i32 %apart, i64 %product, i64 %rounded)
  ret i32 0
}

declare i32 @llvm.x86.sse41.ptestz(<2 x i64>, <2 x i64>)
declare <2 x i64> @llvm.x86.pclmulqdq(<2 x i64>, <2 x i64>, i8)
declare <2 x double> @llvm.x86.sse41.blendvpd(<2 x double>, <2 x double>, <2 x double>)
declare i64 @llvm.x86.sse2.cvtsd2si64(<2 x double>)
declare i32 @printf(ptr, ...)
declare void @llvm.x86.sse2.mfence()
declare i64 @llvm.x86.sse42.crc32.64.64(i64, i64)
declare i32 @llvm.x86.sse42.crc32.32.8(i32, i8)
declare i32 @llvm.x86.bmi.pext.32(i32, i32)
declare i32 @llvm.x86.sse2.pmovmskb.128(<16 x i8>)
declare <8 x i32> @llvm.x86.avx2.pslli.d(<8 x i32>, i32)
declare <16 x i8> @llvm.vector.reverse.v16i8(<16 x i8>)
declare { double, i32 } @llvm.frexp.f64.i32(double)
declare i8 @llvm.sshl.sat.i8(i8, i8)
