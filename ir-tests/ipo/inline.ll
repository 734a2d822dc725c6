; opt: -passes=cgscc(inline<threshold=20>) -pass-remarks-missed=inline

; CHECK-LABEL: define i32 @folds_while_copying(
; CHECK-NOT: @work
; CHECK: ret i32 %x
define i32 @folds_while_copying(i32 %x) {
  %result = call i32 @large_unless_quick(i1 true, i32 %x)
  ret i32 %result
}

; CHECK-LABEL: define i32 @too_large(
; CHECK-NEXT: call i32 @large_unless_quick
define i32 @too_large(i1 %quick, i32 %x) {
  %result = call i32 @large_unless_quick(i1 %quick, i32 %x)
  ret i32 %result
}

; Each copy gets scopes of its own.
; CHECK-LABEL: define void @twice(
; CHECK: store i32 0, ptr %p, align 4, !alias.scope !0
; CHECK: store i32 0, ptr %q, align 4, !alias.scope !3
define void @twice(ptr %p, ptr %q) {
  call void @restricted(ptr %p)
  call void @restricted(ptr %q)
  ret void
}

; CHECK-LABEL: define void @unwinds(
; CHECK: invoke void @work()
; CHECK-NEXT: unwind label %pad
define void @unwinds() personality ptr @personality {
  invoke void @calls_work() to label %exit unwind label %pad
pad:
  %exception = landingpad {ptr, i32} cleanup
  resume {ptr, i32} %exception
exit:
  ret void
}

; CHECK-LABEL: define void @replaceable_stays(
; CHECK-NEXT: call void @replaceable()
define void @replaceable_stays() {
  call void @replaceable()
  ret void
}

define i32 @large_unless_quick(i1 %quick, i32 %x) {
  br i1 %quick, label %exit, label %slow
slow:
  call void @work()
  call void @work()
  call void @work()
  ret i32 0
exit:
  ret i32 %x
}

define void @restricted(ptr noalias %p) {
  store i32 0, ptr %p
  ret void
}

define void @calls_work() {
  call void @work()
  ret void
}

define weak void @replaceable() {
  ret void
}

declare void @work()
declare i32 @personality(...)
; CHECK: did not inline @large_unless_quick: it is too large
