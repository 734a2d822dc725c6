; Results and odd vectors go where LLVM puts them.
; compile: -O2 -passes=verify -print-after=regalloc

; An odd vector that would not fill a register comes lane by lane.
; CHECK-LABEL: last_of_five
; CHECK: r8
define i8 @last_of_five(<5 x i8> %v) {
  %last = extractelement <5 x i8> %v, i32 4
  ret i8 %last
}

; CHECK-LABEL: three_in_c
; CHECK: x87
define [3 x double] @three_in_c() {
  ret [3 x double] zeroinitializer
}

; CHECK-LABEL: three_in_fastcc
; CHECK-NOT: x87
; CHECK: xmm2
define fastcc [3 x double] @three_in_fastcc() {
  ret [3 x double] zeroinitializer
}

; An odd mask comes lane by lane, though it would fill a register.
; CHECK-LABEL: after_odd_mask
; CHECK: rcx
define i64 @after_odd_mask(<3 x i1> %mask, i64 %after) {
  ret i64 %after
}

; So does a mask that is too long for one register.
; CHECK-LABEL: after_long_mask
; CHECK: [arguments + 208]
define i64 @after_long_mask(<32 x i1> %mask, i64 %after) {
  ret i64 %after
}

; As with a wide integer, the first two pointers stay together: both go to the stack, and the last register is unused.
; CHECK-LABEL: first_pointer
; CHECK-NOT: r9
; CHECK: ret
define ptr @first_pointer([5 x i64] %registers, <5 x ptr> %pointers) {
  %first = extractelement <5 x ptr> %pointers, i32 0
  ret ptr %first
}
