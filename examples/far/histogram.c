// Counts into a table that starts just below 8 GiB and ends above it, from a 32-bit core.
//
//   rivet run -march=rv32imac_xfar examples/far/histogram.c
#include <rivet_far.h>
#include <stdio.h>

static const far_ptr counts = 0x200000000 - 4 * 'm', copy = 0xffff000000000001;

int main(void) {
    static const char text[] = "far pointers carry into the upper half";
    far_memmove(copy, far_from(text), sizeof text);

    for (far_ptr next = copy; far_load_u8(next); next++) {
        far_ptr count = counts + 4 * far_load_u8(next);
        far_store_u32(count, far_load_u32(count) + 1);
    }
    for (const char *letter = "aerz"; *letter; letter++) {
        far_ptr count = counts + 4 * *letter;
        printf("%c: %u at %#llx\n", *letter, (unsigned)far_load_u32(count), (unsigned long long)count);
    }
}
