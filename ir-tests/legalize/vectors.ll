; run: -O0
; run: -O2 -passes=verify -mcpu=x86-64
; run: -O2 -passes=verify -mcpu=x86-64-v2
; run: -O2 -passes=verify -mcpu=x86-64-v3
; run: -O2 -passes=verify -mcpu=x86-64-v4
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: ok

; Widens, splits, compares at one width and selects at another, and narrows again.
define void @scale_bytes(ptr %out, ptr %in) {
  %bytes = load <19 x i8>, ptr %in, align 1
  %wide = zext <19 x i8> %bytes to <19 x i32>
  %product = mul <19 x i32> %wide, splat (i32 1000)
  %quotient = udiv <19 x i32> %product, splat (i32 777)
  %small = icmp ult <19 x i32> %quotient, splat (i32 256)
  %narrow = trunc <19 x i32> %quotient to <19 x i8>
  %result = select <19 x i1> %small, <19 x i8> %narrow, <19 x i8> splat (i8 -1)
  store <19 x i8> %result, ptr %out, align 1
  ret void
}

define void @split_channels(ptr %out, ptr %in) {
  %pixels = load <24 x i16>, ptr %in, align 2
  %planes = shufflevector <24 x i16> %pixels, <24 x i16> poison, <16 x i32> <i32 0, i32 3, i32 6, i32 9, i32 12, i32 15, i32 18, i32 21, i32 23, i32 20, i32 17, i32 14, i32 11, i32 8, i32 5, i32 2>
  store <16 x i16> %planes, ptr %out, align 2
  ret void
}

define i32 @negative_lanes(ptr %in) {
  %values = load <12 x double>, ptr %in, align 8
  %negative = fcmp olt <12 x double> %values, zeroinitializer
  %bits = bitcast <12 x i1> %negative to i12
  %result = zext i12 %bits to i32
  ret i32 %result
}

; The lanes that are off, and the register's spare ones, must not be touched.
define i32 @sum_chosen(ptr %table, ptr %in, i6 %chosen) {
  %mask = bitcast i6 %chosen to <6 x i1>
  %indices = call <6 x i32> @llvm.masked.load.v6i32.p0(ptr %in, i32 4, <6 x i1> %mask, <6 x i32> splat (i32 1000000000))
  %addresses = getelementptr i32, ptr %table, <6 x i32> %indices
  %values = call <6 x i32> @llvm.masked.gather.v6i32.v6p0(<6 x ptr> %addresses, i32 4, <6 x i1> %mask, <6 x i32> zeroinitializer)
  call void @llvm.masked.store.v6i32.p0(<6 x i32> %values, ptr %in, i32 4, <6 x i1> %mask)
  %sum = call i32 @llvm.vector.reduce.add.v6i32(<6 x i32> %values)
  ret i32 %sum
}

declare <6 x i32> @llvm.masked.load.v6i32.p0(ptr, i32, <6 x i1>, <6 x i32>)
declare <6 x i32> @llvm.masked.gather.v6i32.v6p0(<6 x ptr>, i32, <6 x i1>, <6 x i32>)
declare void @llvm.masked.store.v6i32.p0(<6 x i32>, ptr, i32, <6 x i1>)
declare i32 @llvm.vector.reduce.add.v6i32(<6 x i32>)
