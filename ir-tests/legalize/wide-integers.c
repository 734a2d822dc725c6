#include <assert.h>
#include <stdio.h>
#include <string.h>

typedef unsigned __int128 u128;
typedef __int128 i128;
u128 mix(u128, u128), high_product(u128, u128), high_product_at_2000_bits(u128, u128);
i128 quotient_at_200_bits(i128, i128), through_double(double);
_Bool overflows(i128, i128);
double scaled_to_double(i128);
void halve_three_bytes(unsigned char *);

static u128 expected_high_product(u128 a, u128 b) {
  u128 a0 = (unsigned long)a, a1 = a >> 64, b0 = (unsigned long)b, b1 = b >> 64;
  u128 middle = a1 * b0 + (a0 * b0 >> 64);
  return a1 * b1 + (middle >> 64) + ((a0 * b1 + (unsigned long)middle) >> 64);
}

int main(void) {
  u128 a = 1, b = 3;
  for (int round = 0; round < 500; round++) {
    a = a * 6364136223846793005u + b, b = (i128)(b * a + 12345) >> round % 100 | 2;
    u128 sum = a * b + a, up = sum << (b & 127), down = (i128)a >> (b & 127);
    i128 ignored;
    assert(mix(a, b) == ((i128)up < (i128)down ? up - down : sum));
    assert(high_product(a, b) == expected_high_product(a, b));
    assert(high_product_at_2000_bits(a, b) == expected_high_product(a, b));
    assert(quotient_at_200_bits(a, b) == (i128)a / (i128)b);
    assert(overflows(a, b) == __builtin_add_overflow((i128)a, (i128)b, &ignored));
    assert(scaled_to_double(b) == (double)(i128)b * 0x1p100);
    assert(through_double((double)(i128)b * 0x1p100) == (i128)(double)(i128)b);
  }
  unsigned char bytes[] = {2, 1, 0x80, 7};
  halve_three_bytes(bytes);
  assert(memcmp(bytes, "\x81\x00\xc0\x07", 4) == 0);
  puts("ok");
}
