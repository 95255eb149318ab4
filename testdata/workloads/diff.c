// diffseq (Debian: gnulib): Myers's shortest edit script, as GNU diff finds it.
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include "check.h"

#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define ELEMENT short
#define EQUAL(a, b) ((a) == (b))
#define OFFSET ptrdiff_t
#define EXTRA_CONTEXT_FIELDS
#define NOTE_DELETE(context, at) mix(2 * (at))
#define NOTE_INSERT(context, at) mix(2 * (at) + 1)
#define USE_HEURISTIC
#include "/usr/share/gnulib/lib/diffseq.h"

enum { LINES = 6000 };
static short before[LINES], after[2 * LINES];
static ptrdiff_t diagonals[2][3 * LINES + 3];

int main(void) {
    for (int round = 0; round < 2 * SCALE; round++) {
        int length = 0;
        for (int i = 0; i < LINES; i++) {
            before[i] = rng() % 40;
            if (rng() % 10) after[length++] = before[i];
            if (rng() % 10 == 0) after[length++] = rng() % 40;
        }
        struct context context = {.xvec = before, .yvec = after, .heuristic = round % 2, .too_expensive = 4096,
                                  .fdiag = diagonals[0] + length + 1, .bdiag = diagonals[1] + length + 1};
        compareseq(0, LINES, 0, length, false, &context);
    }
    return report("diff");
}
