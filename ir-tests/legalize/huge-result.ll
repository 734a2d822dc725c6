; refuse: compile -O0
; CHECK: in function @f: a value of type [4000000000 x i8] (over 65536 members) is not supported
define [4000000000 x i8] @f() {
  ret [4000000000 x i8] undef
}
