; refuse: opt
; CHECK: bad-frame-pointer.ll:3:1: invalid value for `frame-pointer`
declare void @f() "frame-pointer"="some"
