; opt: -passes=print<memoryssa>
; CHECK: MemorySSA for function: walk
; CHECK: ; 1 = MemoryDef(liveOnEntry)
; CHECK: ; 3 = MemoryPhi({entry,1},{loop,2})
; CHECK-NEXT: ; MemoryUse(1)
; CHECK: ; 2 = MemoryDef(3)
define void @walk(ptr noalias %p, ptr noalias %q, i1 %more) {
entry:
  store i32 1, ptr %p
  br label %loop
loop:
  %value = load i32, ptr %p
  store i32 %value, ptr %q
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
