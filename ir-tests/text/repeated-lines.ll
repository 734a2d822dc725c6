; A line with the shape of an earlier one is looked up, and not parsed. These only seem to be such lines.
; opt: -S
%pair = type { i32, i32 }
%0 = type { i64, i64 }
%1 = type { i8, i8 }
@"a%1" = global i32 0
@"a%2" = global i32 0

declare void @use(i32)

; CHECK-LABEL: @continued
; CHECK-NEXT: %a = load i32, ptr %p, align 4
; CHECK-NEXT: %b = load i32, ptr %q, align 4, !nontemporal
; CHECK-NEXT: call void @use(i32 %a)
; CHECK-NEXT: call void @use(i32 %b) [ "tag"(i32 %a) ]
; CHECK-NEXT: call void @use(i32 %b) #0
define void @continued(ptr %p, ptr %q) {
  %a = load i32, ptr %p, align 4
  %b = load i32, ptr %q, align 4
    , !nontemporal !0
  call void @use(i32 %a)
  call void @use(i32 %b)
    [ "tag"(i32 %a) ]
  call void @use(i32 %b)
    nounwind
  ret void
}

; CHECK-LABEL: @not_values
; CHECK-NEXT: %a = getelementptr %0, ptr %pair, i64 1
; CHECK-NEXT: %b = getelementptr %1, ptr %pair, i64 1
; CHECK-NEXT: %c = getelementptr %pair, ptr %a, i64 1
; CHECK-NEXT: %d = getelementptr %pair, ptr %pair, i64 1
; CHECK-NEXT: %e = getelementptr %pair, ptr %b, i64 1
; CHECK-NEXT: store ptr %d, ptr @"a%1"
; CHECK-NEXT: store ptr %e, ptr @"a%2"
define void @not_values(ptr %pair) {
  %a = getelementptr %0, ptr %pair, i64 1
  %b = getelementptr %1, ptr %pair, i64 1
  %c = getelementptr %pair, ptr %a, i64 1
  %d = getelementptr %pair, ptr %pair, i64 1
  %e = getelementptr %pair, ptr %b, i64 1
  store ptr %d, ptr @"a%1"
  store ptr %e, ptr @"a%2"
  ret void
}

; CHECK-LABEL: @forward
; CHECK: %i = phi i32 [ 0, %entry ], [ %"next i", %loop ]
; CHECK-NEXT: %j = phi i32 [ 0, %entry ], [ %k, %loop ]
; CHECK-NEXT: %"next i" = add i32 %j, 1
; CHECK-NEXT: %k = add i32 %"next i", 1
define void @forward() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %"next i", %loop ]
  %j = phi i32 [ 0, %entry ], [ %k, %loop ]
  %"next i" = add i32 %j, 1
  %k = add i32 %"next i", 1
  br label %loop
}

!0 = !{i32 1}
