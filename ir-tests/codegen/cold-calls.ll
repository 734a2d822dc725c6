; compile: -passes=verify -mtriple=x86_64-unknown-linux-gnu -print-after=align-loops

declare void @rarely() cold

; The sum stays in a register round the loop, and is saved only on the way to the call, which goes last.
; CHECK: depth 1, align 16
; CHECK-NOT: slot
; CHECK: cold
; CHECK: spill
; CHECK: call
; CHECK: reload
define double @sum(ptr %items, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %total = phi double [ 0.0, %entry ], [ %sum, %latch ]
  %odd = icmp eq i64 %i, 1000
  br i1 %odd, label %slow, label %latch
slow:
  call void @rarely()
  br label %latch
latch:
  %place = getelementptr double, ptr %items, i64 %i
  %item = load double, ptr %place
  %sum = fadd double %total, %item
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret double %sum
}
