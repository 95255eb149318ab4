// mini-gmp (Debian: gnulib): long multiplication, division, roots and modular powers.
#include "/usr/share/gnulib/lib/mini-gmp.c"
#include "check.h"

static void mix_number(const mpz_t number) {
    char *digits = mpz_get_str(NULL, 10, number);
    mix_bytes(digits, strlen(digits));
    free(digits);
}

static void draw(mpz_t number, int words) {
    mpz_set_ui(number, 1);
    while (words--) mpz_mul_2exp(number, number, 32), mpz_add_ui(number, number, rng());
}

int main(void) {
    mpz_t a, b, c, result;
    mpz_init(a), mpz_init(b), mpz_init(c), mpz_init(result);
    for (int i = 0; i < 2 * SCALE; i++) {
        draw(a, 32), draw(b, 32), draw(c, 32);
        mpz_powm(result, a, b, c), mix_number(result);
        mpz_gcdext(result, a, b, b, c), mix_number(a);
        mpz_fac_ui(a, 1500 + i % 2), mix_number(a);
        mpz_sqrt(result, a), mix_number(result);
    }
    return report("bignum");
}
