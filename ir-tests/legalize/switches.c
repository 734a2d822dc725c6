#include <assert.h>
#include <limits.h>
#include <stdio.h>

int classify(int), hop(int, void **);

static int expected(int x) {
  if (x == INT_MIN || x == -2) return 1;
  if (x == -1 || x == 4) return 2;
  if (x == 0 || x == 1000 || x == 1007 || x == 1020 || x == 1021 || x == 1050) return 3;
  return x == 1 || x == INT_MAX ? 4 : 0;
}

int main(void) {
  for (unsigned x = -100; x != 1200; x++) {
    assert(classify(x) == expected(x));
    assert(classify(x + INT_MAX) == expected(x + INT_MAX));
  }
  void *next;
  assert(hop(4, &next) == 8 && hop(40, &next) == 40);
  puts("ok");
}
