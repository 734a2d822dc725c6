; refuse: compile -O2
; CHECK: in function @f: the intrinsic @llvm.x86.rdpid is not supported
define i32 @f() {
  %id = call i32 @llvm.x86.rdpid()
  ret i32 %id
}

declare i32 @llvm.x86.rdpid()
