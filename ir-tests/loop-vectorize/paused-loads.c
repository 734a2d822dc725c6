#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

void add_broadcast(unsigned *out, unsigned *a, unsigned *b, long a_length, long b_length, long count);

enum { ROOM = 96, PAGES = 1 << 16 };

/* The last of the ROOM elements ends where readable memory does. */
static int is_right(unsigned *room, long out, long a, long b, long a_length, long b_length, long count) {
    static unsigned expected[ROOM];
    for (long i = 0; i < ROOM; i++) room[i] = expected[i] = i * i + 1;
    for (long i = 0; i < count; i++)
        expected[out + i] = expected[a + (a_length == 1 ? 0 : i)] + expected[b + (b_length == 1 ? 0 : i)];
    add_broadcast(room + out, room + a, room + b, a_length, b_length, count);
    return !memcmp(room, expected, sizeof expected);
}

int main(void) {
    char *pages = mmap(0, 2 * PAGES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + PAGES, PAGES, PROT_NONE);
    int all_right = 1;
    for (long count = 1; count < 42; count += 5)
        for (int repeats = 0; repeats < 4; repeats++) {
            long a_length = repeats & 1 ? 1 : count, b_length = repeats & 2 ? 1 : count;
            for (long a = 0; a + a_length <= ROOM; a++)
                all_right &= is_right((unsigned *)(pages + PAGES) - ROOM, 10, a, ROOM - b_length, a_length, b_length, count);
        }
    puts(all_right ? "ok" : "wrong");
}
