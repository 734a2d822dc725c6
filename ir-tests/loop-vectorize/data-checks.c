#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

struct memory {
    long length;
    int *data;
};

int copy_and_sum(int *out, struct memory *memory, int *data, long count);

static jmp_buf handler;
static long stopped_at;
static int total, out[64];

void fail(long index, int sum) {
    stopped_at = index, total = sum;
    longjmp(handler, 1);
}

/* The elements end where readable memory does, so only the negative one keeps a longer count from faulting. */
static int is_right(int *end, long length, long negative, long count) {
    struct memory memory = {length, end - length};
    for (long i = 0; i < length; i++) memory.data[i] = i == negative ? -1 : i + 1;
    memset(out, 0, sizeof out);
    stopped_at = count;
    if (!setjmp(handler)) total = copy_and_sum(out, &memory, memory.data, count);
    long passed = negative < count ? negative : count;
    for (long i = 0; i < 64; i++)
        if (out[i] != (i <= negative && i < count ? memory.data[i] : 0)) return 0;
    return stopped_at == passed && total == passed * (passed + 1) / 2;
}

int main(void) {
    enum { PAGES = 1 << 16 };
    char *pages = mmap(0, 2 * PAGES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + PAGES, PAGES, PROT_NONE);
    for (long length = 1; length < 40; length++)
        for (long negative = 0; negative < length; negative++)
            for (long count = 1; count < 50; count++)
                if (!is_right((int *)(pages + PAGES), length, negative, count))
                    return printf("%ld %ld %ld\n", length, negative, count), 1;
    puts("ok");
}
