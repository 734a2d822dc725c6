; opt: -passes=inject-tli-mappings,loop-vectorize -vector-library=LIBMVEC -mtriple=x86_64-unknown-linux-gnu -mcpu=x86-64-v3

; CHECK: call <4 x double> @_ZGVdN4v_exp(

declare double @llvm.exp.f64(double)

define i64 @exponentials(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr double, ptr %a, i64 %i
  %x = load double, ptr %place
  %y = call double @llvm.exp.f64(double %x)
  store double %y, ptr %place
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}
