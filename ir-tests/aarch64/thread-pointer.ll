; The executable's first thread-local lies just past the 16 bytes of the thread's control block.
; run: -mtriple=aarch64-linux-gnu -O0
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: 7
@first = internal thread_local(localexec) global i64 0, align 16
@format = private constant [5 x i8] c"%ld\0A\00"

declare i32 @printf(ptr, ...)
declare ptr @llvm.thread.pointer()

define i32 @main() {
  store volatile i64 7, ptr @first
  %thread = call ptr @llvm.thread.pointer()
  %address = getelementptr i8, ptr %thread, i64 16
  %value = load volatile i64, ptr %address
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret i32 0
}
