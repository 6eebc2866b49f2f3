/* A million targets of weak references, which outlive them. */
#include "shape.h"

static gc_weak_ref **refs;

static void build(scene *stage) {
    refs = peer_new_table(stage->count, GC_ROOT);
    meter_skip(stage->run); /* max_pause does not cover zeroing a payload */
    for (size_t made = 0; made < stage->count; made++) {
        operation_begin();
        refs[made] = gc_weak_ref_new(peer_new_text(ITEM_BYTES, stage->holder, made), refs);
        operation_end(stage->run);
    }
}

static void check_dead(const scene *stage) {
    for (size_t index = 0; index < stage->count; index++) {
        process_require(gc_weak_ref_get(refs[index]) == NULL, "a weak reference was not cleared");
    }
    gc_link(GC_ROOT, refs, NULL);
    gc_scope_clear();
}

const shape the_shape = {.count = 1000000, .outliving = true, .build = build, .check_dead = check_dead};
