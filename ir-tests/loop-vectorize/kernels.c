/* Runs each kernel beside a plain copy of it, for many counts and distances between its two arrays. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int64_t Kernel(void *, void *, int64_t);

#define KERNEL(name, type, start, body, result)                        \
    Kernel name;                                                       \
    static int64_t plain_##name(void *first, void *second, int64_t n) { \
        volatile type *a = first, *b = second;                         \
        int64_t s = start;                                             \
        for (int64_t i = 0; i < n; i++) { body; }                      \
        return result;                                                 \
    }

KERNEL(scale, uint32_t, 0, a[i] = b[i] * (uint32_t)i, s)
KERNEL(backwards, uint32_t, 0, s = b[n - i] ^ (uint32_t)i; a[n - i] = s, s)
KERNEL(guarded, int32_t, 0, if (b[i] > 0) a[i] = 1000000000 / b[i], s)
KERNEL(largest, int32_t, -5, if (b[i] > s) s = b[i], s)
KERNEL(differences, uint32_t, 7, uint32_t x = b[i]; a[i] = x - 2 * s; s = x, 0)
KERNEL(count, uint8_t, 3, s += b[i] < 100, s)
KERNEL(distance, uint8_t, 0, s += abs(b[i] - a[i]), s)
KERNEL(mean, uint8_t, 0, a[i] = (3 * b[i] + a[i]) >> 2, s)
KERNEL(swap_pairs, uint8_t, 0, uint8_t x = b[2 * i]; a[2 * i] = b[2 * i + 1]; a[2 * i + 1] = x, s)
KERNEL(thirds, uint32_t, 0, a[i] = b[3 * i] + b[3 * i + 1], s)
KERNEL(wrapping, uint32_t, 0, a[i + n] = (i + 2147483600) & 127, s)

enum { SIZE = 1400 };

static void compare(const char *name, Kernel *ours, Kernel *plain) {
    static const int gaps[] = {0, 1, -1, 3, -4, 7, -8, 15, -16, 31, -33, 64, -64, 480};
    static uint32_t start[SIZE], got[SIZE], wanted[SIZE];
    for (int i = 0; i < SIZE; i++) start[i] = i % 5 ? (uint32_t)rand() * 2654435761u : 0;
    for (int n = 1; n < 140; n++)
        for (unsigned k = 0; k < sizeof gaps / sizeof *gaps; k++) {
            memcpy(got, start, sizeof start);
            memcpy(wanted, start, sizeof start);
            int a = 100 + gaps[k];
            if (ours(got + a, got + 100, n) != plain(wanted + a, wanted + 100, n) || memcmp(got, wanted, sizeof got)) {
                printf("%s differs for count %d and gap %d\n", name, n, gaps[k]);
                exit(1);
            }
        }
}

#define COMPARE(name) compare(#name, name, plain_##name)

int main(void) {
    COMPARE(scale), COMPARE(backwards), COMPARE(guarded), COMPARE(largest), COMPARE(differences), COMPARE(count);
    COMPARE(distance), COMPARE(mean), COMPARE(swap_pairs), COMPARE(thirds), COMPARE(wrapping);
    puts("ok");
}
