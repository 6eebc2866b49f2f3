#include "graph/samples.h"

#include "memory/table.h"

#include <stdio.h>
#include <string.h>

/* A recursive program can have any number of call stacks. Past this many, which take at most 7 MiB, a new one
 * is cut to its innermost frame and has no name. The program's code has only so many of those. */
enum { WHOLE_ORIGINS_MAX = 8192 };

/* A node has one for each origin that has made or grown it. */
typedef struct sample {
    struct sample *next;
    sample_origin *from;
    sample_amount amount;
} sample;

void samples_init(sample_state *samples, note_state *notes) {
    samples->notes = notes;
}

static table_key origin_key(const uintptr_t *returns, size_t depth, const char *name) {
    const siphash_key fixed = {0};
    return (siphash(fixed, returns, depth * sizeof *returns) ^ siphash(fixed, name, strlen(name))) | 1;
}

/* NULL without memory. */
static sample_origin *origin_for(sample_state *samples, const call_stack *calls, const char *name) {
    space_state *const space = samples->notes->space;
    table *const origins = &samples->origins_by_hash;
    size_t depth = calls->depth;
    table_key key = origin_key(calls->returns, depth, name);
    if (origins->count >= WHOLE_ORIGINS_MAX && !table_find(origins, key)) {
        depth = 1;
        name = "";
        key = origin_key(calls->returns, depth, name);
    }
    sample_origin *const known = table_get(origins, key).pointer;
    if (known) {
        return known;
    }
    sample_origin *const fresh = space_alloc_raw(space, origin_size(depth), REFUSABLE);
    table_value *const place = fresh ? table_insert(&space->tables, origins, key) : NULL;
    if (!place) {
        space_free_raw(space, fresh, origin_size(depth));
        return NULL;
    }
    *fresh = (sample_origin){.depth = depth};
    (void)snprintf(fresh->name, sizeof fresh->name, "%s", name);
    memcpy(fresh->returns, calls->returns, depth * sizeof *fresh->returns);
    list_push_back(&samples->origins, &fresh->link);
    return place->pointer = fresh;
}

static sample *first_sample(const sample_state *samples, const node *owner) {
    const table_value *const note = note_find(samples->notes, owner, NOTE_SAMPLES);
    return note ? note->pointer : NULL;
}

/* NULL without memory. */
static sample *sample_for(sample_state *samples, node *owner, sample_origin *from) {
    sample *const first = first_sample(samples, owner);
    for (sample *known = first; known; known = known->next) {
        if (known->from == from) {
            return known;
        }
    }
    sample *const fresh = space_alloc(samples->notes->space, sizeof *fresh);
    if (!fresh || !note_set_number(samples->notes, owner, NOTE_SAMPLES, (uintptr_t)fresh)) {
        space_free(samples->notes->space, fresh, sizeof *fresh);
        return NULL;
    }
    *fresh = (sample){.next = first, .from = from};
    return fresh;
}

static void add(sample_amount *sum, sample_amount more) {
    sum->object_parts += more.object_parts;
    sum->bytes += more.bytes;
}

void sample_add(sample_state *samples, node *owner, const call_stack *calls, const char *name,
                sample_amount amount) {
    sample_origin *const from = origin_for(samples, calls, name ? name : "");
    sample *const taken = from ? sample_for(samples, owner, from) : NULL;
    if (taken) {
        add(&taken->amount, amount);
        add(&from->allocated, amount);
        add(&from->in_use, amount);
    }
}

void samples_shrink(const sample_state *samples, const node *owner, double share) {
    for (sample *each = first_sample(samples, owner); each; each = each->next) {
        const uint64_t lost = excess(each->amount.bytes, (uint64_t)((double)each->amount.bytes * share));
        each->amount.bytes -= lost;
        each->from->in_use.bytes -= lost;
    }
}

void samples_free(const sample_state *samples, const node *owner) {
    for (sample *next = first_sample(samples, owner); next;) {
        sample *const ended = next;
        next = ended->next;
        assert(ended->from->in_use.bytes >= ended->amount.bytes);
        ended->from->in_use.object_parts -= ended->amount.object_parts;
        ended->from->in_use.bytes -= ended->amount.bytes;
        space_free(samples->notes->space, ended, sizeof *ended);
    }
}
