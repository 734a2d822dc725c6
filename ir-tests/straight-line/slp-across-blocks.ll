; opt: -passes=slp-vectorizer -mtriple=x86_64-unknown-linux-gnu -mcpu=x86-64-v3

; The sums stay in one vector, and are taken apart after the loop.
; CHECK-LABEL: @carried_pair(
; CHECK: phi <2 x double>
; CHECK-NOT: extractelement
; CHECK: fadd <2 x double>
; CHECK-NOT: extractelement
; CHECK: done:
; CHECK: extractelement
define double @carried_pair(ptr %p, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = phi double [ 0.0, %entry ], [ %x.sum, %loop ]
  %y = phi double [ 0.0, %entry ], [ %y.sum, %loop ]
  %at = getelementptr [2 x double], ptr %p, i64 %i
  %at.1 = getelementptr double, ptr %at, i64 1
  %a = load double, ptr %at
  %b = load double, ptr %at.1
  %x.sum = fadd double %x, %a
  %y.sum = fadd double %y, %b
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  %ratio = fdiv double %x.sum, %y.sum
  ret double %ratio
}

; CHECK-LABEL: @checked_between(
; CHECK: fmul <2 x double>
; CHECK: br i1 %fits
; CHECK: store <2 x double>
define void @checked_between(ptr %p, ptr %q, i1 %fits) {
entry:
  %q.1 = getelementptr double, ptr %q, i64 1
  %a = load double, ptr %q
  %b = load double, ptr %q.1
  %a.squared = fmul double %a, %a
  %b.squared = fmul double %b, %b
  br i1 %fits, label %store, label %done
store:
  %p.1 = getelementptr double, ptr %p, i64 1
  store double %a.squared, ptr %p
  store double %b.squared, ptr %p.1
  br label %done
done:
  ret void
}

; A butterfly: both pairs of stores use the same products.
; CHECK-LABEL: @two_roots(
; CHECK-NOT: fmul double
; CHECK: store <2 x double> {{.*}}, ptr %p
; CHECK-NOT: store double
; CHECK: store <2 x double> {{.*}}, ptr %q
define void @two_roots(ptr %p, ptr %q, double %w) {
  %p.1 = getelementptr double, ptr %p, i64 1
  %q.1 = getelementptr double, ptr %q, i64 1
  %a = load double, ptr %p
  %b = load double, ptr %p.1
  %c = load double, ptr %q
  %d = load double, ptr %q.1
  %cw = fmul double %c, %w
  %dw = fmul double %d, %w
  %a.sum = fadd double %a, %cw
  %b.sum = fadd double %b, %dw
  %a.difference = fsub double %a, %cw
  %b.difference = fsub double %b, %dw
  store double %a.sum, ptr %p
  store double %b.sum, ptr %p.1
  store double %a.difference, ptr %q
  store double %b.difference, ptr %q.1
  ret void
}

; A dual number's value comes before its partials, which are alike.
; CHECK-LABEL: @odd_first_field(
; CHECK: store double %root, ptr %p
; CHECK: store <2 x double> {{.*}}, ptr %p.1
define void @odd_first_field(ptr noalias %p, ptr %q, double %root) {
  %p.1 = getelementptr double, ptr %p, i64 1
  %p.2 = getelementptr double, ptr %p, i64 2
  %q.1 = getelementptr double, ptr %q, i64 1
  %a = load double, ptr %q
  %b = load double, ptr %q.1
  %a.scaled = fdiv double %a, %root
  %b.scaled = fdiv double %b, %root
  store double %root, ptr %p
  store double %a.scaled, ptr %p.1
  store double %b.scaled, ptr %p.2
  ret void
}

; The store between the loads may change what the first one read.
; CHECK-LABEL: @store_between_loads(
; CHECK-NOT: load <2 x double>
define double @store_between_loads(ptr %p, ptr %q, i64 %count) {
entry:
  %p.1 = getelementptr double, ptr %p, i64 1
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = phi double [ 0.0, %entry ], [ %x.sum, %loop ]
  %y = phi double [ 0.0, %entry ], [ %y.sum, %loop ]
  %a = load double, ptr %p
  store i64 %i, ptr %q
  %b = load double, ptr %p.1
  %x.sum = fadd double %x, %a
  %y.sum = fadd double %y, %b
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  %ratio = fdiv double %x.sum, %y.sum
  ret double %ratio
}
