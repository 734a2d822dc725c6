; opt: -passes=called-value-propagation,globalopt,require<globals-aa>,gvn

; CHECK-NOT: @unread
@unwritten = internal global i32 5
@unread = internal global i32 0
@counter = internal global i32 0
@handler = internal global ptr @quiet

; CHECK-LABEL: @constant(
; CHECK-NEXT: ret i32 5
define i32 @constant() {
  store i32 1, ptr @unread
  %value = load i32, ptr @unwritten
  ret i32 %value
}

; CHECK-LABEL: @untouched_by_call(
; CHECK: call void {{.*}}, !callees
; CHECK: %after = load i32, ptr @counter
; CHECK-NEXT: add i32 %after, 1
define i32 @untouched_by_call(ptr %p) {
  store i32 1, ptr @counter
  store i32 2, ptr %p
  call void @quiet()
  %before = load i32, ptr @counter
  %callee = load ptr, ptr @handler
  call void %callee()
  %after = load i32, ptr @counter
  %sum = add i32 %after, %before
  ret i32 %sum
}

define void @quiet() {
  store ptr @counts, ptr @handler
  ret void
}

define void @counts() {
  store i32 7, ptr @counter
  ret void
}
