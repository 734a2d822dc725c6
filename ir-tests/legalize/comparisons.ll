; run: -O2 -passes=verify
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: ok
; compile: -O2 -passes=verify -print-after=isel
; CHECK-LABEL: same_eleven
; CHECK-NOT: call
; CHECK-LABEL: multiple_of_six

define zeroext i1 @same_eleven(ptr %a, ptr %b) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 11)
  %same = icmp eq i32 %order, 0
  ret i1 %same
}

define i32 @order_of_four(ptr %a, ptr %b) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 4)
  ret i32 %order
}

define zeroext i1 @multiple_of_six(i32 %x) {
  %remainder = urem i32 %x, 6
  %divides = icmp eq i32 %remainder, 0
  ret i1 %divides
}

define zeroext i1 @no_multiple_of_twelve(i64 %x) {
  %remainder = srem i64 %x, -12
  %leaves = icmp ne i64 %remainder, 0
  ret i1 %leaves
}

define zeroext i1 @signed_multiple_of_seven(i32 %x) {
  %remainder = srem i32 %x, 7
  %divides = icmp eq i32 %remainder, 0
  ret i1 %divides
}

declare i32 @memcmp(ptr, ptr, i64)
