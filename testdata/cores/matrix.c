// Products of matrices, a transposition and a histogram: regular loops, and stores that are read back at once.
#include "rng.h"
enum { N = 24 };
static int16_t a[N][N], b[N][N];
static int32_t c[N][N];
static uint32_t seen[8];
int main(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) a[i][j] = next(), b[j][i] = next() >> 20;
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++) {
                int32_t sum = 0;
                for (int k = 0; k < N; k++) sum += a[i][k] * (uint32_t)b[k][j];
                c[j][i] = sum;
                seen[sum >> 9 & 7]++;
                a[i][j] ^= sum >> 12;
            }
    result = seen[3] + c[5][7];
    return 0;
}
