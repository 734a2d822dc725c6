; opt: -passes=JuliaMultiVersioning
; A target that clones loops also takes the functions between two clones. Trampolines keep the convention.
; CHECK: @inner.reloc_slot = hidden global ptr @inner.autoinit_trampoline
; CHECK-LABEL: define swiftcc void @plain(
; CHECK-NEXT: load ptr, ptr @inner.reloc_slot
; CHECK-LABEL: define hidden swiftcc void @inner.autoinit_trampoline(ptr swiftself
; CHECK: tail call swiftcc void %{{.*}}(ptr swiftself
; CHECK-LABEL: define swiftcc void @link.1(
; CHECK-NEXT: call swiftcc void @inner.1(
; CHECK-NOT: @plain.1
; CHECK-LABEL: define swiftcc void @outer.1(
; CHECK: call swiftcc void @link.1(

@jl_fvars = global [4 x ptr] [ptr @inner, ptr @link, ptr @plain, ptr @outer]

define swiftcc void @inner(ptr swiftself %stack) {
entry:
  br label %loop
loop:
  br label %loop
}

define swiftcc void @link(ptr swiftself %stack) {
  call swiftcc void @inner(ptr swiftself %stack)
  ret void
}

define swiftcc void @plain(ptr swiftself %stack) {
  call swiftcc void @inner(ptr swiftself %stack)
  ret void
}

define swiftcc void @outer(ptr swiftself %stack) {
entry:
  br label %loop
loop:
  call swiftcc void @link(ptr swiftself %stack)
  br label %loop
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"julia.mv.enable", i32 1}
!1 = !{i32 1, !"julia.mv.specs", !{!{!"x86-64", !"", i32 0, i32 0}, !{!"haswell", !"", i32 0, i32 8}}}
