; compile: -mtriple=aarch64-linux-gnu -passes=verify -filetype=asm -o -

; CHECK-LABEL: indexed:
; CHECK-NEXT: ldrsh x0, [x0, w1, sxtw #1]
define i64 @indexed(ptr %base, i32 %index) {
  %wide = sext i32 %index to i64
  %address = getelementptr i16, ptr %base, i64 %wide
  %value = load i16, ptr %address
  %extended = sext i16 %value to i64
  ret i64 %extended
}

; CHECK-LABEL: shifted:
; CHECK-NEXT: bic w0, w0, w1, lsr #3
define i32 @shifted(i32 %a, i32 %b) {
  %lowered = lshr i32 %b, 3
  %inverted = xor i32 %lowered, -1
  %result = and i32 %a, %inverted
  ret i32 %result
}

; CHECK-LABEL: long_product:
; CHECK-NEXT: umaddl x0, w1, w2, x0
define i64 @long_product(i64 %sum, i32 %a, i32 %b) {
  %wide_a = zext i32 %a to i64
  %wide_b = zext i32 %b to i64
  %product = mul i64 %wide_a, %wide_b
  %result = add i64 %sum, %product
  ret i64 %result
}

; CHECK-LABEL: chained:
; CHECK-NEXT: cmp x0, x1
; CHECK-NEXT: ccmp x2, #7, #0, lt
; CHECK-NEXT: csneg x0, x0, x1, eq
define i64 @chained(i64 %a, i64 %b, i64 %c) {
  %less = icmp slt i64 %a, %b
  %seven = icmp eq i64 %c, 7
  %both = and i1 %less, %seven
  %negated = sub i64 0, %b
  %result = select i1 %both, i64 %a, i64 %negated
  ret i64 %result
}

; CHECK-LABEL: paired:
; CHECK-NEXT: ldp x{{.*}}, [x1]
; CHECK-NEXT: stp x{{.*}}, [x0]
define void @paired(ptr %to, ptr %from) {
  %from_second = getelementptr i64, ptr %from, i64 1
  %to_second = getelementptr i64, ptr %to, i64 1
  %first = load i64, ptr %from
  %second = load i64, ptr %from_second
  store i64 %second, ptr %to
  store i64 %first, ptr %to_second
  ret void
}

; The first store may change what the second load reads.
; CHECK-LABEL: not_paired:
; CHECK-NOT: ldp
; CHECK-NOT: stp
; CHECK: ret
define void @not_paired(ptr %to, ptr %from) {
  %from_second = getelementptr i64, ptr %from, i64 1
  %to_second = getelementptr i64, ptr %to, i64 1
  %first = load i64, ptr %from
  store i64 %first, ptr %to
  %second = load i64, ptr %from_second
  store i64 %second, ptr %to_second
  ret void
}

; CHECK-LABEL: stepped:
; CHECK: ldrb w{{.*}}, [x1], #1
; CHECK-NEXT: strb w{{.*}}, [x0, #1]!
; CHECK-NEXT: cbnz
define void @stepped(ptr %to_start, ptr %from_start) {
entry:
  br label %loop
loop:
  %to = phi ptr [ %to_start, %entry ], [ %to_next, %loop ]
  %from = phi ptr [ %from_start, %entry ], [ %from_next, %loop ]
  %byte = load i8, ptr %from
  %from_next = getelementptr i8, ptr %from, i64 1
  %to_next = getelementptr i8, ptr %to, i64 1
  store i8 %byte, ptr %to_next
  %more = icmp ne i8 %byte, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: widened:
; CHECK-NEXT: smlal v0.4s, v2.4h, v3.4h
; CHECK-NEXT: smlal2 v1.4s, v2.8h, v3.8h
define <8 x i32> @widened(<8 x i32> %sum, <8 x i16> %a, <8 x i16> %b) {
  %wide_a = sext <8 x i16> %a to <8 x i32>
  %wide_b = sext <8 x i16> %b to <8 x i32>
  %product = mul <8 x i32> %wide_a, %wide_b
  %result = add <8 x i32> %sum, %product
  ret <8 x i32> %result
}

; CHECK-LABEL: reduced:
; CHECK-NEXT: umax v0.4s, v0.4s, v1.4s
; CHECK-NEXT: umaxv s0, v0.4s
define i32 @reduced(<8 x i32> %lanes) {
  %result = call i32 @llvm.vector.reduce.umax.v8i32(<8 x i32> %lanes)
  ret i32 %result
}

; CHECK-LABEL: interleaved:
; CHECK-NEXT: zip2 v0.4s, v0.4s, v1.4s
define <4 x float> @interleaved(<4 x float> %a, <4 x float> %b) {
  %result = shufflevector <4 x float> %a, <4 x float> %b, <4 x i32> <i32 2, i32 6, i32 3, i32 7>
  ret <4 x float> %result
}

; CHECK-LABEL: zeros:
; CHECK-NEXT: strh wzr, [x0]
; CHECK-NEXT: ret
define void @zeros(ptr %bytes) {
  %second = getelementptr i8, ptr %bytes, i64 1
  store i8 0, ptr %bytes
  store i8 0, ptr %second
  ret void
}

; CHECK-LABEL: distances:
; CHECK-NEXT: uabd v1.16b, v1.16b, v2.16b
; CHECK-NEXT: uadalp v0.8h, v1.16b
define <8 x i16> @distances(<8 x i16> %sums, <16 x i8> %a, <16 x i8> %b) {
  %larger = call <16 x i8> @llvm.umax.v16i8(<16 x i8> %a, <16 x i8> %b)
  %smaller = call <16 x i8> @llvm.umin.v16i8(<16 x i8> %a, <16 x i8> %b)
  %distance = sub <16 x i8> %larger, %smaller
  %pairs = bitcast <16 x i8> %distance to <8 x i16>
  %low = and <8 x i16> %pairs, splat (i16 255)
  %high = lshr <8 x i16> %pairs, splat (i16 8)
  %both = add <8 x i16> %low, %high
  %result = add <8 x i16> %sums, %both
  ret <8 x i16> %result
}

; CHECK-LABEL: fields:
; CHECK-NEXT: bfxil w0, w1, #0, #4
define i32 @fields(i32 %whole, i32 %field) {
  %kept = and i32 %whole, -16
  %low = and i32 %field, 15
  %result = or i32 %kept, %low
  ret i32 %result
}
