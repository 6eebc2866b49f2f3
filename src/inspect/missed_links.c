#include "inspect/missed_links.h"

#include "graph/payload.h"
#include "inspect/text.h"
#include "inspect/walk.h"
#include "memory/poison.h"

#include <errno.h>
#include <string.h>

/* In the walk's map, for a target that this search reported first. It is no id and no kind of root. */
enum { JUST_REPORTED = BLOCK_GRANULES - 1 };

typedef struct {
    heap_walk walk;
    const char *call;
    missed_filter filter;
    size_t reported;
} search;

static void check_pointer(search *state, const node *source, size_t offset, const void *pointer) {
    heap_walk *const walk = &state->walk;
    node *const target = node_find(walk->world, pointer);
    if (!target) {
        return;
    }
    uint32_t *const origin = node_map_at(&walk->reached_by, target);
    if (*origin == 0 && state->filter == MISSED_NEW) {
        if (node_has(target, NODE_REPORTED)) {
            return;
        }
        target->state |= NODE_REPORTED;
        *origin = JUST_REPORTED;
    }
    if (*origin == 0 || *origin == JUST_REPORTED) {
        const short_text source_name = text_shorten(walk_name(walk, source)->text, TEXT_PLAIN);
        const short_text target_name = text_shorten(walk_name(walk, target)->text, TEXT_PLAIN);
        state->reported++;
        report(&walk->world->errors, GC_ERR_VERIFY, state->call,
               "missed link: %s (%p) points at offset %zu to %s (%p), which nothing keeps alive",
               source_name.text, payload_of(walk->world, source), offset, target_name.text, pointer);
    }
}

/* It looks at a copy, so that Memcheck neither objects to unset bytes nor forgets about them. */
static void check_payload(search *state, const node *source) {
    const graph *const world = state->walk.world;
    const char *const bytes = payload_of(world, source);
    const size_t size = payload_size(world, source);
    for (size_t offset = 0; offset + sizeof(void *) <= size; offset += sizeof(void *)) {
        const void *word = NULL;
        memcpy((void *)&word, bytes + offset, sizeof word);
        if (world->memory.poisoned) {
            poison_allow((const void *)&word, sizeof word);
        }
        if (word) {
            check_pointer(state, source, offset, word);
        }
    }
}

size_t missed_links_report(collector *gc, const char *call, missed_filter filter) {
    const int saved_errno = errno;
    search state = {.call = call, .filter = filter};
    if (walk_open(&state.walk, gc)) {
        walk_add_finalizable(&state.walk);
        for (size_t i = 0; i < state.walk.live; i++) {
            node *const source = node_at(&gc->world, state.walk.order[i]);
            /* Tested first, so that frozen pages stay shared. */
            if (node_has(source, NODE_REPORTED)) {
                node_clear(source, NODE_REPORTED);
            }
            if (!node_has(source, NODE_CONTAINER)) {
                check_payload(&state, source);
            }
        }
    } else {
        report(&gc->world.errors, GC_ERR_NO_MEMORY, call, "no memory to look for missed links");
    }
    walk_close(&state.walk);
    errno = saved_errno;
    return state.reported;
}
