; Objects share memory exactly when their lifetimes are apart.
; run: -O2 -passes=verify
; OUTPUT: 1 0
@format = private constant [7 x i8] c"%d %d\0A\00"

define ptr @hide(ptr %p) noinline {
  ret ptr %p
}

define i32 @main() {
  %outer = alloca [100 x i8]
  %first = alloca [200 x i8]
  %second = alloca [300 x i8]
  call void @llvm.lifetime.start.p0(i64 100, ptr %outer)
  %o = call ptr @hide(ptr %outer)
  call void @llvm.lifetime.start.p0(i64 200, ptr %first)
  %a = call ptr @hide(ptr %first)
  call void @llvm.lifetime.end.p0(i64 200, ptr %first)
  call void @llvm.lifetime.start.p0(i64 300, ptr %second)
  %b = call ptr @hide(ptr %second)
  call void @llvm.lifetime.end.p0(i64 300, ptr %second)
  call void @llvm.lifetime.end.p0(i64 100, ptr %outer)
  %apart = icmp eq ptr %a, %b
  %nested = icmp eq ptr %o, %b
  %x = zext i1 %apart to i32
  %y = zext i1 %nested to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %x, i32 %y)
  ret i32 0
}

declare i32 @printf(ptr, ...)
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)
