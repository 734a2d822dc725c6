#include <setjmp.h>
#include <stdio.h>
#include <string.h>

void increment(int *items, long length, long first, long last);

static jmp_buf handler;
static long failed_at;
static int items[100];

void fail(long index) {
    failed_at = index;
    longjmp(handler, 1);
}

static int is_right(long length, long first, long last) {
    memset(items, 0, sizeof items);
    failed_at = -9;
    if (!setjmp(handler)) increment(items, length, first, last);
    long expected = first < 1 || first > length ? first : last > length ? length + 1 : -9;
    for (long i = 1; i <= 100; i++)
        if (items[i - 1] != (first >= 1 && i >= first && i <= last && i <= length)) return 0;
    return failed_at == expected;
}

int main(void) {
    for (long length = 0; length < 80; length++)
        for (long first = -1; first < 4; first++)
            for (long last = first; last < 90; last++)
                if (!is_right(length, first, last)) return printf("%ld %ld %ld\n", length, first, last), 1;
    puts("ok");
}
