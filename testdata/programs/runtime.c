// Uses all that the run-time glue gives to picolibc. Run as "PROGRAM one two" with GREETING=hello and
// "41 text" on standard input; it prints "runtime ok", leaves "kept" in unclosed.txt, and exits with status 3.
#define _POSIX_TIMERS 1
#define _POSIX_MONOTONIC_CLOCK 1
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? 0 : printf("line %d: %s\n", __LINE__, #condition))

static int constructed;
__attribute__((constructor)) static void construct(void) { constructed = getpid() > 0; }
__attribute__((destructor)) static void destruct(void) { printf(" ok\n"); }
static void at_exit(void) { printf("runtime"); }

_Thread_local int seeded = 7, zeroed;
_Thread_local _Alignas(256) char aligned[5000];

static void files(void) {
    char text[8] = "";
    struct stat info;
    fputs("kept", fopen("unclosed.txt", "w"));
    FILE *file = fopen("scratch.txt", "w");
    CHECK(file && fputs("abcdef", file) >= 0 && fclose(file) == 0);
    file = fopen("scratch.txt", "a");
    CHECK(file && fputs("g", file) >= 0 && fclose(file) == 0);
    CHECK(stat("scratch.txt", &info) == 0 && S_ISREG(info.st_mode) && info.st_size == 7 && info.st_mtime > 1e9);
    CHECK(open("scratch.txt", O_WRONLY | O_CREAT | O_EXCL, 0666) == -1 && errno == EEXIST);
    CHECK(mkdir("folder", 0777) == 0 && rename("scratch.txt", "folder/moved.txt") == 0);
    file = fopen("folder/moved.txt", "r");
    CHECK(file && fseek(file, -3, SEEK_END) == 0 && fread(text, 1, 7, file) == 3 && !strcmp(text, "efg") && feof(file));
    CHECK(fstat(fileno(file), &info) == 0 && info.st_size == 7 && !isatty(fileno(file)) && fclose(file) == 0);
    CHECK(rmdir("folder") == -1 && errno == ENOTEMPTY);
    CHECK(remove("folder/moved.txt") == 0 && rmdir("folder") == 0);
    CHECK(!fopen("scratch.txt", "r") && errno == ENOENT);
}

static void clocks(void) {
    struct timeval now;
    struct timespec precise;
    CHECK(gettimeofday(&now, NULL) == 0 && now.tv_usec < 1000000 && clock_gettime(CLOCK_REALTIME, &precise) == 0);
    long long later = (precise.tv_sec - now.tv_sec) * 1000000 + precise.tv_nsec / 1000 - now.tv_usec;
    CHECK(later >= 0 && later < 60000000 && time(NULL) > 1e9);
    CHECK(clock_gettime(CLOCK_MONOTONIC, &precise) == 0 && clock() < 600 * CLOCKS_PER_SEC);
}

static void atomics(void) {
    static _Atomic uint8_t byte = 250;
    static _Atomic int word = -1;
    static _Atomic uint64_t wide = 0xffffffff;
    static _Atomic struct triple { uint64_t a, b, c; } three;
    CHECK(atomic_fetch_add(&byte, 10) == 250 && byte == 4 && atomic_exchange(&word, 5) == -1 && (word |= 2) == 7);
    uint64_t expected = 0;
    CHECK(++wide == 1ull << 32 && !atomic_compare_exchange_strong(&wide, &expected, 9) && expected == 1ull << 32);
    CHECK(atomic_compare_exchange_strong(&wide, &expected, 9) && wide == 9);
    struct triple old = {0}, new = {1, 2, 3};
    CHECK(atomic_compare_exchange_strong(&three, &old, new) && !atomic_compare_exchange_strong(&three, &old, new) && old.c == 3);
    old.b = 8;
    CHECK(atomic_exchange(&three, old).b == 2 && atomic_load(&three).b == 8);
}

int main(int argc, char **argv, char **envp) {
    int number = 0;
    char word[8] = "";
    CHECK(constructed && atexit(at_exit) == 0);
    CHECK(argc == 3 && !strcmp(argv[2], "two") && !argv[3] && envp[0] && !strcmp(getenv("GREETING"), "hello"));
    CHECK(scanf("%d %7s", &number, word) == 2 && number == 41 && !strcmp(word, "text") && scanf("%d", &number) == EOF);
    char *volatile address = aligned;
    CHECK(seeded == 7 && zeroed == 0 && (uintptr_t)address % 256 == 0 && !address[4999]);
    char *volatile large = malloc(1 << 20), *volatile huge = malloc(SIZE_MAX - 65536);
    CHECK(large && !large[(1 << 20) - 1] && !huge);
    files();
    clocks();
    atomics();
    fputs("to stderr\n", stderr);
    return 3;
}
