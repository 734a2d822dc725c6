#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef int (*function)(int);
enum { FUNCTIONS = 3, TARGETS = 4 };
#define TAG 0x80000000u

extern const uint64_t jl_fvar_count_0;
extern function jl_fvar_ptrs_0[], jl_clone_ptrs_0[];
extern const int32_t jl_clone_slots_0[];
extern const uint32_t jl_clone_idxs_0[];
extern struct { long number; function volatile pointer; } table;
int alias(int);

static function chosen[TARGETS][FUNCTIONS];
static int started;

/* Loads one target, from nothing but the tables. */
static void load(int wanted) {
  const uint32_t *index = jl_clone_idxs_0;
  function *clone = jl_clone_ptrs_0;
  for (int target = 0; target <= wanted; target++) {
    uint32_t count = *index & ~TAG;
    int is_head = (*index++ & TAG) != 0;
    memcpy(chosen[target], !is_head ? chosen[*index++] : target ? clone : jl_fvar_ptrs_0, sizeof chosen[0]);
    if (is_head && target) clone += jl_fvar_count_0;
    for (; count; count--, index++) {
      uint32_t which = *index & ~TAG;
      if (!is_head) chosen[target][which] = *clone++;
      if (target != wanted || !(is_head || *index & TAG)) continue;
      for (int slot = 0; slot < jl_clone_slots_0[0]; slot++)
        if ((uint32_t)jl_clone_slots_0[1 + 2 * slot] == which)
          *(function *)((uintptr_t)jl_clone_slots_0 + jl_clone_slots_0[2 + 2 * slot]) = chosen[target][which];
    }
  }
}

void *ijl_autoinit_and_adopt_thread(void) {
  started++;
  load(0);
  return 0;
}

int main(void) {
  int first = alias(0);
  printf("before loading: started %d, alias %d\n", started, first);
  for (int target = 0; target < TARGETS; target++) {
    load(target);
    function *own = chosen[target];
    printf("target %d: listed %d, caller %d, table %d, alias %d, phi %d\n", target, own[0](0), own[1](10),
           table.pointer(0), alias(0), own[2](1));
  }
  return table.number != 5;
}
