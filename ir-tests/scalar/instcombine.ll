; opt: -passes=instcombine

; The constant is both the sum's step and what it is compared with, which decides nothing.
; CHECK-LABEL: @step_equals_limit(
; CHECK: icmp sgt i32 %n, 0
define i1 @step_equals_limit(i32 %n) {
  %less = add nsw i32 %n, -1
  %test = icmp sgt i32 %less, -1
  ret i1 %test
}

; CHECK-LABEL: @rotate(
; CHECK-NEXT: call i64 @llvm.fshl.i64(i64 %x, i64 %x, i64 %n)
define i64 @rotate(i64 %x, i64 %n) {
  %left = and i64 %n, 63
  %negated = sub i64 0, %n
  %right = and i64 %negated, 63
  %high = shl i64 %x, %left
  %low = lshr i64 %x, %right
  %both = or i64 %high, %low
  ret i64 %both
}

; `%b` may be poison when `%a` is false.
; CHECK-LABEL: @select_stops_poison(
; CHECK-NEXT: select i1 %a, i1 %b, i1 false
define i1 @select_stops_poison(i1 %a, i1 %b) {
  %both = select i1 %a, i1 %b, i1 false
  ret i1 %both
}

; CHECK-LABEL: @negated_conjunction(
; CHECK-NEXT: icmp sge
; CHECK-NEXT: icmp ne
; CHECK-NEXT: or i1
define i1 @negated_conjunction(i32 %x, i32 %y, i32 %z) {
  %less = icmp slt i32 %x, %y
  %equal = icmp eq i32 %x, %z
  %both = and i1 %less, %equal
  %not = xor i1 %both, true
  ret i1 %not
}

; CHECK-LABEL: @half_rounds_each_step(
; CHECK: fadd float
define half @half_rounds_each_step(half %x, half %y) {
  %a = fpext half %x to float
  %b = fpext half %y to float
  %sum = fadd float %a, %b
  %rounded = fptrunc float %sum to half
  ret half %rounded
}

; CHECK-LABEL: @weighted_mean_fits(
; CHECK-NEXT: ret i1 true
define i1 @weighted_mean_fits(i32 %a, i32 %b, i32 %c) {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %z = sext i32 %c to i64
  %twice = shl i64 %y, 1
  %part = add i64 %x, %twice
  %sum = add i64 %part, %z
  %mean = ashr i64 %sum, 2
  %narrow = trunc i64 %mean to i32
  %again = sext i32 %narrow to i64
  %fits = icmp eq i64 %mean, %again
  ret i1 %fits
}
