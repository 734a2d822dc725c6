declare void @raise_exception() noreturn
declare i32 @__gxx_personality_v0(...)

define internal i64 @digest(ptr nocapture readonly %words, i64 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %mixed, %loop ]
  %address = getelementptr inbounds i64, ptr %words, i64 %index
  %word = load i64, ptr %address, align 8
  %turned = call i64 @llvm.fshl.i64(i64 %sum, i64 %sum, i64 7)
  %mixed = add i64 %turned, %word
  %next = add nuw nsw i64 %index, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret i64 %mixed
}

define internal void @scramble(ptr nocapture writeonly %words, i64 %count, i64 %seed) noinline {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %state = phi i64 [ %seed, %entry ], [ %word, %loop ]
  %spread = mul i64 %state, 6364136223846793005
  %turned = call i64 @llvm.fshl.i64(i64 %spread, i64 %spread, i64 29)
  %word = add i64 %turned, 1442695040888963407
  %address = getelementptr inbounds i64, ptr %words, i64 %index
  store i64 %word, ptr %address, align 8
  %next = add nuw nsw i64 %index, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}
