; compile: -mtriple=x86_64-linux-gnu -stop-before=legalize -o -
; compile: -mtriple=x86_64-linux-gnu -stop-after=legalize -o -
; compile: -mtriple=x86_64-linux-gnu -passes=instcombine -start-after=loop-reduce -stop-before=isel -o -
; CHECK: define i64 @twice(i64 %x)
; CHECK-NEXT: shl i64 %x, 1
define i64 @twice(i64 %x) {
  %y = mul i64 %x, 2
  ret i64 %y
}
