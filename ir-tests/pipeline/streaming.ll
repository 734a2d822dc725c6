; run: -O0 -passes=constmerge,always-inline,RemoveJuliaAddrspaces,instcombine,globaldce
; run: -O2
; Module passes give the same program when each body goes through all of them in one go. Only dead code names @absent.
; OUTPUT: 12 1 7

target datalayout = "e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"

@format = private unnamed_addr constant [10 x i8] c"%d %d %d\0A\00"
@twin = private unnamed_addr constant [10 x i8] c"%d %d %d\0A\00"
@live_table = internal global ptr @only_in_table
@dead_table = internal global ptr @dead
@dead_alias = internal alias void (), ptr @dead

declare i32 @printf(ptr, ...)
declare void @absent()

define internal void @dead() {
  call void @absent()
  ret void
}

define internal i32 @only_in_table() {
  %result = call i32 @far(ptr addrspace(10) null)
  ret i32 %result
}

define internal i32 @far(ptr addrspace(10) %unused) noinline {
  ret i32 7
}

define internal i32 @outer(i32 %x) alwaysinline {
  %once = call i32 @inner(i32 %x)
  %twice = call i32 @inner(i32 %once)
  ret i32 %twice
}

define internal i32 @inner(i32 %x) alwaysinline {
  %double = shl i32 %x, 1
  ret i32 %double
}

define internal ptr @text() alwaysinline {
  ret ptr @twin
}

define internal i32 @is_even(i32 %n) alwaysinline {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %yes, label %more
yes:
  ret i32 1
more:
  %less = sub i32 %n, 1
  %result = call i32 @is_odd(i32 %less)
  ret i32 %result
}

define internal i32 @is_odd(i32 %n) alwaysinline {
  %even = call i32 @is_even(i32 %n)
  %result = xor i32 %even, 1
  ret i32 %result
}

define i32 @main() {
  %a = call i32 @outer(i32 3)
  %b = call i32 @is_even(i32 10)
  %pointer = load volatile ptr, ptr @live_table
  %c = call i32 %pointer()
  %text = call ptr @text()
  call i32 (ptr, ...) @printf(ptr %text, i32 %a, i32 %b, i32 %c)
  ret i32 0
}
