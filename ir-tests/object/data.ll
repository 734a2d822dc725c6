; run: -O0
; run: -O2 -function-sections -data-sections
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: early
; OUTPUT: late
; OUTPUT: 30 20 5 7
@numbers = internal constant [3 x i32] [i32 10, i32 20, i32 30]
@last = alias i32, getelementptr (i32, ptr @numbers, i64 2)
@relative = constant i32 trunc (i64 sub (i64 ptrtoint (ptr getelementptr (i32, ptr @numbers, i64 1) to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
@bits = global <4 x i1> <i1 true, i1 false, i1 true, i1 false>
$shared = comdat any
@shared = linkonce_odr thread_local global i32 7, comdat
@format = private constant [13 x i8] c"%d %d %d %d\0A\00"
@first = private constant [6 x i8] c"early\00"
@second = private constant [5 x i8] c"late\00"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @late, ptr null }, { i32, ptr, ptr } { i32 200, ptr @early, ptr null }]

declare i32 @puts(ptr)
declare i32 @printf(ptr, ...)

define internal void @late() {
  call i32 @puts(ptr @second)
  ret void
}

define internal void @early() {
  call i32 @puts(ptr @first)
  ret void
}

define i32 @main() {
  %a = load volatile i32, ptr @last
  %distance = load volatile i32, ptr @relative
  %middle = getelementptr i8, ptr @relative, i32 %distance
  %b = load volatile i32, ptr %middle
  %byte = load volatile i8, ptr @bits
  %c = zext i8 %byte to i32
  %own = call ptr @llvm.threadlocal.address.p0(ptr @shared)
  %d = load volatile i32, ptr %own
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret i32 0
}
