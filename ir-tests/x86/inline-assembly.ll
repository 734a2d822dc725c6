; refuse: compile -O2
; CHECK: in function @f: the inline assembly "cpuid" is not supported
define void @f() {
  call void asm sideeffect "pause", "~{memory}"()
  call void asm sideeffect "cpuid", "~{rax},~{rbx},~{rcx},~{rdx}"()
  ret void
}
