; opt: -passes=loop-vectorize -mtriple=x86_64-unknown-linux-gnu -force-vector-width=8 -pass-remarks=loop-vectorize
; run: -passes=loop-vectorize -force-vector-width=2 -force-vector-interleave=1
; run: -passes=loop-vectorize -force-vector-width=8 -force-vector-interleave=2
; run: -O2
; run: -O2 -mcpu=x86-64-v3
; run: -O2 -mcpu=x86-64-v4
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: ok

; CHECK: @scale: loop-vectorize: vectorized
; CHECK: @backwards: loop-vectorize: vectorized
; CHECK: @guarded: loop-vectorize: vectorized
; CHECK: @largest: loop-vectorize: vectorized
; CHECK: @differences: loop-vectorize: vectorized
; CHECK: @count: loop-vectorize: vectorized
; CHECK: @distance: loop-vectorize: vectorized
; CHECK: @mean: loop-vectorize: vectorized
; CHECK: @swap_pairs: loop-vectorize: vectorized
; CHECK: @thirds: loop-vectorize: vectorized
; CHECK: @wrapping: loop-vectorize: vectorized

declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.abs.i32(i32, i1)

define i64 @scale(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %from
  %index = trunc i64 %i to i32
  %y = mul i32 %x, %index
  %to = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}

define i64 @backwards(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = sub i64 %n, %i
  %from = getelementptr i32, ptr %b, i64 %j
  %x = load i32, ptr %from
  %index = trunc i64 %i to i32
  %y = xor i32 %x, %index
  %to = getelementptr i32, ptr %a, i64 %j
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %last = zext i32 %y to i64
  ret i64 %last
}

define i64 @guarded(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %from = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %from
  %positive = icmp sgt i32 %x, 0
  br i1 %positive, label %update, label %latch
update:
  %y = udiv i32 1000000000, %x
  %to = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}

define i64 @largest(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %best = phi i32 [ -5, %entry ], [ %better, %loop ]
  %from = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %from
  %better = call i32 @llvm.smax.i32(i32 %best, i32 %x)
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %result = sext i32 %better to i64
  ret i64 %result
}

define i64 @differences(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %previous = phi i32 [ 7, %entry ], [ %x, %loop ]
  %doubled = shl i32 %previous, 1
  %from = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %from
  %y = sub i32 %x, %doubled
  %to = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}

define i64 @count(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i64 [ 3, %entry ], [ %sum, %loop ]
  %from = getelementptr i8, ptr %b, i64 %i
  %x = load i8, ptr %from
  %small = icmp ult i8 %x, 100
  %one = zext i1 %small to i64
  %sum = add i64 %total, %one
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %sum
}

define i64 @distance(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %from = getelementptr i8, ptr %b, i64 %i
  %x = load i8, ptr %from
  %other = getelementptr i8, ptr %a, i64 %i
  %z = load i8, ptr %other
  %left = zext i8 %x to i32
  %right = zext i8 %z to i32
  %gap = sub nsw i32 %left, %right
  %size = call i32 @llvm.abs.i32(i32 %gap, i1 true)
  %sum = add i32 %total, %size
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %result = zext i32 %sum to i64
  ret i64 %result
}

define i64 @mean(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr i8, ptr %b, i64 %i
  %x = load i8, ptr %from
  %other = getelementptr i8, ptr %a, i64 %i
  %z = load i8, ptr %other
  %left = zext i8 %x to i32
  %right = zext i8 %z to i32
  %tripled = mul nuw nsw i32 %left, 3
  %weighted = add nuw nsw i32 %tripled, %right
  %quarter = lshr i32 %weighted, 2
  %y = trunc i32 %quarter to i8
  store i8 %y, ptr %other
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}

define i64 @swap_pairs(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr [2 x i8], ptr %b, i64 %i
  %x = load i8, ptr %from
  %second = getelementptr i8, ptr %from, i64 1
  %z = load i8, ptr %second
  %to = getelementptr [2 x i8], ptr %a, i64 %i
  store i8 %z, ptr %to
  %beside = getelementptr i8, ptr %to, i64 1
  store i8 %x, ptr %beside
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}

define i64 @thirds(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr [3 x i32], ptr %b, i64 %i
  %x = load i32, ptr %from
  %second = getelementptr i32, ptr %from, i64 1
  %z = load i32, ptr %second
  %y = add i32 %x, %z
  %to = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}

define i64 @wrapping(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %narrow = trunc i64 %i to i32
  %shifted = add i32 %narrow, 2147483600
  %wide = sext i32 %shifted to i64
  %index = and i64 %wide, 127
  %count = trunc i64 %n to i32
  %at = add i32 %narrow, %count
  %place = zext i32 %at to i64
  %y = trunc i64 %index to i32
  %to = getelementptr i32, ptr %a, i64 %place
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 0
}
