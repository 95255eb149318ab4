// stb_sprintf (Debian: libstb-dev): variadic arguments, a large switch, and numbers to text.
#define STB_SPRINTF_IMPLEMENTATION
#define STB_SPRINTF_NOUNALIGNED
#include "stb/stb_sprintf.h"
#include "check.h"

int main(void) {
    static const char *const names[] = {"", "a", "seventeen letters", "a rather longer piece of text than that"};
    char line[400];
    for (int i = 0; i < 6000 * SCALE; i++) {
        int small = awkward() | 1; // the library negates INT_MIN
        long long wide = (long long)small * rng();
        double real = small / (1.0 + rng() % 100000);
        const char *name = names[i % 4];
        mix_bytes(line, stbsp_snprintf(line, sizeof line, "%d %08x %'lld %-24s|%.5s %#llo", small, small, wide, name, name, wide));
        mix_bytes(line, stbsp_snprintf(line, sizeof line, "%12.4f %e %g %a %c %b", real, real, real, real, 'a' + i % 26, i));
    }
    return report("format");
}
