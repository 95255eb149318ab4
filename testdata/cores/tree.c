// A search tree that outgrows a small cache: recursion, and loads of what was just loaded.
#include "rng.h"
struct node { struct node *side[2]; uint32_t key, count; };
static struct node pool[1200], *fresh = pool;
static struct node *insert(struct node *at, uint32_t key) {
    if (!at) { fresh->key = key; return fresh++; }
    if (key == at->key) at->count++;
    else at->side[key > at->key] = insert(at->side[key > at->key], key);
    return at;
}
static int height(struct node *at) {
    if (!at) return 0;
    int a = height(at->side[0]), b = height(at->side[1]);
    return 1 + (a > b ? a : b);
}
int main(void) {
    struct node *root = 0;
    for (int i = 0; i < 1200; i++) {
        root = insert(root, next() & 0xfff);
        if (i % 200 == 0) result += height(root);
    }
    return 0;
}
