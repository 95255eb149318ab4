// Searching and copying text a byte at a time: short loops that end early.
#include "rng.h"
static char text[3000], word[12], copy[64];
static __attribute__((noinline)) const char *find(const char *in, const char *what) {
    for (; *in; in++) {
        const char *a = in, *b = what;
        while (*b && *a == *b) a++, b++;
        if (!*b) return in;
    }
    return 0;
}
static __attribute__((noinline)) int upper(char *to, const char *from, int most) {
    int n = 0;
    for (; n < most && from[n] && from[n] != ' '; n++) to[n] = from[n] >= 'a' ? from[n] - 32 : from[n];
    return n;
}
int main(void) {
    for (int i = 0; i < 2999; i++) text[i] = next() % 7 ? 'a' + next() % 4 : ' ';
    for (int i = 0; i < 60; i++) {
        for (int k = 0; k < 5; k++) word[k] = 'a' + next() % 4;
        const char *at = find(text, word);
        result += upper(copy, at ? at : text, 63);
    }
    return 0;
}
