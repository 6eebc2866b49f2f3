/* Fails each allocation of each command in turn. The command must then either succeed all the same, or reply
 * with an OOM error and leave every key as it was. */
#include "talk.h"

#include <assert.h>
#include <gengc/gc.h>
#include <stdlib.h>

static long allocations_left = -1; /* negative: none fails */
static bool stays_out;             /* whether those after the failed one fail too */
static bool has_failed;

static bool fails(void) {
    if (allocations_left < 0 || allocations_left-- > 0) {
        return false;
    }
    allocations_left = stays_out ? 0 : -1;
    has_failed = true;
    return true;
}

/* The linker sends the server's calls here. */
#define WRAP(name, parameters, arguments)                                                                    \
    void *__real_##name parameters;                                                                          \
    void *__wrap_##name parameters;                                                                          \
    void *__wrap_##name parameters {                                                                         \
        return fails() ? NULL : __real_##name arguments;                                                     \
    }
WRAP(gc_malloc, (size_t size, void *parent, gc_finalizer last), (size, parent, last))
WRAP(gc_calloc, (size_t count, size_t size, void *parent, gc_finalizer last), (count, size, parent, last))
WRAP(gc_realloc, (void *object, size_t size, void *parent), (object, size, parent))
WRAP(gc_new_labelled, (size_t size, const char *label), (size, label))
WRAP(gc_make_typed, (gc_type * type, size_t tail_count), (type, tail_count))
WRAP(gc_make_sized, (gc_type * type, size_t size), (type, size))
WRAP(gc_array_labelled, (size_t count, const char *label), (count, label))

/* The result lasts until the scope ends. */
static const char *ask(session *client, const char *requests) {
    char *bytes = NULL;
    size_t length = 0;
    FILE *const replies = open_memstream(&bytes, &length);
    talk(client, slice_of(requests), SIZE_MAX, replies);
    fclose(replies);
    const char *const copy = gc_strdup(bytes, NULL);
    free(bytes);
    return copy;
}

typedef struct {
    const char *reply;
    const char *before; /* what the keys held */
    const char *after;
} outcome;

static outcome attempt(const char *setup, const char *request, long allowed) {
    static const char look[] =
        "DBSIZE\nGET s\nGET a\nGET b\nLRANGE l 0 -1\nHGET h f\nHGET h g\nGET 0\nGET 511\n";
    session *const client = session_new(table_new(KIND_HASH));
    ask(client, setup);
    outcome result = {.before = ask(client, look)};
    has_failed = false;
    allocations_left = allowed;
    result.reply = ask(client, request);
    allocations_left = -1;
    result.after = ask(client, look);
    return result;
}

static void check(const char *setup, const char *request, bool may_be_refused) {
    GC_SCOPE;
    const outcome normal = attempt(setup, request, -1);
    int refusals = 0;
    for (int mode = 0; mode < 2; mode++) {
        stays_out = mode == 1;
        has_failed = true;
        for (long allowed = 0; has_failed; allowed++) {
            GC_SCOPE;
            const outcome result = attempt(setup, request, allowed);
            const bool refused = strncmp(result.reply, "-OOM", 4) == 0;
            refusals += refused ? 1 : 0;
            if (strcmp(result.after, refused ? result.before : normal.after) != 0 ||
                (!refused && strcmp(result.reply, normal.reply) != 0) || gc_verify() != 0) {
                fprintf(stderr, "%.40s: wrong after %ld allocations: %.80s\n", request, allowed,
                        result.reply);
                abort();
            }
        }
    }
    assert((refusals > 0) == may_be_refused);
}

static char *repeated(const char *start, const char *piece, size_t count, const char *end) {
    char *const text = gc_malloc(strlen(start) + count * strlen(piece) + strlen(end) + 1, NULL, NULL);
    char *next = stpcpy(text, start);
    for (size_t i = 0; i < count; i++) {
        next = stpcpy(next, piece);
    }
    stpcpy(next, end);
    return text;
}

int main(void) {
    static const char some_keys[] = "SET s 1\nRPUSH l x y\nHSET h f v\nSADD t m\n";
    static const char *const growing[] = {"SET s 2\n",        "SET a 2 GET\n",   "MSET s 2 a 3 b 4 a 5\n",
                                          "INCR s\n",         "LPUSH l a b c\n", "RPUSH l a b c\n",
                                          "HSET h f w g x\n", "SADD t m n o\n"};
    static const char *const others[] = {"DEL s l h\n", "FLUSHALL\n", "GET s\n",
                                         "LPOP l\n",    "RPOP l 2\n", "CONFIG SET hard_limit off\n"};
    assert(gc_init_with("minor=4K,major=64K,misuse=abort") == GC_OK);
    for (size_t i = 0; i < sizeof growing / sizeof *growing; i++) {
        check("", growing[i], true);
        check(some_keys, growing[i], true);
    }
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        check(some_keys, others[i], false);
    }

    /* The next key needs a larger directory and a new segment. */
    char full_table[512 * sizeof "SET 511 v\n"] = "";
    for (int key = 0; key < 512; key++) {
        sprintf(strchr(full_table, '\0'), "SET %d v\n", key);
    }
    check(full_table, "MSET a 1 b 2\n", true);

    /* Requests and replies that outgrow their buffers. */
    check(some_keys, repeated("*3\r\n$3\r\nSET\r\n$1\r\ns\r\n$300000\r\n", "x", 300000, "\r\n"), true);
    char *const long_list = repeated("RPUSH l ", "x", 10000, "\n");
    check(repeated("", long_list, 40, "GET s\n"), "LPOP l 39\n", true);
    gc_exit();
    return 0;
}
