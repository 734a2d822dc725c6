#include <stdio.h>

typedef short lanes __attribute__((vector_size(16)));
lanes second(lanes, lanes);
lanes second_on_the_stack(double, double, double, double, double, double, double, double, lanes, lanes);

int main(void) {
    lanes last = second_on_the_stack(0, 0, 0, 0, 0, 0, 0, 0, (lanes){11}, (lanes){12});
    printf("%d %d\n", second((lanes){0}, (lanes){1, 2, 3})[2], last[0]);
}
