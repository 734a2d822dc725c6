; refuse: opt
; CHECK: use-before-definition.ll:4:3: in function @f: a value is used where its definition does not dominate
define i8 @f() {
  %early = add i8 %late, 1
  %late = add i8 1, 1
  ret i8 %early
}
