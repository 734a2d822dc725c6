; opt: -passes=sroa
target datalayout = "e-i64:64-ni:10:11:12:13"

; CHECK-LABEL: @fields(
; CHECK-NOT: alloca
; CHECK: fadd double %x, %y
define double @fields(double %x, double %y) {
  %first = alloca {double, double}
  %second = alloca {double, double}
  store double %x, ptr %first
  %first.1 = getelementptr i8, ptr %first, i64 8
  store double %y, ptr %first.1
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 16, i1 false)
  %a = load double, ptr %second
  %second.1 = getelementptr {double, double}, ptr %second, i32 0, i32 1
  %b = load double, ptr %second.1
  %sum = fadd double %a, %b
  ret double %sum
}

; A reference that is only copied never becomes an integer.
; CHECK-LABEL: @references(
; CHECK: load ptr addrspace(10), ptr %from
; CHECK: store ptr addrspace(10) {{.*}}, ptr %to
define void @references(ptr %from, ptr %to) {
  %slot = alloca {ptr addrspace(10), i64}
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 16, i1 false)
  ret void
}

; A word is copied whole, though only one byte of it is read.
; CHECK-LABEL: @union_payload(
; CHECK: load i64, ptr %from
; CHECK: store i64 {{.*}}, ptr %to
define i8 @union_payload(ptr %from, ptr %to) {
  %slot = alloca i64
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 8, i1 false)
  %tag = load i8, ptr %slot
  ret i8 %tag
}

; CHECK-LABEL: @chosen(
; CHECK-NEXT: select i1 %which, i32 1, i32 2
define i32 @chosen(i1 %which) {
  %a = alloca i32
  %b = alloca i32
  store i32 1, ptr %a
  store i32 2, ptr %b
  %slot = select i1 %which, ptr %a, ptr %b
  %value = load i32, ptr %slot
  ret i32 %value
}

; CHECK-LABEL: @volatile_stays(
; CHECK: store volatile i32 1, ptr %slot
define void @volatile_stays() {
  %slot = alloca i32
  store volatile i32 1, ptr %slot
  ret void
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @stored_only_on_error(
; CHECK-NOT: store
; CHECK: fail:
; CHECK-NEXT: store i64 %i
define i64 @stored_only_on_error(i64 %i, i1 %inside) {
  %index = alloca [1 x i64]
  store i64 %i, ptr %index
  br i1 %inside, label %exit, label %fail
fail:
  call void @report(ptr nocapture readonly %index)
  unreachable
exit:
  %again = load i64, ptr %index
  ret i64 %again
}

declare void @report(ptr)
