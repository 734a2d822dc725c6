; Each model. The lookup by descriptor changes the flags, so it may not come between a compare and its reader.
; run: -mtriple=aarch64-linux-gnu -O0
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: 1 2 3
@general = thread_local global i32 1
@initial = thread_local(initialexec) global i32 2
@local = internal thread_local(localexec) global i32 3
@format = private constant [10 x i8] c"%d %d %d\0A\00"

define i32 @pick(i32 %which) noinline {
  %is_first = icmp eq i32 %which, 0
  %is_second = icmp eq i32 %which, 1
  %later = select i1 %is_second, ptr @initial, ptr @local
  %address = select i1 %is_first, ptr @general, ptr %later
  %value = load volatile i32, ptr %address
  ret i32 %value
}

declare i32 @printf(ptr, ...)

define i32 @main() {
  %a = call i32 @pick(i32 0)
  %b = call i32 @pick(i32 1)
  %c = call i32 @pick(i32 2)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c)
  ret i32 0
}
