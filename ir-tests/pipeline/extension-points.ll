; opt: -disable-output -passes=julia<level=2> -passes-ep-peephole=bdce -passes-ep-optimizer-last=mergefunc -print-before=AfterEarlySimplification,AfterEarlyOptimization,BeforeCleanup,AfterCleanup,bdce,mergefunc
; CHECK: Before AfterEarlySimplification
; CHECK: Before bdce
; CHECK: Before AfterEarlyOptimization
; CHECK: Before BeforeCleanup
; CHECK: Before mergefunc
; CHECK: Before AfterCleanup
define void @f() {
  ret void
}
