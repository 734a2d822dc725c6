; opt: -passes=reassociate
; CHECK-LABEL: @cancels(
; CHECK-NEXT: add i32 %y, 7
define i32 @cancels(i32 %x, i32 %y) {
  %a = add i32 %x, 3
  %b = add i32 %a, %y
  %c = sub i32 %b, %x
  %d = add i32 %c, 4
  ret i32 %d
}

; CHECK-LABEL: @floats_keep_their_order(
; CHECK-NEXT: fadd float %x, 1.0
define float @floats_keep_their_order(float %x) {
  %a = fadd float %x, 1.0
  %b = fadd float %a, 2.0
  ret float %b
}
