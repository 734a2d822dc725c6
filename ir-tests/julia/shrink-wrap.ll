; opt: -passes=LateLowerGCFrame,ShrinkWrapGCFrame
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @fill(ptr nocapture)
declare void @collect()
declare void @throw(ptr addrspace(10)) noreturn

; CHECK-LABEL: @only_an_error_path_pushes(
; CHECK-NOT: push_gc_frame
; CHECK: fail:
; CHECK-NEXT: @julia.push_gc_frame
; CHECK-NOT: pop_gc_frame
; CHECK: ret void
define void @only_an_error_path_pushes(i1 %fails) {
top:
  %stack = call ptr @julia.get_pgcstack()
  br i1 %fails, label %fail, label %done
fail:
  %error = call ptr addrspace(10) @make()
  call void @throw(ptr addrspace(10) %error)
  unreachable
done:
  ret void
}

; CHECK-LABEL: @a_path_that_joins_pops_first(
; CHECK-NOT: push_gc_frame
; CHECK: slow:
; CHECK-NEXT: @julia.push_gc_frame
; CHECK: @julia.pop_gc_frame
; CHECK: done:
; CHECK-NEXT: @collect
; CHECK-NEXT: ret void
define void @a_path_that_joins_pops_first(i1 %rare) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %roots = alloca ptr addrspace(10)
  store ptr addrspace(10) null, ptr %roots
  br i1 %rare, label %slow, label %done
slow:
  call void @fill(ptr %roots)
  %object = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %object)
  br label %done
done:
  call void @collect()
  ret void
}

; What one path leaves in the array stays rooted until the other use.
; CHECK-LABEL: @an_array_lasts_between_its_uses(
; CHECK: first:
; CHECK-NOT: pop_gc_frame
; CHECK: second:
; CHECK: @fill
; CHECK: pop_gc_frame
define void @an_array_lasts_between_its_uses(i1 %any, i1 %early, i1 %late) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %roots = alloca ptr addrspace(10)
  br i1 %any, label %start, label %done
start:
  br i1 %early, label %first, label %middle
first:
  call void @fill(ptr %roots)
  br label %middle
middle:
  call void @collect()
  br label %second
second:
  call void @fill(ptr %roots)
  br label %done
done:
  ret void
}

; A volatile store keeps its object for the rest of the function.
; CHECK-LABEL: @lasting(
; CHECK: done:
; CHECK: @collect
; CHECK-NEXT: pop_gc_frame
define void @lasting(i1 %rare, ptr addrspace(10) %object) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %anchor = alloca ptr addrspace(10)
  br i1 %rare, label %keep, label %done
keep:
  store volatile ptr addrspace(10) %object, ptr %anchor
  br label %done
done:
  call void @collect()
  ret void
}
