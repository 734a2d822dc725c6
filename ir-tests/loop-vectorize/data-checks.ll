; opt: -passes=loop-vectorize -mtriple=x86_64-unknown-linux-gnu -mcpu=x86-64-v3 -pass-remarks=all -pass-remarks-missed=all
; run: -passes=loop-vectorize,LateLowerGCFrame,RemoveJuliaAddrspaces -force-vector-width=4 -force-vector-interleave=2
; OUTPUT: ok

; CHECK: @copy_and_sum: {{.*}}vectorized a loop
; CHECK: @unknown_extent: {{.*}}may not be computed ahead

declare ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10), ptr)
declare void @fail(i64, i32) noreturn

; Stores each element, and then fails if it is negative.
define i32 @copy_and_sum(ptr noalias %out, ptr addrspace(10) %memory, ptr %data, i64 %count) {
entry:
  %items = call ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) %memory, ptr %data)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %total = phi i32 [ 0, %entry ], [ %sum, %body ]
  %from = getelementptr i32, ptr addrspace(13) %items, i64 %i
  %item = load i32, ptr addrspace(13) %from, !tbaa !2
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %item, ptr %to
  %is_negative = icmp slt i32 %item, 0
  br i1 %is_negative, label %failed, label %body
body:
  %sum = add i32 %total, %item
  %next = add i64 %i, 1
  %ends = icmp eq i64 %next, %count
  br i1 %ends, label %done, label %loop
failed:
  call void @fail(i64 %i, i32 %total)
  unreachable
done:
  ret i32 %sum
}

define void @unknown_extent(ptr %items, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %from = getelementptr i32, ptr %items, i64 %i
  %item = load i32, ptr %from
  %is_negative = icmp slt i32 %item, 0
  br i1 %is_negative, label %failed, label %body
body:
  %next = add i64 %i, 1
  %ends = icmp eq i64 %next, %count
  br i1 %ends, label %done, label %loop
failed:
  call void @fail(i64 %i, i32 0)
  unreachable
done:
  ret void
}

!0 = !{!"jtbaa"}
!1 = !{!"jtbaa_arraybuf", !0, i64 0}
!2 = !{!1, !1, i64 0}
