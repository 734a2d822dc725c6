; opt: -disable-output -passes=dce,instsimplify,adce -print-changed -filter-print-funcs=shown -opt-bisect-limit=2 -time-passes
; CHECK: BISECT: running pass (1) dce on shown
; CHECK-NOT: IR Dump
; CHECK: BISECT: running pass (2) instsimplify on shown
; CHECK-NEXT: IR Dump After instsimplify on shown
; CHECK-NEXT: define i8 @shown
; CHECK-NEXT: ret i8 %a
; CHECK: BISECT: NOT running pass (3) adce on shown
; CHECK-NOT: untouched
; CHECK: total, for 4 instructions
define i8 @shown(i8 %a) {
  %same = add i8 %a, 0
  ret i8 %same
}

define i8 @untouched(i8 %a) noinline optnone {
  %same = add i8 %a, 0
  ret i8 %same
}
