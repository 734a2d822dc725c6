; refuse: compile -mtriple=aarch64-linux-gnu
; CHECK: in function @status: the inline assembly "mrs $0, fpsr" is not supported
define i64 @status() {
  %status = call i64 asm sideeffect "mrs $0, fpsr", "=r"()
  ret i64 %status
}
