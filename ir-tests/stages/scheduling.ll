; compile: -O2 -mtriple=aarch64-unknown-linux-gnu -mcpu=cortex-a55 -filetype=asm -o -

; Both loads start before the first product waits for one, and the last load stays behind the store.
; CHECK-LABEL: two_products:
; CHECK: ldr
; CHECK-NEXT: ldr
; CHECK: mul
; CHECK: str
; CHECK: ldr
define i64 @two_products(ptr %a, ptr %b, ptr %out, ptr %last) {
  %x = load i64, ptr %a
  %square = mul i64 %x, %x
  %y = load i64, ptr %b
  %other = mul i64 %y, %y
  %both = xor i64 %square, %other
  store i64 %both, ptr %out
  %result = load i64, ptr %last
  ret i64 %result
}
