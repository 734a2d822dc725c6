; Division by a constant becomes a multiplication.
; run: -O2 -passes=verify
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: ok
; compile: -O2 -passes=verify -print-after=isel
; CHECK-LABEL: udiv_i32_7
; CHECK-NOT: idiv
; CHECK: imul

define i32 @udiv_i32_7(i32 %x) {
  %result = udiv i32 %x, 7
  ret i32 %result
}

define i32 @udiv_i32_14(i32 %x) {
  %result = udiv i32 %x, 14
  ret i32 %result
}

define i32 @urem_i32_1000(i32 %x) {
  %result = urem i32 %x, 1000
  ret i32 %result
}

define i32 @sdiv_i32_7(i32 %x) {
  %result = sdiv i32 %x, 7
  ret i32 %result
}

define i32 @sdiv_i32_minus_8(i32 %x) {
  %result = sdiv i32 %x, -8
  ret i32 %result
}

define i32 @srem_i32_10(i32 %x) {
  %result = srem i32 %x, 10
  ret i32 %result
}

define i64 @udiv_i64_7(i64 %x) {
  %result = udiv i64 %x, 7
  ret i64 %result
}

define i64 @urem_i64_1000000007(i64 %x) {
  %result = urem i64 %x, 1000000007
  ret i64 %result
}

define i64 @sdiv_i64_minus_15(i64 %x) {
  %result = sdiv i64 %x, -15
  ret i64 %result
}

define i64 @srem_i64_2(i64 %x) {
  %result = srem i64 %x, 2
  ret i64 %result
}
