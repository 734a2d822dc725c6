// `cargo xtask debugger` finds the lines below by their comments.
#include <stdio.h>

volatile int sink;

__attribute__((noinline)) void leaf(int x) {
  sink = x;
  sink = x * 3; // stop
}

static inline __attribute__((always_inline)) void inner(int x) {
  leaf(x + 1); // inner
  sink = 2;
}

static inline __attribute__((always_inline)) void outer(int x) {
  for (int i = 0; i < x; i++)
    inner(i); // outer
}

int main(int count, char **words) {
  outer(count + 4); // main
  printf("%d\n", sink);
}
