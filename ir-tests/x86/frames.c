#include <assert.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>

long everything(long, long, long, long, long, long, long), depth_below(long);
void fill(long);
static int expects_overflow;

void inspect(char *fixed, long *varying, long a, long b, long c, long d, long count, long last) {
  assert((long)fixed % 128 == 0 && (long)varying % 64 == 0 && (char *)(varying + count) <= fixed);
  assert(a + b + c + d == 0 && last == -1);
}

long stack_depth(void) {
  void *frames[32];
  return backtrace(frames, 32);
}

void __stack_chk_fail(void) {
  assert(expects_overflow);
  puts("ok");
  exit(0);
}

int main(void) {
  assert(everything(1, 0, 0, 0, 0, 0, 10) == 15 && everything(9999, 0, 0, 0, 0, 0, 20) == 25);
  assert(depth_below(-4) == -1 && depth_below(100) == stack_depth() + 101);
  fill(16);
  expects_overflow = 1;
  fill(40);
  return 1;
}
