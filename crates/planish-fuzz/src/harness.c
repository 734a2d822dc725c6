/* Runs each program of an object in a process of its own, and prints its checksums on one line. It also stands in
   for Julia's runtime, without ever collecting: the interpreter judges roots and barriers. */
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

extern uint64_t (*const programs[])(uint64_t, uint64_t, uint64_t);

/* Without a signal mask, setjmp uses less than this on both targets. Julia's own passes leave room for no more. */
struct handler { uint64_t buffer[25]; void *frame; struct handler *previous; };
static struct thread { char unused[16]; void *page; char rest[64]; } thread = {.page = &thread};
static struct { char unused[152]; void *frame, *world; struct thread *thread; void *scope; struct handler *handler; }
    task = {.thread = &thread};

void *jl_get_pgcstack(void) { return &task.frame; }
void *ijl_gc_big_alloc(void *from, size_t size) { return (char *)calloc(1, size + 16) + 16; }
void *ijl_gc_small_alloc(void *from, int pool, int size) { return ijl_gc_big_alloc(from, size); }
void ijl_gc_queue_root(void *parent) {}
void ijl_gc_collect(void) {}
void ijl_enter_handler(void *of, struct handler *handler) { handler->frame = task.frame, handler->previous = task.handler; }
void ijl_pop_handler(void *of, int count) {
    while (count--) task.frame = task.handler->frame, task.handler = task.handler->previous;
}
void ijl_rethrow(void) { siglongjmp((void *)task.handler->buffer, 1); }

void raise_exception(void) {
    _Unwind_RaiseException(memset(aligned_alloc(16, 256), 0, 256));
    abort();
}

/* The arguments are the inputs, three for each call. */
int main(int count, char **arguments) {
    for (int index = 0; programs[index]; index++) {
        if (fork() == 0) {
            setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {.tv_sec = 1}}, NULL);
            for (char **in = arguments + 1; *in; in += 3)
                printf("%lx ", programs[index](strtoull(in[0], 0, 10), strtoull(in[1], 0, 10), strtoull(in[2], 0, 10)));
            exit(0);
        }
        int status;
        wait(&status);
        if (WIFSIGNALED(status)) printf("killed by signal %d", WTERMSIG(status));
        puts("");
        fflush(stdout);
    }
}
