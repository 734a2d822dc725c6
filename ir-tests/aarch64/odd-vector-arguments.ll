; On the stack, an array is aligned as its members are, up to 16 bytes, even if those go lane by lane.
; compile: -mtriple=aarch64-linux-gnu -filetype=asm -o -
; CHECK-LABEL: first_lane:
; CHECK: ldr d0, [sp, #16]
define double @first_lane([8 x double] %registers, double %spilled, [2 x <3 x double>] %array) {
  %vector = extractvalue [2 x <3 x double>] %array, 0
  %lane = extractelement <3 x double> %vector, i64 0
  ret double %lane
}

; A vector of one short lane takes 8 bytes, in an array too.
; CHECK-LABEL: third_byte:
; CHECK: [sp, #16]
define i8 @third_byte([8 x double] %registers, [3 x <1 x i8>] %array) {
  %vector = extractvalue [3 x <1 x i8>] %array, 2
  %lane = extractelement <1 x i8> %vector, i64 0
  ret i8 %lane
}

; CHECK-LABEL: after_floats:
; CHECK: ldr d0, [sp, #24]
define double @after_floats([8 x double] %registers, [3 x <1 x float>] %array, double %after) {
  ret double %after
}

; AAPCS64 packs `bfloat` as it packs `half`.
; CHECK-LABEL: third_bfloat:
; CHECK: ldr h0, [sp, #4]
define bfloat @third_bfloat([8 x double] %registers, [3 x bfloat] %array) {
  %member = extractvalue [3 x bfloat] %array, 2
  ret bfloat %member
}
