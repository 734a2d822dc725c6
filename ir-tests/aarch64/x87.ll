; refuse: compile -mtriple=aarch64-linux-gnu
; CHECK: in function @extended: the type x86_fp80 on AArch64 is not supported
define x86_fp80 @extended(x86_fp80 %a) {
  %sum = fadd x86_fp80 %a, %a
  ret x86_fp80 %sum
}
