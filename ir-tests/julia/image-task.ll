; run: -O0 -passes=LowerPTLSPass<imaging>
; run: -O2 -passes=LowerPTLSPass<imaging>,instcombine,simplifycfg
; The stack comes from the thread's block if the loader gave an offset, and else from the loader's function.
; OUTPUT: by function 1, by offset 2

declare ptr @julia.get_pgcstack()

define ptr @stack() {
  %found = call ptr @julia.get_pgcstack()
  %slot = alloca ptr
  store volatile ptr %found, ptr %slot
  %result = load volatile ptr, ptr %slot
  ret ptr %result
}
