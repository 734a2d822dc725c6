#include <assert.h>
#include <stdio.h>

typedef unsigned u32;
typedef int i32;
typedef unsigned long u64;
typedef long i64;
u32 udiv_i32_7(u32);
u32 udiv_i32_14(u32);
u32 urem_i32_1000(u32);
i32 sdiv_i32_7(i32);
i32 sdiv_i32_minus_8(i32);
i32 srem_i32_10(i32);
u64 udiv_i64_7(u64);
u64 urem_i64_1000000007(u64);
i64 sdiv_i64_minus_15(i64);
i64 srem_i64_2(i64);

static void check(u64 x) {
  assert(udiv_i32_7(x) == (u32)x / 7);
  assert(udiv_i32_14(x) == (u32)x / 14);
  assert(urem_i32_1000(x) == (u32)x % 1000);
  assert(sdiv_i32_7(x) == (i32)x / 7);
  assert(sdiv_i32_minus_8(x) == (i32)x / -8);
  assert(srem_i32_10(x) == (i32)x % 10);
  assert(udiv_i64_7(x) == (u64)x / 7);
  assert(urem_i64_1000000007(x) == (u64)x % 1000000007);
  assert(sdiv_i64_minus_15(x) == (i64)x / -15);
  assert(srem_i64_2(x) == (i64)x % 2);
}

int main(void) {
  for (int bit = 0; bit < 64; bit++)
    for (long near = -30; near <= 30; near++) check((1ul << bit) + near), check(-(1ul << bit) + near);
  puts("ok");
}
