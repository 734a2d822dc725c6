; opt: -passes=inferattrs,function-attrs,rpo-function-attrs,forceattrs<add=spins:cold>

; CHECK: define i64 @measures(ptr nocapture readonly %text) #0
define i64 @measures(ptr %text) {
  %length = call i64 @strlen(ptr %text)
  ret i64 %length
}

; CHECK: define void @keeps(ptr %p) #1
define void @keeps(ptr %p) {
  store ptr %p, ptr @kept
  ret void
}

; CHECK: define void @spins(i1 %more) #2
define void @spins(i1 %more) {
  br label %loop
loop:
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK: #0 = { norecurse nounwind willreturn memory(argmem: read) }
; CHECK: #2 = { cold norecurse nounwind memory(none) }
@kept = global ptr null
declare i64 @strlen(ptr)
