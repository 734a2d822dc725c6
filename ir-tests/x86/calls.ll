; run: -O0
; run: -O2 -passes=verify
; OUTPUT: ok
target datalayout = "e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
%big = type { [40 x i64] }

; Registers run out, and then each kind of argument goes to the stack.
define x86_fp80 @relay(ptr %callee, ptr %big, i64 %n, double %x) {
  %wide = sext i64 %n to i128
  %long = fpext double %x to x86_fp80
  %byte = trunc i64 %n to i8
  %result = call x86_fp80 %callee(i64 1, i64 2, i64 3, i128 %wide, i64 6, i8 signext %byte, i128 %wide, ptr byval(%big) align 8 %big, x86_fp80 %long, double %x)
  ret x86_fp80 %result
}

define double @sum_pairs(i32 %count, ...) {
entry:
  %list = alloca [24 x i8], align 8
  call void @llvm.va_start.p0(ptr %list)
  br label %loop
loop:
  %left = phi i32 [ %count, %entry ], [ %next, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %new, %loop ]
  %weight = va_arg ptr %list, i32
  %value = va_arg ptr %list, double
  %factor = sitofp i32 %weight to double
  %term = fmul double %factor, %value
  %new = fadd double %sum, %term
  %next = add i32 %left, -1
  %done = icmp eq i32 %next, 0
  br i1 %done, label %exit, label %loop
exit:
  ret double %new
}

; A thunk passes on arguments that it does not name.
define double @thunk(i32 %count, ...) {
  call void @clobber_registers()
  %result = musttail call double (i32, ...) @sum_pairs(i32 %count, ...)
  ret double %result
}

define swiftcc { i64, i64, i64, i64 } @with_context(ptr swiftself %context, i64 %depth) noinline {
entry:
  %done = icmp eq i64 %depth, 0
  br i1 %done, label %bottom, label %deeper
bottom:
  %value = load i64, ptr %context
  %result = insertvalue { i64, i64, i64, i64 } zeroinitializer, i64 %value, 3
  ret { i64, i64, i64, i64 } %result
deeper:
  call void @clobber_registers()
  %less = add i64 %depth, -1
  %inner = call swiftcc { i64, i64, i64, i64 } @with_context(ptr swiftself %context, i64 %less)
  ret { i64, i64, i64, i64 } %inner
}

define i64 @read_context(ptr %context) {
  %all = call swiftcc { i64, i64, i64, i64 } @with_context(ptr swiftself %context, i64 3)
  %last = extractvalue { i64, i64, i64, i64 } %all, 3
  ret i64 %last
}

; A required tail call exchanges two of its own stack arguments, far more often than the stack could take.
define i64 @spin(i64 %n, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h) {
entry:
  %done = icmp eq i64 %n, 0
  br i1 %done, label %exit, label %again
again:
  %less = add i64 %n, -1
  %result = musttail call i64 @spin(i64 %less, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %h, i64 %g)
  ret i64 %result
exit:
  %difference = sub i64 %g, %h
  ret i64 %difference
}

declare void @llvm.va_start.p0(ptr)
declare void @clobber_registers()
