; compile: -mtriple=x86_64-linux-gnu -passes=verify -stop-after=machine-cleanup -o -

; CHECK-LABEL: @widened_twice
; CHECK: movzx
; CHECK-NOT: movzx
define void @widened_twice(i8 %x, ptr %p, ptr %q) {
  %a = zext i8 %x to i32
  store i32 %a, ptr %p
  %b = zext i8 %x to i32
  store i32 %b, ptr %q
  ret void
}

; Making it again is cheaper than keeping it across a call.
; CHECK-LABEL: @across_a_call
; CHECK: movzx
; CHECK: call
; CHECK: movzx
define void @across_a_call(i8 %x, ptr %p) {
  %a = zext i8 %x to i32
  store i32 %a, ptr %p
  call void @other()
  %b = zext i8 %x to i32
  store i32 %b, ptr %p
  ret void
}

declare void @other()
