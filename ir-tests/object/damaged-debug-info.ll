; Scopes and inlined calls that form cycles, and fields of the wrong kind, do no harm to the code.
; run: -O0
; run: -O2
; OUTPUT: ran
@text = private constant [4 x i8] c"ran\00"

define i32 @main() !dbg !1 {
  call i32 @puts(ptr @text), !dbg !3
  ret i32 0, !dbg !5
}

declare i32 @puts(ptr)

!0 = distinct !DICompileUnit(language: 7, file: !1, emissionKind: FullDebug)
!1 = distinct !DISubprogram(name: 4, scope: !6, line: "x", unit: !0)
!2 = distinct !DILexicalBlock(scope: !2, file: !7)
!3 = distinct !DILocation(line: 4000000000, scope: !2, inlinedAt: !3)
!5 = !DILocation(line: 1, scope: !7, inlinedAt: !7)
!6 = distinct !DINamespace(name: "n\00n", scope: !6)
!7 = !{}
