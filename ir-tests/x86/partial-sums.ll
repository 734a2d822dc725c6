; run: -O2 -passes=verify
; run: -O2 -passes=verify -mcpu=x86-64-v3
; OUTPUT: ok
; compile: -O2 -passes=verify -mcpu=x86-64-v3 -print-after=isel

; CHECK-LABEL: distance
; CHECK: vpsadbw
define i32 @distance(ptr %a, ptr %b, i64 %count) {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sums = phi <8 x i32> [ splat (i32 1), %entry ], [ %new, %loop ]
  %pa = getelementptr i8, ptr %a, i64 %at
  %pb = getelementptr i8, ptr %b, i64 %at
  %x = load <8 x i8>, ptr %pa, align 1
  %y = load <8 x i8>, ptr %pb, align 1
  %wide_x = zext <8 x i8> %x to <8 x i32>
  %wide_y = zext <8 x i8> %y to <8 x i32>
  %difference = sub <8 x i32> %wide_x, %wide_y
  %size = call <8 x i32> @llvm.abs.v8i32(<8 x i32> %difference, i1 true)
  %new = add <8 x i32> %sums, %size
  %next = add i64 %at, 8
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  %total = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %new)
  ret i32 %total
}

; CHECK-LABEL: count_above
; CHECK: vpsadbw
define i64 @count_above(ptr %a) {
  %x = load <32 x i8>, ptr %a, align 1
  %above = icmp ugt <32 x i8> %x, splat (i8 100)
  %ones = zext <32 x i1> %above to <32 x i64>
  %total = call i64 @llvm.vector.reduce.add.v32i64(<32 x i64> %ones)
  ret i64 %total
}

; CHECK-LABEL: dot
; CHECK: vpmaddwd
define i32 @dot(ptr %a, ptr %b) {
  %x = load <16 x i16>, ptr %a, align 1
  %y = load <16 x i8>, ptr %b, align 1
  %wide_x = sext <16 x i16> %x to <16 x i32>
  %wide_y = zext <16 x i8> %y to <16 x i32>
  %products = mul <16 x i32> %wide_x, %wide_y
  %total = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %total
}

; Here the lanes are seen one by one.
; CHECK-LABEL: keep_lanes
; CHECK-NOT: vpsadbw
define i32 @keep_lanes(ptr %a, ptr %out) {
  %x = load <8 x i8>, ptr %a, align 1
  %wide = zext <8 x i8> %x to <8 x i32>
  %sums = add <8 x i32> %wide, splat (i32 1)
  store <8 x i32> %sums, ptr %out, align 4
  %total = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %sums)
  ret i32 %total
}

declare <8 x i32> @llvm.abs.v8i32(<8 x i32>, i1)
declare i32 @llvm.vector.reduce.add.v8i32(<8 x i32>)
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
declare i64 @llvm.vector.reduce.add.v32i64(<32 x i64>)
