; A vector of fewer than eight halves is passed as a whole register, as LLVM passes it.
; run: -O0
; run: -O2
; OUTPUT: 3 12
define <3 x half> @second(<3 x half> %first, <3 x half> %second) noinline {
  ret <3 x half> %second
}

define <1 x half> @second_on_the_stack([8 x double] %registers, <1 x half> %first, <1 x half> %second) noinline {
  ret <1 x half> %second
}
