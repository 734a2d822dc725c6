#include <assert.h>
#include <fenv.h>
#include <stdio.h>

long place_of_maximum(int *, long);
unsigned stir(int *, long);
int rounding(void);

int main(void) {
  int values[] = {-7, 3, 2, 9, -1, 9, 4};
  assert(place_of_maximum(values, 7) == 3 && place_of_maximum(values, 3) == 1);
  unsigned state = 1;
  for (int at = 0; at < 7; at++) state = state * state + 2 * values[at] + at;
  assert(stir(values, 7) == state);
  int modes[] = {FE_TOWARDZERO, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
  for (int mode = 0; mode < 4; mode++) assert(fesetround(modes[mode]) == 0 && rounding() == mode);
  puts("ok");
}
