; opt: -passes=licm,gvn
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"

; CHECK-LABEL: @length_across_a_release(
; CHECK: %length = load
; CHECK: loop:
; CHECK-NOT: load
define void @length_across_a_release(ptr addrspace(11) %header, ptr addrspace(13) %items, ptr addrspace(10) %item) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %length = load i64, ptr addrspace(11) %header, !tbaa !3
  %place = getelementptr ptr addrspace(10), ptr addrspace(13) %items, i64 %i
  store atomic ptr addrspace(10) %item, ptr addrspace(13) %place release, align 8, !tbaa !4
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %length
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @not_across_an_acquire(
; CHECK: acquire
; CHECK-NEXT: %after = load
define i64 @not_across_an_acquire(ptr addrspace(11) %header, ptr addrspace(13) %items) {
  %before = load i64, ptr addrspace(11) %header, !tbaa !3
  %item = load atomic ptr addrspace(10), ptr addrspace(13) %items acquire, align 8, !tbaa !4
  %after = load i64, ptr addrspace(11) %header, !tbaa !3
  %sum = add i64 %before, %after
  ret i64 %sum
}

; The two may be one object, but then the fields differ.
; CHECK-LABEL: @other_offset(
; CHECK: store i64 1
; CHECK-NEXT: %sum = add i64 %before, %before
; CHECK-NEXT: store i64 2
; CHECK-NEXT: %last = load
define i64 @other_offset(ptr addrspace(10) %a, ptr addrspace(10) %b) {
  %read = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  %same = addrspacecast ptr addrspace(10) %b to ptr addrspace(11)
  %other = getelementptr i8, ptr addrspace(11) %same, i64 8
  %before = load i64, ptr addrspace(11) %read
  store i64 1, ptr addrspace(11) %other
  %after = load i64, ptr addrspace(11) %read
  %sum = add i64 %before, %after
  store i64 2, ptr addrspace(11) %same
  %last = load i64, ptr addrspace(11) %read
  %all = add i64 %sum, %last
  ret i64 %all
}

!0 = !{!"jtbaa"}
!1 = !{!"jtbaa_memorylen", !0, i64 0}
!2 = !{!"jtbaa_ptrarraybuf", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}

; CHECK-LABEL: @arrays_change_places(
; CHECK: %length = load
; CHECK: inner:
define void @arrays_change_places(ptr addrspace(10) dereferenceable(8) align 8 %a, ptr addrspace(10) dereferenceable(8) align 8 %b) {
entry:
  br label %outer
outer:
  %front = phi ptr addrspace(10) [ %a, %entry ], [ %back, %body ]
  %back = phi ptr addrspace(10) [ %b, %entry ], [ %front, %body ]
  %header = addrspacecast ptr addrspace(10) %front to ptr addrspace(11)
  br label %inner
inner:
  %i = phi i64 [ 0, %outer ], [ %next, %body ]
  %ends = icmp eq i64 %i, 1000
  br i1 %ends, label %done, label %body
body:
  %length = load i64, ptr addrspace(11) %header
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %length
  br i1 %more, label %inner, label %outer
done:
  ret void
}
