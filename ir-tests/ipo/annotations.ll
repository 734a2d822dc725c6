; opt: -passes=annotation2metadata,annotation-remarks -pass-remarks=annotation-remarks
; CHECK: @marked: annotation-remarks: 2 instructions are annotated with hot
@text = private constant [4 x i8] c"hot\00"
@llvm.global.annotations = appending global [1 x {ptr, ptr, ptr, i32}] [{ptr, ptr, ptr, i32} {ptr @marked, ptr @text, ptr null, i32 0}], section "llvm.metadata"

define i32 @marked(i32 %x) {
  %more = add i32 %x, 1
  ret i32 %more
}
