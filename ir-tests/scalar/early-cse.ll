; opt: -passes=early-cse
; CHECK: %word = load i32, ptr %p
; CHECK-NEXT: call void @writes(ptr %slot)
; CHECK-NEXT: add i32 %word, %word
define i32 @past_a_call(ptr %p) {
  %slot = alloca i32
  %word = load i32, ptr %p
  call void @writes(ptr %slot)
  %again = load i32, ptr %p
  %sum = add i32 %word, %again
  ret i32 %sum
}

declare void @writes(ptr) memory(argmem: write)
