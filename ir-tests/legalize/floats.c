#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

unsigned short add_twice(unsigned short, unsigned short), to_bfloat(double);
double minimum(double, double);
int saturate(float);
float from_unsigned(unsigned long);
unsigned long extended(long double, long double);

int main(void) {
  assert(add_twice(0x6800, 0x3c00) == 0x6800); /* 2048 + 1 + 1 */
  assert(to_bfloat(1 + 0x1p-8) == 0x3f80 && to_bfloat(1 + 0x1p-8 + 0x1p-40) == 0x3f81);
  assert(signbit(minimum(0.0, -0.0)) && signbit(minimum(-0.0, 0.0)) && minimum(2, -3) == -3);
  assert(isnan(minimum(NAN, 1)) && isnan(minimum(1, NAN)) && isnan(minimum(-1, -NAN)) && isnan(minimum(-NAN, -1)));
  assert(saturate(3e9f) == INT_MAX && saturate(-3e9f) == INT_MIN && saturate(NAN) == 0 && saturate(-2.5f) == -2);
  assert(from_unsigned(0x8000008000000001) == 0x1.000002p63f && from_unsigned(5) == 5);
  assert(extended(-0x1p64L + 4, 1) == ULONG_MAX - 2 && extended(-9, 2) == 5);
  puts("ok");
}
