#include <arm_neon.h>
#include <stdio.h>

typedef struct { float a, b, c; } triple;
typedef struct { __fp16 a, b, c; } halves;
typedef struct { long a, b; } pair;
typedef struct { long a, b, c; } large;

float aggregate_on_the_stack(float, float, float, float, float, float, triple, float, float *);
long pair_on_the_stack(long, long, long, long, long, long, long, pair);
__int128 wide(int, __int128);
large relay(void);
long variadic(int, __int128 *, double *, ...);
int forward(const char *, ...);
long with_context(long *);

large fill(halves h, float32x2_t v, int64x1_t one) {
    printf("%g%g%g%g%g ", h.a, h.b, h.c, v[0], v[1]);
    return (large){1, 2, one[0]};
}

int main(void) {
    float after, joined = aggregate_on_the_stack(0, 0, 0, 0, 0, 0, (triple){4, 5, 6}, 7, &after);
    printf("%g %g %ld\n", joined, after, pair_on_the_stack(0, 0, 0, 0, 0, 0, 0, (pair){8, 9}));
    __int128 both = wide(0, (__int128)5 << 64 | 6);
    printf("%ld %ld\n", (long)(both >> 64), (long)both);
    large filled = relay();
    printf("%ld %ld %ld\n", filled.a, filled.b, filled.c);
    double last;
    long sum = variadic(6, &both, &last, 1L, 2L, 3L, 10L, 20L, 30L, (__int128)10 << 64, 2.5);
    printf("%ld %ld %g\n", sum, (long)(both >> 64), last);
    forward("%d %g %ld\n", 42, 3.5, with_context(&(long){3}));
}
