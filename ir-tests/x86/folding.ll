; compile: -O2 -passes=verify -mcpu=x86-64-v3 -print-after=machine-cleanup

; CHECK-LABEL: bump_element
; CHECK-NOT: lea
; CHECK-NOT: mov
; CHECK: add
; CHECK-NEXT: ret
define void @bump_element(ptr %base, i64 %index) {
  %next = add i64 %index, 1
  %address = getelementptr i32, ptr %base, i64 %next
  %old = load i32, ptr %address
  %new = add i32 %old, 5
  store i32 %new, ptr %address
  ret void
}

; The store may change what was loaded, so the load stays before it.
; CHECK-LABEL: load_before_store
; CHECK: mov
; CHECK-NEXT: mov
; CHECK-NEXT: add
define i64 @load_before_store(ptr %p, ptr %q, i64 %x) {
  %loaded = load i64, ptr %p
  store i64 0, ptr %q
  %sum = add i64 %x, %loaded
  ret i64 %sum
}

; CHECK-LABEL: checked_sum
; CHECK: add
; CHECK-NEXT: jo
define i64 @checked_sum(i64 %a, i64 %b) {
  %pair = call { i64, i1 } @llvm.sadd.with.overflow.i64(i64 %a, i64 %b)
  %sum = extractvalue { i64, i1 } %pair, 0
  %overflowed = extractvalue { i64, i1 } %pair, 1
  br i1 %overflowed, label %fail, label %done
fail:
  unreachable
done:
  ret i64 %sum
}

; CHECK-LABEL: widen_and_fuse
; CHECK-NOT: vmovu
; CHECK: vcvtps
; CHECK-NEXT: vfmadd
; CHECK-NOT: vzeroupper
define <4 x double> @widen_and_fuse(ptr %p, <4 x double> %scale, <4 x double> %sum) {
  %singles = load <4 x float>, ptr %p, align 4
  %doubles = fpext <4 x float> %singles to <4 x double>
  %product = fmul contract <4 x double> %doubles, %scale
  %result = fadd contract <4 x double> %product, %sum
  ret <4 x double> %result
}

declare { i64, i1 } @llvm.sadd.with.overflow.i64(i64, i64)
