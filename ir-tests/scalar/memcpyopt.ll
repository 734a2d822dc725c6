; opt: -passes=memcpyopt,mldst-motion

; CHECK-LABEL: @from_origin(
; CHECK: @llvm.memmove.p0.p0.i64(ptr align 1 %to, ptr align 1 %from, i64 64
define void @from_origin(ptr %to, ptr %from) {
  %slot = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 64, i1 false)
  ret void
}

; CHECK-LABEL: @in_place(
; CHECK: call void @fill(ptr %kept)
; CHECK-NEXT: call void @use(ptr %kept)
define void @in_place() {
  %slot = alloca [64 x i8]
  %kept = alloca [64 x i8]
  call void @fill(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %kept, ptr %slot, i64 64, i1 false)
  call void @use(ptr %kept)
  ret void
}

; CHECK-LABEL: @zeros(
; CHECK-NEXT: @llvm.memset.p0.i64(ptr align 4 %p, i8 0, i64 16
define void @zeros(ptr %p) {
  store i32 0, ptr %p
  %p.4 = getelementptr i8, ptr %p, i64 4
  store float 0.0, ptr %p.4
  %p.12 = getelementptr i8, ptr %p, i64 12
  store i32 0, ptr %p.12
  %p.8 = getelementptr i8, ptr %p, i64 8
  store i32 0, ptr %p.8
  ret void
}

; CHECK-LABEL: @diamond(
; CHECK: exit:
; CHECK-NEXT: phi i32
; CHECK-NEXT: store i32
define void @diamond(i1 %which, ptr %p) {
  br i1 %which, label %left, label %right
left:
  store i32 1, ptr %p
  br label %exit
right:
  store i32 2, ptr %p
  br label %exit
exit:
  ret void
}

declare void @fill(ptr nocapture) nounwind memory(argmem: write)
declare void @use(ptr nocapture)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
