/* Calls that read weak containers. A read settles a doubtful entry, and may bring a dead object back. */
#include "calls.h"
#include "checks.h"
#include "entries.h"
#include "map_key.h"
#include "pick.h"

static void take(model *m, object *expected, const void *result) {
    REQUIRE(m, result == expected->address, "the read gave %p and not #%u", result, expected->serial);
    REQUIRE(m, expected->state != RECLAIMED, "the read gave reclaimed #%u", expected->serial);
    model_trace(m, "read #%u", expected->serial);
    check_intact(m, expected);
    shadow_scope_hold(m, expected);
}

static void take_entry(model *m, const object *container, entry *found, void *result) {
    REQUIRE(m, found != NULL, "#%u gave %p (#%u), which it should not hold", container->serial, result,
            serial_of(object_at(m, result)));
    take(m, found->target, result);
    found->least = found->least > 0 ? found->least : 1;
}

static void take_absence(model *m, object *container, entry *missing) {
    if (missing != NULL) {
        REQUIRE(m, missing->least == 0, "#%u lost live #%u", container->serial, missing->target->serial);
        shadow_entry_remove(container, missing);
    }
}

static void take_lookup(model *m, object *container, entry *expected, void *result) {
    if (result != NULL) {
        take_entry(m, container, expected, result);
    } else {
        take_absence(m, container, expected);
    }
}

void call_weak_ref_get(model *m) {
    object *const ref = pick_kind(m, WEAK_REF);
    if (ref != NULL) {
        entry *const expected = ref->entries.count > 0 ? vector_last(&ref->entries) : NULL;
        take_lookup(m, ref, expected, gc_weak_ref_get(ref->address));
    }
}

void call_weak_set_any(model *m) {
    object *const set = pick_kind(m, WEAK_SET);
    if (set == NULL) {
        return;
    }
    void *const member = gc_weak_next(set->address, NULL);
    if (member != NULL) {
        take_entry(m, set, entry_for_target(set, object_at(m, member)), member);
    }
    while (member == NULL && set->entries.count > 0) {
        take_absence(m, set, vector_last(&set->entries));
    }
}

static const entry *pick_entry_or_none(model *m, const object *container) {
    const size_t index = choose_below(&m->source, container->entries.count + 1);
    return index < container->entries.count ? container->entries.items[index] : NULL;
}

static void check_count(const model *m, const object *container, size_t count) {
    size_t least = 0;
    for (size_t i = 0; i < container->entries.count; i++) {
        least += ((const entry *)container->entries.items[i])->least;
    }
    REQUIRE(m, count >= least, "#%u counts %zu entries, but %zu live", container->serial, count, least);
}

void call_weak_map_get(model *m) {
    object *const map = pick_kind(m, WEAK_MAP);
    if (map != NULL) {
        const entry *const chosen = pick_entry_or_none(m, map);
        const uint32_t number =
            chosen != NULL ? chosen->map_key : (uint32_t)choose_magnitude(&m->source, COMMON_MAP_KEY_BITS);
        const map_key key = map_key_from_number(number);
        take_lookup(m, map, entry_for_map_key(map, number),
                    gc_weak_map_get(map->address, key.bytes, key.length));
        check_count(m, map, gc_weak_map_count(map->address));
    }
}

void call_ephemerons_get(model *m) {
    const object *const table = pick_kind(m, EPHEMERONS);
    if (table == NULL) {
        return;
    }
    const entry *const chosen = pick_entry_or_none(m, table);
    const object *const key =
        chosen != NULL && chosen->target->state == REACHABLE ? chosen->target : pick_object(m);
    const entry *const expected = entry_for_target(table, key);
    const void *const value = gc_ephemerons_get(table->address, key->address);
    if (expected != NULL) {
        take(m, expected->dependent, value);
    } else {
        REQUIRE(m, value == NULL, "#%u has a value for #%u", table->serial, key->serial);
    }
    check_count(m, table, gc_ephemerons_count(table->address));
}

static entry *next_in_set(model *m, object *set) {
    int cursor = (int)set->cursor;
    void *const member = gc_weak_next(set->address, &cursor);
    set->cursor = (unsigned)cursor;
    if (member == NULL) {
        return NULL;
    }
    entry *const found = entry_for_target(set, object_at(m, member));
    take_entry(m, set, found, member);
    return found;
}

static entry *next_in_map(model *m, object *map) {
    const void *bytes = NULL;
    size_t length = 0;
    void *const value = gc_weak_map_next(map->address, &map->cursor, &bytes, &length);
    if (value == NULL) {
        return NULL;
    }
    const uint32_t number = map_key_number(bytes, length);
    const map_key key = map_key_from_number(number);
    REQUIRE(m, length == key.length && (length == 0 || memcmp(bytes, key.bytes, length) == 0),
            "a key of #%u changed", map->serial);
    entry *const found = entry_for_map_key(map, number);
    take_entry(m, map, found, value);
    return found;
}

static entry *next_in_ephemerons(model *m, object *table) {
    void *key = NULL;
    const void *const value = gc_ephemerons_next(table->address, &table->cursor, &key);
    if (value == NULL) {
        return NULL;
    }
    entry *const found = entry_for_target(table, object_at(m, key));
    take_entry(m, table, found, key);
    take(m, found->dependent, value);
    return found;
}

static void iteration_start(object *container) {
    container->iterating = true;
    container->cursor = 0;
    for (size_t i = 0; i < container->entries.count; i++) {
        entry *const each = container->entries.items[i];
        each->owed = each->least > 0;
        each->seen = false;
    }
}

static void iteration_end(const model *m, object *container) {
    container->iterating = false;
    for (size_t i = 0; i < container->entries.count; i++) {
        const entry *const each = container->entries.items[i];
        REQUIRE(m, !each->owed, "the iteration of #%u skipped #%u", container->serial, each->target->serial);
    }
}

/* Each container has one iteration, which goes on across whatever other calls come between. */
static void iterate(model *m, size_t steps) {
    static const object_kind kinds[] = {WEAK_SET, WEAK_MAP, EPHEMERONS};
    static entry *(*const next[])(model *, object *) = {
        [WEAK_SET] = next_in_set, [WEAK_MAP] = next_in_map, [EPHEMERONS] = next_in_ephemerons};
    object *const container = pick_kind(m, CHOOSE_FROM(&m->source, kinds));
    if (container == NULL) {
        return;
    }
    model_trace(m, "%s #%u", container->iterating ? "go on in" : "start on", container->serial);
    if (!container->iterating) {
        iteration_start(container);
    }
    for (; steps > 0; steps--) {
        entry *const found = next[container->kind](m, container);
        if (found == NULL) {
            iteration_end(m, container);
            return;
        }
        REQUIRE(m, !found->seen, "the iteration of #%u repeated #%u", container->serial,
                found->target->serial);
        found->seen = true;
        found->owed = false;
    }
}

void call_iterate(model *m) {
    iterate(m, 1 + choose_magnitude(&m->source, 3));
}

void call_iterate_to_end(model *m) {
    iterate(m, SIZE_MAX);
}
