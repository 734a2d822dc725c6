; Starting in the back end leaves out the optimizer, and the optional stages before the start.
; compile: -mtriple=x86_64-linux-gnu -start-after=machinelicm -stop-after=regalloc,1 -opt-bisect-limit=-1 -o -
; CHECK: machine function @kept
; CHECK: slot0: size 8
; CHECK-NOT: %
; CHECK-NOT: machinelicm
; CHECK: running pass (1) machine-cse
; CHECK-NOT: machine-cp
define i64 @kept(i64 %x) {
  %slot = alloca i64
  store i64 %x, ptr %slot
  %y = load i64, ptr %slot
  ret i64 %y
}
