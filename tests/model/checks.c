#include "checks.h"

#include "entries.h"

#include "memory/system.h"
#include "pattern.h"
#include "reach.h"
#include "suspicion.h"

#include <errno.h>
#include <inttypes.h>

enum { BYTES_PER_EFFORT = 256 };

void check_payload(const model *m, const object *subject) {
    if (subject->kind == PLAIN) {
        REQUIRE(m, gc_size(subject->address) == subject->usable, "#%u changed size", subject->serial);
        REQUIRE(m, pattern_matches(subject, subject->address, subject->usable), "#%u was overwritten",
                subject->serial);
    }
    for (size_t i = 0; i < subject->field_count; i++) {
        REQUIRE(m, ((void *const *)subject->address)[i] == subject->fields[i].value,
                "field %zu of #%u is wrong", i, subject->serial);
    }
}

void check_intact(const model *m, object *subject) {
    REQUIRE(m, gc_owns(subject->address), "live #%u was reclaimed", subject->serial);
    const bool old = gc_is_old(subject->address);
    REQUIRE(m, old || !subject->seen_old, "old #%u is young again", subject->serial);
    subject->seen_old = old;
    check_payload(m, subject);
}

/* Learns which dead objects have gone, and which of the others are old. */
static void observe(model *m) {
    for (size_t i = 0; i < m->present.count; i++) {
        object *const each = m->present.items[i];
        if (each->state == REACHABLE || each->state == RETAINED) {
            check_intact(m, each);
        } else if (each->state == DEAD && gc_owns(each->address)) {
            /* In a shared heap it may go at any moment, and must not be an argument. */
            each->seen_old = !m->is_shared && gc_is_old(each->address);
        } else if (each->state == DEAD) {
            object_reclaimed(m, each);
        }
    }
}

static bool collector_is_at_rest(void) {
    const gc_statistics now = gc_stats();
    return now.major_active == 0 && now.pending_finalizers == 0;
}

static void check_pending_finalizers(model *m) {
    const bool at_rest = collector_is_at_rest();
    uint64_t least = 0;
    uint64_t most = 0;
    for (size_t i = 0; i < m->present.count; i++) {
        object *const each = m->present.items[i];
        least += each->finalizer.due;
        most += each->finalizer.suspect != 0;
        if (at_rest && each->state == REACHABLE) {
            each->finalizer.suspect = 0;
        }
    }
    for (size_t i = 0; i < m->destructible.count; i++) {
        const liveness state = ((const object *)m->destructible.items[i])->state;
        least += state == RECLAIMED;
        most += state == RECLAIMED || (state == DEAD && m->is_shared);
    }
    const uint64_t pending = gc_stats().pending_finalizers;
    REQUIRE(m, least <= pending && pending <= most,
            "%" PRIu64 " finalizers wait, not %" PRIu64 " to %" PRIu64, pending, least, most);
}

/* The scheduler skips majors, and refuses memory, on the strength of this. */
static void check_garbage_is_suspected(const model *m) {
    const bool rules_out_garbage = !m->is_shared && collector_rules_out_garbage();
    for (size_t i = 0; rules_out_garbage && !m->scarce && i < m->present.count; i++) {
        const object *const each = m->present.items[i];
        REQUIRE(m, each->state != DEAD, "nothing suspects that #%u is dead", each->serial);
    }
}

void check_heap(model *m) {
    observe(m);
    check_payload(m, &m->outside[0]);
    check_payload(m, &m->outside[1]);
    check_garbage_is_suspected(m);
    uint64_t live = 0;
    for (size_t i = 0; i < m->present.count; i++) {
        live += ((const object *)m->present.items[i])->state <= RETAINED;
    }
    const gc_statistics now = gc_stats();
    m->effort += now.bytes / BYTES_PER_EFFORT;
    /* The figures of a shared heap leave out what other threads have not handed over. */
    REQUIRE(m, now.objects >= live || m->is_shared, "%" PRIu64 " objects, but %" PRIu64 " live", now.objects,
            live);
    REQUIRE(m, now.young_objects <= now.objects && now.old_objects == now.objects - now.young_objects,
            "the generations do not add up");
    REQUIRE(m, now.bytes <= now.committed_bytes, "more bytes are in use than committed");
    if (m->window != EXIT_FINALIZERS) {
        check_pending_finalizers(m);
    }
    for (size_t i = 0; i < m->handles.count; i++) {
        const handle *const each = m->handles.items[i];
        REQUIRE(m, gc_handle_get(each->real) == each->target->address, "a handle lost #%u",
                each->target->serial);
    }
    reach_update(m);
}

void check_invariants(const model *m) {
    REQUIRE(m, gc_verify() == 0, "gc_verify found problems");
}

bool check_status(const model *m, gc_error status) {
    if (status != GC_OK) {
        const bool explained =
            system_failures() != m->failures_before || gc_get_option(GC_OPT_HARD_LIMIT) > 0;
        REQUIRE(m, status == GC_ERR_NO_MEMORY && explained, "refused: %s", gc_strerror(status));
        model_trace(m, "out of memory");
    }
    return status == GC_OK;
}

bool check_allocation(const model *m, const void *result) {
    REQUIRE(m, result != NULL || errno == ENOMEM, "NULL without ENOMEM");
    return check_status(m, result != NULL ? GC_OK : GC_ERR_NO_MEMORY);
}

void check_doomed_are_gone(model *m) {
    observe(m);
    for (size_t i = 0; i < m->present.count; i++) {
        const object *const each = m->present.items[i];
        REQUIRE(m, m->scarce || !each->doomed || each->state == RECLAIMED, "dead #%u survived", each->serial);
    }
    reach_update(m);
}

/* An object whose finalizer waits is a root, and shelters what it reaches from the next collection. Which
 * objects wait is known only when none does. */
static void note_found_dead(model *m, object *found, moment batch) {
    if (!m->collection_is_fresh && (found->linked || found->finalizer.function == NULL)) {
        return;
    }
    if (m->collection_is_fresh) {
        entries_clear(m, found, batch);
    }
    if (found->finalizer.function != NULL && !found->finalizer.due) {
        found->finalizer.due = true;
        found->finalizer.batch = m->collection_is_fresh ? batch : 0;
    }
}

static void check_exact_count(const model *m, const object *container) {
    size_t least = 0;
    for (size_t i = 0; i < container->entries.count; i++) {
        least += container->kind == EPHEMERONS || ((const entry *)container->entries.items[i])->least > 0;
    }
    const size_t count = container->kind == EPHEMERONS ? gc_ephemerons_count(container->address)
                                                       : gc_weak_map_count(container->address);
    REQUIRE(m, least <= count && count <= container->entries.count, "#%u has %zu entries, not %zu to %zu",
            container->serial, count, least, container->entries.count);
}

static void check_full_collection(model *m) {
    check_doomed_are_gone(m);
    if (m->scarce) {
        return;
    }
    const moment batch = ++m->clock;
    uint64_t bytes = 0;
    uint64_t external = 0;
    for (size_t i = 0; i < m->present.count; i++) {
        object *const each = m->present.items[i];
        bytes += gc_size(each->address);
        external += each->external;
        if (each->state == RETAINED && m->window != EXIT_FINALIZERS) {
            note_found_dead(m, each, batch);
        }
    }
    const gc_statistics now = gc_stats();
    REQUIRE(m, now.objects == m->present.count, "%" PRIu64 " objects, not %zu", now.objects,
            m->present.count);
    REQUIRE(m, now.bytes == bytes, "%" PRIu64 " bytes, not %" PRIu64, now.bytes, bytes);
    REQUIRE(m, now.external_bytes == external, "%" PRIu64 " external bytes, not %" PRIu64, now.external_bytes,
            external);
    REQUIRE(m, now.major_active == 0, "a major is still under way");
    for (size_t i = 0; i < m->reachable.count; i++) {
        const object *const each = m->reachable.items[i];
        if (each->kind == WEAK_MAP || each->kind == EPHEMERONS) {
            check_exact_count(m, each);
        }
    }
}

void expect_full_collection(model *m) {
    reach_doom(m, false);
    m->collection_is_fresh = collector_is_at_rest();
    m->after_collection = check_full_collection;
}

void expect_minor_collection(model *m) {
    observe(m);
    reach_doom(m, true);
    /* In a shared heap it is only the calling thread's. */
    m->after_collection = m->is_shared ? NULL : check_doomed_are_gone;
}

void check_collection(model *m) {
    void (*const check)(model *) = m->after_collection;
    m->after_collection = NULL;
    if (check != NULL) {
        check(m);
    }
}

void check_window_is_open(const model *m) {
    REQUIRE(m, m->finalizing == NULL, "finalizers nest");
    REQUIRE(m, m->window != NO_FINALIZERS, "a finalizer ran in a call that may run none");
    REQUIRE(m, m->window != AUTOMATIC_FINALIZERS || gc_get_option(GC_OPT_AUTO_FINALIZERS) == 1,
            "a finalizer ran unasked in manual mode");
}

void check_none_due(const model *m) {
    for (size_t i = 0; i < m->destructible.count; i++) {
        const object *const each = m->destructible.items[i];
        REQUIRE(m, gc_owns(each->address), "the destructor of #%u did not run", each->serial);
    }
    for (size_t i = 0; i < m->present.count; i++) {
        const object *const each = m->present.items[i];
        REQUIRE(m, !each->finalizer.due, "the finalizer of #%u did not run", each->serial);
    }
}
