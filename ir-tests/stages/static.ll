; run: -relocation-model=static
; run: -relocation-model=static -function-sections -data-sections -O0
; compile: -mtriple=x86_64-linux-gnu -relocation-model=static -filetype=asm -o -
; OUTPUT: 42
; CHECK-LABEL: main:
; CHECK-NOT: @GOTPCREL
; CHECK-NOT: __tls_get_addr
; CHECK: local@TPOFF
@shared = global i32 40
@local = thread_local global i32 2
@format = private constant [4 x i8] c"%d\0A\00"

define i32 @main() {
  %a = load volatile i32, ptr @shared
  %b = load volatile i32, ptr @local
  %sum = add i32 %a, %b
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
  ret i32 0
}

declare i32 @printf(ptr, ...)
