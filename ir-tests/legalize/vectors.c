#include <assert.h>
#include <stdio.h>
#include <string.h>

void scale_bytes(unsigned char *, unsigned char *), split_channels(short *, short *);
int negative_lanes(double *), sum_chosen(int *, int *, int);

int main(void) {
  unsigned char bytes[19], scaled[20] = {[19] = 42};
  for (int i = 0; i < 19; i++) bytes[i] = 14 * i;
  scale_bytes(scaled, bytes);
  for (int i = 0; i < 19; i++) assert(scaled[i] == (14000 * i / 777 < 256 ? 14000 * i / 777 : 255));
  assert(scaled[19] == 42);

  short pixels[24], planes[16];
  for (int i = 0; i < 24; i++) pixels[i] = 100 + i;
  split_channels(planes, pixels);
  for (int i = 0; i < 8; i++) assert(planes[i] == 100 + 3 * i && planes[8 + i] == 123 - 3 * i);

  assert(negative_lanes((double[]){-1, 0, 1, -2, 3, 4, 5, 6, -0.0, 7, -8, -9, -1}) == 0xc09);

  int table[] = {1, 20, 300, 4000}, indices[] = {3, 2, 1, 0, 1, 2, -1, -1};
  assert(sum_chosen(table, indices, 0xe5) == 4320);
  assert(memcmp(indices, (int[]){4000, 2, 20, 0, 1, 300, -1, -1}, sizeof indices) == 0);
  puts("ok");
}
