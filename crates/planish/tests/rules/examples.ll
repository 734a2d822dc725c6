; The examples of rules that need loops, switches, globals or the C library. Each is named after its rule.

@text = private constant [4 x i8] c"abc\00", align 4
@other = private constant [3 x i8] c"ad\00"

define i4 @dead_cycle(i4 %x) {
entry:
  br label %loop
loop:
  %i = phi i4 [ %x, %entry ], [ %next, %loop ]
  %unused = phi i4 [ 0, %entry ], [ %more, %loop ]
  %more = add i4 %unused, %i
  %next = lshr i4 %i, 1
  %done = icmp eq i4 %i, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i4 %next
}

define i4 @phi_web(i1 %a, i4 %x, i4 %y) {
entry:
  br label %loop
loop:
  %i = phi i4 [ %y, %entry ], [ %next, %latch ]
  %same = phi i4 [ %x, %entry ], [ %merged, %latch ]
  br i1 %a, label %arm, label %latch
arm:
  br label %latch
latch:
  %merged = phi i4 [ %same, %loop ], [ %x, %arm ]
  %next = lshr i4 %i, 1
  %done = icmp eq i4 %i, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i4 %merged
}

define i4 @switch_on_source(i4 %x) {
  %sum = add i4 %x, 3
  switch i4 %sum, label %other [ i4 1, label %one  i4 5, label %five ]
one:
  ret i4 1
five:
  ret i4 2
other:
  ret i4 3
}

define i8 @copy_of_constant(i2 %x) {
  %slot = alloca [4 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr @text, i64 4, i1 false)
  %index = zext i2 %x to i64
  %address = getelementptr i8, ptr %slot, i64 %index
  %byte = load i8, ptr %address
  ret i8 %byte
}

define i16 @move_from_constant(ptr %p) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr @text, i64 3, i1 false)
  %bytes = load i16, ptr %p
  ret i16 %bytes
}

define i4 @empty_lifetime(i4 %x) {
  %slot = alloca i4
  call void @llvm.lifetime.start.p0(i64 1, ptr %slot)
  call void @llvm.lifetime.end.p0(i64 1, ptr %slot)
  call void @llvm.lifetime.start.p0(i64 1, ptr %slot)
  store i4 %x, ptr %slot
  %same = load i4, ptr %slot
  ret i4 %same
}

define i4 @identity(i4 returned %x) {
  ret i4 %x
}

define i4 @returned_argument(i4 %x) {
  %same = call i4 @identity(i4 %x)
  ret i4 %same
}

define {{i4, i4}, i4} @nest(i4 %x, i4 %y) {
  %first = insertvalue {{i4, i4}, i4} zeroinitializer, i4 %x, 0, 1
  %both = insertvalue {{i4, i4}, i4} %first, i4 %y, 1
  ret {{i4, i4}, i4} %both
}

define i4 @extract_twice(i4 %x, i4 %y) {
  %whole = call {{i4, i4}, i4} @nest(i4 %x, i4 %y)
  %inner = extractvalue {{i4, i4}, i4} %whole, 0
  %member = extractvalue {i4, i4} %inner, 1
  ret i4 %member
}

define {{i4, i4}, i4} @rebuild_aggregate(i4 %x, i4 %y) {
  %whole = call {{i4, i4}, i4} @nest(i4 %x, i4 %y)
  %inner = extractvalue {{i4, i4}, i4} %whole, 0
  %last = extractvalue {{i4, i4}, i4} %whole, 1
  %first = insertvalue {{i4, i4}, i4} poison, {i4, i4} %inner, 0
  %both = insertvalue {{i4, i4}, i4} %first, i4 %last, 1
  ret {{i4, i4}, i4} %both
}

define i64 @length_of_constant() {
  %length = call i64 @strlen(ptr getelementptr (i8, ptr @text, i64 1))
  ret i64 %length
}

define i1 @compare_constant_strings() {
  %order = call i32 @strcmp(ptr @text, ptr @other)
  %less = icmp slt i32 %order, 0
  ret i1 %less
}

define i64 @copy_constant_string(ptr %p) {
  %copy = call ptr @strcpy(ptr %p, ptr @other)
  %bytes = load i64, ptr %copy
  ret i64 %bytes
}

define i64 @memory_function(ptr %p, i4 %x) {
  %byte = sext i4 %x to i32
  %same = call ptr @memset(ptr %p, i32 %byte, i64 3)
  %bytes = load i64, ptr %same
  ret i64 %bytes
}

define i1 @compare_words(ptr %p, ptr %q) {
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 4)
  %equal = icmp eq i32 %order, 0
  ret i1 %equal
}

define i4 @free_null(i4 %x) {
  call void @free(ptr null)
  ret i4 %x
}

define i32 @digit_test(i8 %u) {
  %character = zext i8 %u to i32
  %digit = call i32 @isdigit(i32 %character)
  ret i32 %digit
}

define i32 @math_function(i8 %u) {
  %number = sext i8 %u to i32
  %magnitude = call i32 @abs(i32 %number)
  ret i32 %magnitude
}

define float @library_square(float %f) {
  %square = call float @powf(float %f, float 2.0)
  ret float %square
}

define float @square(float %f) {
  %square = call float @llvm.powi.f32.i32(float %f, i32 2)
  ret float %square
}

define float @model.llvm.powi.f32.i32(float %base, i32 %exponent) {
  %square = call float @model.powf(float %base, float 2.0)
  ret float %square
}

define i16 @byte_swap(i8 %u) {
  %wide = zext i8 %u to i16
  %word = xor i16 %wide, 4660
  %high = shl i16 %word, 8
  %low = lshr i16 %word, 8
  %swapped = or i16 %high, %low
  ret i16 %swapped
}

define i64 @model.strlen(ptr %string) {
  %first = load i8, ptr %string
  %ends = icmp eq i8 %first, 0
  br i1 %ends, label %empty, label %more
empty:
  ret i64 0
more:
  %rest = getelementptr i8, ptr %string, i64 1
  %count = call i64 @model.strlen(ptr %rest)
  %length = add i64 %count, 1
  ret i64 %length
}

define i32 @model.memcmp(ptr %left, ptr %right, i64 %size) {
  %first = load i8, ptr %left
  %second = load i8, ptr %right
  %order = call i32 @llvm.ucmp.i32.i8(i8 %first, i8 %second)
  %fewer = add i64 %size, -1
  %differ = icmp ne i8 %first, %second
  %last = icmp eq i64 %fewer, 0
  %done = or i1 %differ, %last
  br i1 %done, label %decided, label %more
decided:
  ret i32 %order
more:
  %left.rest = getelementptr i8, ptr %left, i64 1
  %right.rest = getelementptr i8, ptr %right, i64 1
  %later = call i32 @model.memcmp(ptr %left.rest, ptr %right.rest, i64 %fewer)
  ret i32 %later
}

define i32 @model.strcmp(ptr %left, ptr %right) {
  %length = call i64 @model.strlen(ptr %left)
  %size = add i64 %length, 1
  %order = call i32 @model.memcmp(ptr %left, ptr %right, i64 %size)
  ret i32 %order
}

define ptr @model.strcpy(ptr %target, ptr %source) {
  %length = call i64 @model.strlen(ptr %source)
  %size = add i64 %length, 1
  call void @llvm.memcpy.p0.p0.i64(ptr %target, ptr %source, i64 %size, i1 false)
  ret ptr %target
}

define ptr @model.memset(ptr %target, i32 %number, i64 %size) {
  %byte = trunc i32 %number to i8
  call void @llvm.memset.p0.i64(ptr %target, i8 %byte, i64 %size, i1 false)
  ret ptr %target
}

define void @model.free(ptr %null) {
  ret void
}

define i32 @model.isdigit(i32 %character) {
  %from = icmp sge i32 %character, 48
  %to = icmp sle i32 %character, 57
  %both = and i1 %from, %to
  %digit = zext i1 %both to i32
  ret i32 %digit
}

define i32 @model.abs(i32 %number) {
  %negated = sub i32 0, %number
  %magnitude = call i32 @llvm.smax.i32(i32 %number, i32 %negated)
  ret i32 %magnitude
}

; Only for an exponent of two.
define float @model.powf(float %base, float %exponent) {
  %square = fmul float %base, %base
  ret float %square
}

declare i64 @strlen(ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @strcmp(ptr, ptr)
declare ptr @strcpy(ptr, ptr)
declare ptr @memset(ptr, i32, i64)
declare void @free(ptr)
declare i32 @isdigit(i32)
declare i32 @abs(i32)
declare float @powf(float, float)
declare i32 @llvm.ucmp.i32.i8(i8, i8)
declare i32 @llvm.smax.i32(i32, i32)

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)
declare float @llvm.powi.f32.i32(float, i32)

define i4 @select_by_path(i1 %a, i4 %x, i4 %y) {
entry:
  br i1 %a, label %arm, label %join
arm:
  br label %join
join:
  %came = phi i1 [ true, %arm ], [ false, %entry ]
  %value = phi i4 [ %x, %arm ], [ 3, %entry ]
  %chosen = select i1 %came, i4 %value, i4 %y
  ret i4 %chosen
}
