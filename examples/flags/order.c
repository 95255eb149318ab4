// Sorts numbers wider than a register of RV32. Prints "-5000000000 -1 0 7 4294967296 largest 9".
#include <stdio.h>

__attribute__((noinline)) static long largest(long a, long b) { return a > b ? a : b; }

__attribute__((noinline)) static void sort(long long *numbers, int count) {
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && numbers[j] < numbers[j - 1]; j--) {
            long long moved = numbers[j];
            numbers[j] = numbers[j - 1];
            numbers[j - 1] = moved;
        }
}

int main(int argc, char **argv) {
    long long numbers[] = {7, 1LL << 32, -1, -5000000000, 0};
    sort(numbers, 5);
    for (int i = 0; i < 5; i++) printf("%lld ", numbers[i]);
    printf("largest %ld\n", largest(argc, 9));
    return 0;
}
