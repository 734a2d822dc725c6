#include <assert.h>
#include <stdio.h>

_Bool same_eleven(char *, char *), multiple_of_six(unsigned), no_multiple_of_twelve(long), signed_multiple_of_seven(int);
int order_of_four(char *, char *);

int main(void) {
  assert(same_eleven("hello world!", "hello world?") && !same_eleven("hello world", "hello worlD"));
  assert(!same_eleven("hello world", "jello world"));
  assert(order_of_four("abcz", "abda") < 0 && order_of_four("\xff" "aaa", "azzz") > 0 && !order_of_four("abcde", "abcdf"));
  for (int bit = 0; bit < 64; bit++)
    for (unsigned long near = -30; near != 30; near++) {
      unsigned long x = (near % 2 ? 1ul << bit : -(1ul << bit)) + near;
      assert(multiple_of_six(x) == ((unsigned)x % 6 == 0) && no_multiple_of_twelve(x) == ((long)x % 12 != 0));
      assert(signed_multiple_of_seven(x) == ((int)x % 7 == 0));
    }
  puts("ok");
}
