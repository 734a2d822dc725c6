; run: -O0
; run: -O2 -passes=verify
; run: -mtriple=aarch64-linux-gnu -O2 -passes=verify
; run: -mtriple=aarch64-linux-gnu -O0
; OUTPUT: ok

; Realigned, of variable size, probed, and with arguments on the stack both ways.
define i64 @everything(i64 %count, i64, i64, i64, i64, i64, i64 %seventh) "probe-stack"="inline-asm" uwtable {
  %fixed = alloca [30000 x i8], align 128
  %varying = alloca i64, i64 %count, align 64
  store i64 5, ptr %fixed
  store i64 %seventh, ptr %varying
  call void @inspect(ptr %fixed, ptr %varying, i64 0, i64 0, i64 0, i64 0, i64 %count, i64 -1)
  %a = load i64, ptr %fixed
  %b = load i64, ptr %varying
  %sum = add i64 %a, %b
  ret i64 %sum
}

; The early return needs no frame, and unwinding must work on the path that does.
define i64 @depth_below(i64 %n) uwtable {
entry:
  %negative = icmp slt i64 %n, 0
  br i1 %negative, label %exit, label %call
call:
  %depth = call i64 @stack_depth()
  %sum = add i64 %depth, %n
  br label %exit
exit:
  %result = phi i64 [ -1, %entry ], [ %sum, %call ]
  ret i64 %result
}

define void @fill(i64 %size) ssp {
  %buffer = alloca [16 x i8], align 16
  call ptr @memset(ptr %buffer, i32 1, i64 %size)
  ret void
}

declare void @inspect(ptr, ptr, i64, i64, i64, i64, i64, i64)
declare i64 @stack_depth()
declare ptr @memset(ptr, i32, i64)
