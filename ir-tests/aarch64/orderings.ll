; An emulator on a strongly ordered machine cannot tell a missing barrier, so the instructions are checked.
; compile: -mtriple=aarch64-linux-gnu -filetype=asm -o -

; CHECK-LABEL: accesses:
; CHECK-NEXT: ldarh
; CHECK-NEXT: stlrh
; CHECK-NEXT: dmb #9
; CHECK: dmb #11
define void @accesses(ptr %from, ptr %to) {
  %value = load atomic i16, ptr %from acquire, align 2
  store atomic i16 %value, ptr %to seq_cst, align 2
  fence acquire
  store volatile i16 0, ptr %to
  fence seq_cst
  ret void
}

; CHECK-LABEL: exclusive:
; CHECK: ldaxr w
; CHECK-NEXT: sub w16
; CHECK-NEXT: stxr w17, w16
; CHECK-NEXT: cbnz w17
; CHECK: ldxr x
; CHECK: stlxr w17
define void @exclusive(ptr %counter, ptr %word) {
  atomicrmw sub ptr %counter, i32 1 acquire
  cmpxchg ptr %word, i64 0, i64 1 release monotonic
  ret void
}

; CHECK-LABEL: with_lse:
; CHECK: ldadda w
; CHECK: casl x
; CHECK: caspal x0, x1, x2, x3
define void @with_lse(ptr %counter, ptr %word) "target-features"="+v8.1a" {
  atomicrmw sub ptr %counter, i32 1 acquire
  cmpxchg ptr %word, i64 0, i64 1 release monotonic
  cmpxchg ptr %word, i128 0, i128 1 seq_cst seq_cst
  ret void
}

; CHECK-LABEL: new_code:
; CHECK: bl __clear_cache
; CHECK-NEXT: isb #15
; CHECK-NEXT: hint #1
define void @new_code(ptr %start, ptr %end) {
  call void @llvm.clear_cache(ptr %start, ptr %end)
  call void @llvm.aarch64.isb(i32 15)
  call void asm sideeffect "yield", "~{memory}"()
  ret void
}

declare void @llvm.aarch64.isb(i32)
declare void @llvm.clear_cache(ptr, ptr)
