; opt: -passes=elim-avail-extern,internalize<preserve-gv=kept|twin>,mergefunc,constmerge,globaldce,strip-dead-prototypes

; CHECK: @text = private
; CHECK-NOT: @same_text =
@text = private unnamed_addr constant [2 x i8] c"a\00"
@same_text = private unnamed_addr constant [2 x i8] c"a\00"

; CHECK-LABEL: define i32 @main(
; CHECK: call void @elsewhere(ptr @text, ptr @text)
define i32 @main() {
  call void @elsewhere(ptr @text, ptr @same_text)
  ret i32 0
}

; CHECK: declare void @elsewhere(
define available_externally void @elsewhere(ptr %a, ptr %b) {
  ret void
}

define i32 @kept(i32 %x) {
  %square = mul i32 %x, %x
  %more = add i32 %square, 1
  ret i32 %more
}

; CHECK-LABEL: define i32 @twin(
; CHECK-NEXT: tail call i32 @kept(
; CHECK-NOT: @unused
define i32 @twin(i32 %y) {
  %square = mul i32 %y, %y
  %more = add i32 %square, 1
  ret i32 %more
}

define void @unused() {
  call void @unused_declaration()
  ret void
}

declare void @unused_declaration()
