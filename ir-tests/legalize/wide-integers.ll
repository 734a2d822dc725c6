; run: -O0
; run: -O2 -passes=verify
; run: -O2 -passes=verify -mcpu=x86-64-v3
; run: -mtriple=aarch64-linux-gnu -O2
; run: -mtriple=aarch64-linux-gnu -O0
; OUTPUT: ok
target datalayout = "e-i64:64-i128:128-f80:128-n8:16:32:64-S128"

define i128 @mix(i128 %a, i128 %b) {
  %product = mul i128 %a, %b
  %sum = add i128 %product, %a
  %amount = and i128 %b, 127
  %up = shl i128 %sum, %amount
  %down = ashr i128 %a, %amount
  %less = icmp slt i128 %up, %down
  %difference = sub i128 %up, %down
  %result = select i1 %less, i128 %difference, i128 %sum
  ret i128 %result
}

define i128 @high_product(i128 %a, i128 %b) {
  %left = zext i128 %a to i256
  %right = zext i128 %b to i256
  %product = mul i256 %left, %right
  %high = lshr i256 %product, 128
  %result = trunc i256 %high to i128
  ret i128 %result
}

define i128 @high_product_at_2000_bits(i128 %a, i128 %b) {
  %left = zext i128 %a to i2000
  %right = zext i128 %b to i2000
  %raised = shl i2000 %right, 1500
  %product = mul i2000 %left, %raised
  %high = lshr i2000 %product, 1628
  %result = trunc i2000 %high to i128
  ret i128 %result
}

define i128 @quotient_at_200_bits(i128 %a, i128 %b) {
  %left = sext i128 %a to i200
  %right = sext i128 %b to i200
  %quotient = sdiv i200 %left, %right
  %result = trunc i200 %quotient to i128
  ret i128 %result
}

define zeroext i1 @overflows(i128 %a, i128 %b) {
  %pair = call { i128, i1 } @llvm.sadd.with.overflow.i128(i128 %a, i128 %b)
  %bit = extractvalue { i128, i1 } %pair, 1
  ret i1 %bit
}

define double @scaled_to_double(i128 %a) {
  %wide = sext i128 %a to i256
  %raised = shl i256 %wide, 100
  %result = sitofp i256 %raised to double
  ret double %result
}

define i128 @through_double(double %x) {
  %wide = fptosi double %x to i256
  %lowered = ashr i256 %wide, 100
  %result = trunc i256 %lowered to i128
  ret i128 %result
}

; The access must touch three bytes, and no fourth.
define void @halve_three_bytes(ptr %p) {
  %old = load i24, ptr %p, align 1
  %new = ashr i24 %old, 1
  store i24 %new, ptr %p, align 1
  ret void
}

declare { i128, i1 } @llvm.sadd.with.overflow.i128(i128, i128)
