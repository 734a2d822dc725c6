; Counts the primes below ten million with a sieve.

@composite = internal global [10000000 x i8] zeroinitializer
@format = private constant [23 x i8] c"%ld primes below 10^7\0A\00"

declare i32 @printf(ptr, ...)

define internal void @strike_multiples(i64 %prime) {
entry:
  %square = mul nuw nsw i64 %prime, %prime
  br label %test
test:
  %multiple = phi i64 [ %square, %entry ], [ %next, %strike ]
  %inside = icmp ult i64 %multiple, 10000000
  br i1 %inside, label %strike, label %done
strike:
  %flag = getelementptr inbounds i8, ptr @composite, i64 %multiple
  store i8 1, ptr %flag
  %next = add nuw nsw i64 %multiple, %prime
  br label %test
done:
  ret void
}

define i32 @main() {
entry:
  %count = alloca i64
  store i64 0, ptr %count
  br label %look
look:
  %number = phi i64 [ 2, %entry ], [ %next, %step ]
  %flag = getelementptr inbounds i8, ptr @composite, i64 %number
  %struck = load i8, ptr %flag
  %is_prime = icmp eq i8 %struck, 0
  br i1 %is_prime, label %found, label %step
found:
  %before = load i64, ptr %count
  %after = add nuw nsw i64 %before, 1
  store i64 %after, ptr %count
  call void @strike_multiples(i64 %number)
  br label %step
step:
  %next = add nuw nsw i64 %number, 1
  %more = icmp ult i64 %next, 10000000
  br i1 %more, label %look, label %report
report:
  %total = load i64, ptr %count
  %written = call i32 (ptr, ...) @printf(ptr @format, i64 %total)
  ret i32 0
}
