; run: -O2 -passes=verify
; OUTPUT: ok
; compile: -O2 -passes=verify -print-after=isel

; A running maximum changes rarely, so it is a branch.
; CHECK-LABEL: place_of_maximum
; CHECK-NOT: cmov
; CHECK-LABEL: stir
define i64 @place_of_maximum(ptr %values, i64 %count) {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %best = phi i32 [ -100, %entry ], [ %new_best, %loop ]
  %place = phi i64 [ -1, %entry ], [ %new_place, %loop ]
  %address = getelementptr i32, ptr %values, i64 %at
  %value = load i32, ptr %address
  %better = icmp sgt i32 %value, %best
  %new_best = call i32 @llvm.smax.i32(i32 %value, i32 %best)
  %new_place = select i1 %better, i64 %at, i64 %place
  %next = add i64 %at, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %new_place
}

; The loads are added first, and the carried value last.
define i32 @stir(ptr %values, i64 %count) {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %state = phi i32 [ 1, %entry ], [ %new, %loop ]
  %address = getelementptr i32, ptr %values, i64 %at
  %square = mul i32 %state, %state
  %value = load i32, ptr %address
  %index = trunc i64 %at to i32
  %first = add i32 %square, %value
  %second = add i32 %first, %index
  %new = add i32 %second, %value
  %next = add i64 %at, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %new
}

; A merge steps either side as often as the other, which no branch could predict.
; CHECK-LABEL: merge_steps
; CHECK: cmov
define i64 @merge_steps(ptr %left, ptr %right, i64 %count) {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %taken = phi i64 [ 0, %entry ], [ %new, %loop ]
  %left_address = getelementptr i32, ptr %left, i64 %taken
  %right_address = getelementptr i32, ptr %right, i64 %at
  %a = load i32, ptr %left_address
  %b = load i32, ptr %right_address
  %stays = icmp ult i32 %b, %a
  %more = add i64 %taken, 1
  %new = select i1 %stays, i64 %taken, i64 %more
  %next = add i64 %at, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %new
}

define i32 @rounding() {
  %mode = call i32 @llvm.get.rounding()
  ret i32 %mode
}

declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.get.rounding()
