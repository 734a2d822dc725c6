; run: -O0
; run: -O2 -passes=verify
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: 1 9 2 9
; OUTPUT: 11 15
@format4 = private constant [17 x i8] c"%ld %ld %ld %ld\0A\00"
@format2 = private constant [9 x i8] c"%ld %ld\0A\00"

; Inserting into a phi must not change what the phi is given.
define { i64, i64 } @insert_into_phi(i1 %which) noinline {
entry:
  br i1 %which, label %other, label %join
other:
  br label %join
join:
  %pair = phi { i64, i64 } [ { i64 1, i64 poison }, %entry ], [ { i64 2, i64 poison }, %other ]
  %result = insertvalue { i64, i64 } %pair, i64 9, 1
  ret { i64, i64 } %result
}

; Five words go through memory, also when the call is required to be a jump.
define [5 x i64] @count_from(i64 %first) noinline {
  %last = add i64 %first, 4
  %start = insertvalue [5 x i64] zeroinitializer, i64 %first, 0
  %result = insertvalue [5 x i64] %start, i64 %last, 4
  ret [5 x i64] %result
}

define [5 x i64] @count_from_next(i64 %before) noinline {
  %first = add i64 %before, 1
  %result = musttail call [5 x i64] @count_from(i64 %first)
  ret [5 x i64] %result
}

define i32 @main() {
  %a = call { i64, i64 } @insert_into_phi(i1 false)
  %b = call { i64, i64 } @insert_into_phi(i1 true)
  %a0 = extractvalue { i64, i64 } %a, 0
  %a1 = extractvalue { i64, i64 } %a, 1
  %b0 = extractvalue { i64, i64 } %b, 0
  %b1 = extractvalue { i64, i64 } %b, 1
  call i32 (ptr, ...) @printf(ptr @format4, i64 %a0, i64 %a1, i64 %b0, i64 %b1)
  %five = call [5 x i64] @count_from_next(i64 10)
  %first = extractvalue [5 x i64] %five, 0
  %last = extractvalue [5 x i64] %five, 4
  call i32 (ptr, ...) @printf(ptr @format2, i64 %first, i64 %last)
  ret i32 0
}

declare i32 @printf(ptr, ...)
