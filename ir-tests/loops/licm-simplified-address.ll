; The store's address simplifies after the first load has had the loop's writes summed up.
; opt: -passes=licm
; CHECK: loop:
; CHECK: store i8 %first, ptr %base
; CHECK: %second = load i8, ptr %other
define i8 @f(ptr %base, ptr %source, i64 %n, i1 %again) {
entry:
  %other = getelementptr i8, ptr %base, i64 %n
  br label %loop
loop:
  %first = load i8, ptr %source
  %zero = and i64 %n, 0
  %target = getelementptr i8, ptr %base, i64 %zero
  store i8 %first, ptr %target
  %second = load i8, ptr %other
  br i1 %again, label %loop, label %done
done:
  ret i8 %second
}
