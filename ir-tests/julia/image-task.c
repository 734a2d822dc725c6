#include <stdio.h>

static long getter(void) { return 1; }
static __thread volatile long own = 2;

long (*jl_pgcstack_func_slot)(void) = getter;
long jl_tls_offset;
long stack(void);

int main(void) {
  long by_function = stack();
  jl_tls_offset = (char *)&own - (char *)__builtin_thread_pointer();
  printf("by function %ld, by offset %ld\n", by_function, stack());
}
