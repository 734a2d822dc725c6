; On the stack, an array is aligned as its members are, up to 16 bytes, even if those go lane by lane.
; compile: -mtriple=aarch64-linux-gnu -filetype=asm -o -
; CHECK-LABEL: first_lane:
; CHECK: ldr d0, [sp, #16]
define double @first_lane([8 x double] %registers, double %spilled, [2 x <3 x double>] %array) {
  %vector = extractvalue [2 x <3 x double>] %array, 0
  %lane = extractelement <3 x double> %vector, i64 0
  ret double %lane
}
