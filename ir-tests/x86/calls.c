#include <assert.h>
#include <stdio.h>

struct big { long words[40]; };
long double relay(void *, struct big *, long, double);
double sum_pairs(int, ...), thunk(int, ...);
long read_context(long *), spin(long, long, long, long, long, long, long, long);

void clobber_registers(void) {
  char text[64];
  snprintf(text, sizeof text, "%g %g %d %d %d", 1.5, 2.5, 1, 2, 3);
}

static long double callee(long a, long b, long c, __int128 d, long e, signed char f, __int128 g, struct big h,
                          long double i, double j) {
  assert(a == 1 && b == 2 && c == 3 && d == -5 && e == 6 && f == -5 && g == -5 && h.words[39] == 77);
  return i + j;
}

int main(void) {
  assert(relay(callee, &(struct big){.words[39] = 77}, -5, 1.25) == 2.5);
  assert(thunk(2, 3, 0.5, 4, 0.25) == 2.5);
  assert(thunk(10, 1, 1., 1, 2., 1, 3., 1, 4., 1, 5., 1, 6., 1, 7., 1, 8., 1, 9., 2, 10.) == 65);
  assert(read_context(&(long){42}) == 42);
  assert(spin(3000001, 0, 0, 0, 0, 0, 1, 10) == 9);
  puts("ok");
}
