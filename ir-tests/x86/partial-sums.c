#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

int distance(unsigned char *, unsigned char *, long), dot(short *, unsigned char *), keep_lanes(unsigned char *, int *);
long count_above(unsigned char *);

int main(void) {
  unsigned char a[32], b[32];
  short weights[32];
  int apart = 8, above = 0, product = 0, lanes[8];
  for (int i = 0; i < 32; i++) {
    a[i] = 37 * i, b[i] = 250 - 11 * i, weights[i] = 30000 - 4000 * i;
    apart += abs(a[i] - b[i]), above += a[i] > 100, product += i < 16 ? weights[i] * b[i] : 0;
  }
  assert(distance(a, b, 32) == apart && count_above(a) == above && dot(weights, b) == product);
  assert(keep_lanes(a, lanes) == 788 && lanes[1] == 38);
  puts("ok");
}
