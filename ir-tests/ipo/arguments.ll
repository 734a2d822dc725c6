; opt: -passes=callsite-splitting,ipsccp,deadargelim

; CHECK-LABEL: define internal i32 @scale(i32 %x)
; CHECK-NEXT: mul i32 %x, 3
define internal i32 @scale(i32 %x, i32 %factor, i32 %unused) {
  %product = mul i32 %x, %factor
  ret i32 %product
}

; CHECK-LABEL: define internal void @three()
define internal i32 @three() {
  ret i32 3
}

; CHECK-LABEL: @caller(
; CHECK: call i32 @scale(i32 0)
; CHECK: call i32 @scale(i32 %x)
define i32 @caller(i1 %which, i32 %x) {
  %factor = call i32 @three()
  br i1 %which, label %left, label %right
left:
  br label %join
right:
  br label %join
join:
  %argument = phi i32 [ 0, %left ], [ %x, %right ]
  %result = call i32 @scale(i32 %argument, i32 %factor, i32 %x)
  ret i32 %result
}
