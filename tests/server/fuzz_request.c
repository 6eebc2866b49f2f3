/* Any bytes may be sent to a session. The collector must report nothing, the replies must not depend on how
 * the bytes are cut into packets, and nothing may be left once the session and its keys are dropped. */
#include "talk.h"

#include <assert.h>
#include <gengc/gc.h>
#include <stdlib.h>

typedef struct {
    char *bytes;
    size_t length;
} transcript;

static void fail(gc_error error, const char *message, void *context) {
    (void)context;
    if (error != GC_ERR_NO_MEMORY) {
        fprintf(stderr, "%s\n", message);
        abort();
    }
}

/* Reports hold addresses and times, and under a limit the collector may keep objects for good. Escapes
 * and quotes could spell any command. */
static bool touches_collector(slice input) {
    static const char *const words[] = {"info", "metrics", "gc", "config", "\\", "\"", "'"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        const size_t length = strlen(words[i]);
        for (size_t at = 0; at + length <= input.length; at++) {
            if (slice_is((slice){input.bytes + at, length}, words[i])) {
                return true;
            }
        }
    }
    return false;
}

static transcript converse(slice input, size_t piece) {
    transcript said = {0};
    FILE *const replies = open_memstream(&said.bytes, &said.length);
    GC_SCOPE;
    session *const client = session_new(table_new(KIND_HASH));
    assert(replies != NULL && client != NULL && client->keys != NULL);
    talk(client, input, piece, replies);
    fclose(replies);
    return said;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const slice input = {(const char *)data, size};
    gc_on_error(fail, NULL);
    /* Making a heap costs more than most inputs, so one lasts until an input may have changed its options. */
    if (gc_heap_current() == NULL) {
        gc_init_with("minor=1K,major=256K,misuse=abort");
    }
    const transcript whole = converse(input, SIZE_MAX);
    if (touches_collector(input)) {
        assert(gc_verify() == 0);
        gc_exit();
    } else {
        const transcript cut = converse(input, 1 + size % 7);
        assert(whole.length == cut.length && memcmp(whole.bytes, cut.bytes, cut.length) == 0);
        free(cut.bytes);
        gc_collect();
        assert(gc_stats().objects == 0);
    }
    free(whole.bytes);
    return 0;
}
