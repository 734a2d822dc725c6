; refuse: compile -mtriple=aarch64-linux-gnu
; CHECK: in function @kernel: the target feature `-fp-armv8` is not supported
define void @kernel() "target-features"="+reserve-x18,-fp-armv8" {
  ret void
}
