; opt: -passes=loop-vectorize -mtriple=x86_64-unknown-linux-gnu -mcpu=x86-64-v3 -pass-remarks=all -pass-remarks-missed=all

; CHECK: @strict_sum: {{.*}}floats need `reassoc`
; CHECK: @loose_sum: {{.*}}vectorized a loop with width 4, interleaved by 4
; CHECK: @chain: {{.*}}an iteration depends on what a recent one stored
; CHECK: @calls: {{.*}}a call with no vector variant
; CHECK: @indirect: {{.*}}may overlap
; CHECK: @promised: {{.*}}vectorized a loop with width 2, interleaved by 1
; CHECK: @turned_off: {{.*}}turned off

declare i32 @opaque(i32)

define i64 @strict_sum(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi double [ 0.0, %entry ], [ %sum, %loop ]
  %from = getelementptr double, ptr %b, i64 %i
  %x = load double, ptr %from
  %sum = fadd double %total, %x
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %result = fptosi double %sum to i64
  ret i64 %result
}

define i64 @loose_sum(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi double [ 0.0, %entry ], [ %sum, %loop ]
  %from = getelementptr double, ptr %b, i64 %i
  %x = load double, ptr %from
  %sum = fadd reassoc double %total, %x
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %result = fptosi double %sum to i64
  ret i64 %result
}

define i64 @chain(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  %to = getelementptr i32, ptr %from, i64 1
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}

define i64 @calls(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %from
  %y = call i32 @opaque(i32 %x)
  %to = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}

define i64 @indirect(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %from
  %source = getelementptr i32, ptr %b, i32 %x
  %y = load i32, ptr %source
  %to = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}

define i64 @promised(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %from, !llvm.access.group !0
  %source = getelementptr i32, ptr %b, i32 %x
  %y = load i32, ptr %source, !llvm.access.group !0
  %to = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %to, !llvm.access.group !0
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !1
done:
  ret i64 0
}

define i64 @turned_off(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi double [ 0.0, %entry ], [ %sum, %loop ]
  %from = getelementptr double, ptr %b, i64 %i
  %x = load double, ptr %from
  %sum = fadd reassoc double %total, %x
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !5
done:
  %result = fptosi double %sum to i64
  ret i64 %result
}

!0 = distinct !{}
!1 = distinct !{!1, !2, !3, !4}
!2 = !{!"llvm.loop.parallel_accesses", !0}
!3 = !{!"llvm.loop.vectorize.width", i32 2}
!4 = !{!"llvm.loop.interleave.count", i32 1}
!5 = distinct !{!5, !6}
!6 = !{!"llvm.loop.vectorize.enable", i1 false}
