; opt: -passes=lower-expect,lower-constant-intrinsics,alignment-from-assumptions

; CHECK: load i32, ptr %p, align 32
; CHECK: br i1 %test, label %rare, label %usual, !prof !0
; CHECK: ret i64 6
; CHECK: ret i64 0
; CHECK: !0 = !{!"branch_weights", i32 1, i32 2000}
define i64 @hints(i64 %x, ptr %p) {
  %slot = alloca [10 x i8]
  call void @llvm.assume(i1 true) ["align"(ptr %p, i64 32)]
  %word = load i32, ptr %p
  %hinted = call i64 @llvm.expect.i64(i64 %x, i64 0)
  %test = icmp ne i64 %hinted, 0
  br i1 %test, label %rare, label %usual
rare:
  %inside = getelementptr i8, ptr %slot, i64 4
  %size = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 false, i1 true, i1 false)
  ret i64 %size
usual:
  %known = call i1 @llvm.is.constant.i64(i64 %x)
  %flag = zext i1 %known to i64
  ret i64 %flag
}

declare void @llvm.assume(i1)
declare i64 @llvm.expect.i64(i64, i64)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare i1 @llvm.is.constant.i64(i64)
