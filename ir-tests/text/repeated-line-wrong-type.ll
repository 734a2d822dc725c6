; refuse: opt
; CHECK: repeated-line-wrong-type.ll:5:{{.*}}`%wide` has type i64, not i32
define i32 @f(i32 %narrow, i64 %wide) {
  %a = add i32 %narrow, 1
  %b = add i32 %wide, 1
  ret i32 %b
}
