/* What the interleaved test asserts. It reads the heap's insides, since a call would be one more step of the
 * thread's, at which another could take over. */
#include "collect/heap.h"
#include "interleaved.h"
#include "support/require.h"

static const node *living_node(const void *object) {
    const node *const found = node_find(&w.heap->graph.payloads, object);
    require(found != NULL && !node_is_doomed(&w.heap->graph.marks, found));
    return found;
}

static void check_buffer(const buffer *bytes) {
    if (bytes->start && bytes != w.resizing) {
        living_node(bytes->start);
        require(*bytes->start == bytes->stamp);
    }
}

static void check_item(const item *subject) {
    const node *const found = living_node(subject);
    const node *const ref = subject->ref ? living_node(subject->ref) : NULL;
    const finalizer_record *const record = finalizer_of(&w.heap->finalizers, &w.heap->graph, found);
    require(subject->was_dead || !record || !record->is_waiting);
    require(subject->was_dead || !ref || weak_payload_of(ref)->referent->target == found);
    check_buffer(&subject->bytes);
}

/* NOLINTNEXTLINE(misc-no-recursion): the heap has a few hundred objects at most. */
static void visit(item *subject, bool revives) {
    if (subject == NULL) {
        return;
    }
    living_node(subject);
    if (subject->visited == w.visits) {
        return;
    }
    subject->visited = w.visits;
    subject->was_dead |= revives;
    check_item(subject);
    for (size_t i = 0; i < FIELDS; i++) {
        visit(subject->raced[i], revives);
    }
    visit(subject->guarded, revives);
    visit(subject->slot.pointer, revives);
    if (subject->row && subject != w.changing_row) {
        living_node(subject->row);
        for (size_t i = 0; i < COUNT_OF(row_spots) && row_spots[i] < subject->row_length; i++) {
            visit(subject->row[row_spots[i]], revives);
        }
    }
}

static void check_references(const reference *references, size_t count) {
    for (size_t i = 0; i < count; i++) {
        visit(references[i].address, false);
        require(!references[i].address || references[i].address->serial == references[i].serial);
    }
}

void check_reachable(void) {
    w.visits++;
    for (size_t i = 0; i < TURN_THREADS; i++) {
        check_references(w.players[i].held, w.players[i].count);
        check_references(&w.players[i].by_local, 1);
    }
    for (size_t i = 0; i < PLACES; i++) {
        visit(w.table[i], false);
    }
    visit(w.shelf, false);
    check_references(w.by_handles, PLACES);
    check_references(w.by_slots, PLACES);
    check_references(w.by_pairs, PLACES);
    check_references(w.by_globals, PLACES);
    check_references(w.by_coroutines, PLACES);
}

void check_unreachable(const item *subject) {
    check_reachable();
    require(subject->visited != w.visits);
}

void note_revival(item *subject) {
    check_reachable();
    visit(subject, true);
}
