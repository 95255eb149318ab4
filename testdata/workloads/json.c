// jsmn and uthash (Debian: libjsmn-dev, uthash-dev): tokenising, then a hash table and a list sort.
#define JSMN_PARENT_LINKS
#include "jsmn.h"
#include "uthash.h"
#include "check.h"

enum { RECORDS = 3000, TOKENS = 12 * RECORDS };
typedef struct { const char *text; int count; UT_hash_handle hh; } Word;

static char text[100 * RECORDS], *end;
static jsmntok_t tokens[TOKENS];
static Word words[TOKENS];

static void put(const char *piece) { while (*piece) *end++ = *piece++; }
static void put_word(char first, int letters, int length) { while (length--) *end++ = first + rng() % letters; }
static int by_count(const Word *a, const Word *b) { return b->count - a->count; }

int main(void) {
    for (int round = 0; round < 4 * SCALE; round++) {
        end = text;
        for (int i = 0; i < RECORDS; i++) {
            put(i ? ",\n {\"name\": \"" : "[{\"name\": \""), put_word('a', 6, 3 + i % 4);
            put("\", \"note\": \"\\u00e9\\n"), put_word('a', 3, 8);
            put("\", \"at\": ["), put_word('1', 9, 2), put(", true, "), put_word('1', 9, 4), put("]}");
        }
        put("]");
        jsmn_parser parser;
        jsmn_init(&parser);
        int count = jsmn_parse(&parser, text, end - text, tokens, TOKENS), used = 0;
        Word *table = NULL, *word, *next;
        for (jsmntok_t *token = tokens; token < tokens + count; token++) {
            if (token->type == JSMN_OBJECT || token->type == JSMN_ARRAY) continue;
            HASH_FIND(hh, table, text + token->start, token->end - token->start, word);
            if (!word) {
                word = &words[used++], word->text = text + token->start, word->count = 0;
                HASH_ADD_KEYPTR(hh, table, word->text, token->end - token->start, word);
            }
            word->count++;
        }
        HASH_SORT(table, by_count);
        HASH_ITER(hh, table, word, next) {
            mix_bytes(word->text, word->hh.keylen), mix(word->count);
            HASH_DEL(table, word);
        }
    }
    return report("json");
}
