; run: -O0
; run: -O2 -passes=verify
; run: -mtriple=aarch64-linux-gnu -O2
; OUTPUT: ok

; A jump table, a bit test and lone cases, on both sides of zero, with phis in a target.
define i32 @classify(i32 %x) {
entry:
  switch i32 %x, label %done [
    i32 -2147483648, label %one
    i32 -2, label %one
    i32 -1, label %two
    i32 0, label %three
    i32 1, label %four
    i32 3, label %done
    i32 4, label %two
    i32 1000, label %three
    i32 1007, label %three
    i32 1020, label %three
    i32 1021, label %three
    i32 1050, label %three
    i32 2147483647, label %four
  ]
one:
  br label %done
two:
  br label %done
three:
  br label %done
four:
  br label %done
done:
  %class = phi i32 [ 0, %entry ], [ 0, %entry ], [ 1, %one ], [ 2, %two ], [ 3, %three ], [ 4, %four ]
  ret i32 %class
}

; Two indirect branches, with a value that only one of the paths defines.
define i32 @hop(i32 %x, ptr %next) {
entry:
  %small = icmp slt i32 %x, 10
  %first = select i1 %small, ptr blockaddress(@hop, %double), ptr blockaddress(@hop, %keep)
  indirectbr ptr %first, [label %double, label %keep]
double:
  %doubled = mul i32 %x, 2
  %mask = bitcast i32 %doubled to <32 x i1>
  store volatile ptr blockaddress(@hop, %finish), ptr %next
  %second = load volatile ptr, ptr %next
  indirectbr ptr %second, [label %finish, label %keep]
finish:
  %bits = bitcast <32 x i1> %mask to i32
  ret i32 %bits
keep:
  %kept = phi i32 [ %x, %entry ], [ -1, %double ]
  ret i32 %kept
}
