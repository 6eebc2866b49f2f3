#include "inspect/retained.h"

#include "graph/control.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Each live node has a claim, in the walk's map, which it passes on to its children. A claim goes from none
 * to one holder's, and from that to several. So no node is visited more than twice. Like `reached_by`, a
 * claim is never 0. */
enum { CLAIM_NONE = 1, CLAIM_SEVERAL, CLAIM_OF_FIRST_HOLDER };

typedef struct {
    retained_sizes *sizes;
    heap_walk *walk;
    void *by_hold;    /* a tree of <search.h> */
    cell_id *changed; /* nodes that have yet to pass their claim on */
    size_t changed_count;
    uint32_t passed; /* what the edges that are being followed claim */
    bool takes_only_unclaimed;
    bool has_memory;
} claim_search;

typedef enum { BY_KIND, BY_OBJECT, BY_SLOTS_OBJECT, BY_FIELD, BY_LABEL, BY_SCOPE } holder_identity;

static holder_identity identity_of(const edge *hold) {
    if (hold->kind != EDGE_HANDLE) {
        return hold->kind == EDGE_ROOT ? BY_OBJECT : hold->kind == EDGE_SCOPE ? BY_SCOPE : BY_KIND;
    }
    const handle_kind kind = hold->handle->kind;
    return kind == HANDLE_OF_FIELD ? BY_FIELD : kind == HANDLE_OF_SLOT ? BY_SLOTS_OBJECT : BY_LABEL;
}

bool retained_holds_one_object(const edge *hold) {
    const holder_identity identity = identity_of(hold);
    return identity == BY_OBJECT || identity == BY_SLOTS_OBJECT || identity == BY_FIELD;
}

static int compare_numbers(uintptr_t left, uintptr_t right) {
    return compare_addresses(&left, &right);
}

static int compare_holds(const void *left, const void *right) {
    const edge *const first = &((const holder_share *)left)->hold;
    const edge *const second = &((const holder_share *)right)->hold;
    const holder_identity identity = identity_of(first);
    if (identity != identity_of(second)) {
        return compare_numbers(identity, identity_of(second));
    }
    switch (identity) {
    case BY_KIND:
        return compare_numbers(first->kind, second->kind);
    case BY_FIELD:
        return compare_numbers((uintptr_t)first->handle->field, (uintptr_t)second->handle->field);
    case BY_LABEL:
        return strcmp(handle_label(first->handle), handle_label(second->handle));
    case BY_SCOPE:
        return first->stack == second->stack
                   ? compare_numbers(first->depth, second->depth)
                   : compare_numbers((uintptr_t)first->stack, (uintptr_t)second->stack);
    default:
        return compare_numbers((uintptr_t)first->target, (uintptr_t)second->target);
    }
}

/* NULL without memory. */
static const holder_share *share_of(claim_search *search, const edge *hold) {
    retained_sizes *const sizes = search->sizes;
    const holder_share wanted = {.hold = *hold, .number = (uint32_t)sizes->count};
    holder_share *const *const known = tfind(&wanted, &search->by_hold, compare_holds);
    if (known) {
        return *known;
    }
    holder_share **const holders =
        array_with_room((void *)sizes->holders, sizes->count, &sizes->capacity, sizeof *holders);
    if (!holders) {
        return NULL;
    }
    sizes->holders = holders;
    holder_share *const fresh = malloc(sizeof *fresh);
    if (!fresh) {
        return NULL;
    }
    *fresh = wanted;
    sizes->holders[sizes->count++] = fresh;
    return tsearch(fresh, &search->by_hold, compare_holds) ? fresh : NULL;
}

static void claim_target(void *context, const edge *found) {
    claim_search *const search = context;
    if (found->kind == EDGE_TABLE_TO_VALUE || !walk_follows(search->walk, found)) {
        return;
    }
    uint32_t *const claim = node_map_at(&search->walk->reached_by, found->target);
    if (*claim == CLAIM_NONE ||
        (*claim != search->passed && *claim != CLAIM_SEVERAL && !search->takes_only_unclaimed)) {
        *claim = *claim == CLAIM_NONE ? search->passed : CLAIM_SEVERAL;
        search->changed[search->changed_count++] = id_of(found->target);
    }
}

static void claim_for_holder(void *context, const edge *hold) {
    claim_search *const search = context;
    const holder_share *const share = search->has_memory ? share_of(search, hold) : NULL;
    search->has_memory = share != NULL;
    if (share) {
        search->passed = CLAIM_OF_FIRST_HOLDER + share->number;
        claim_target(search, hold);
    }
}

static void pass_claims_on(claim_search *search) {
    heap_walk *const walk = search->walk;
    while (search->changed_count > 0) {
        const node *const source = node_at(&walk->graph->space, search->changed[--search->changed_count]);
        search->passed = *node_map_at(&walk->reached_by, source);
        walk_edges(walk, source, (edge_visitor){claim_target, search});
    }
}

static void settle_claims(claim_search *search) {
    heap_walk *const walk = search->walk;
    for (size_t i = 0; i < walk->live; i++) {
        *node_map_at(&walk->reached_by, walk_node(walk, i)) = CLAIM_NONE;
    }
    for (edge_kind kind = EDGE_ROOT; kind < EDGE_ARMED; kind++) {
        /* Otherwise all that hangs from a frozen object would have several holders. */
        search->takes_only_unclaimed = kind == EDGE_PERMANENT;
        walk_roots(walk, kind, (edge_visitor){claim_for_holder, search});
        pass_claims_on(search);
    }
}

static int most_retained_first(const void *left, const void *right) {
    const holder_share *const first = *(holder_share *const *)left;
    const holder_share *const second = *(holder_share *const *)right;
    const int order = compare_numbers(tally_size(second->retained), tally_size(first->retained));
    return order ? order : compare_numbers(first->number, second->number);
}

static void leave_share(void *share) {
    (void)share;
}

bool retained_find(retained_sizes *sizes, heap_walk *walk) {
    *sizes = (retained_sizes){0};
    claim_search search = {
        .sizes = sizes, .walk = walk, .changed = malloc((2 * walk->live + 1) * sizeof *search.changed)};
    search.has_memory = search.changed != NULL;
    if (search.has_memory) {
        settle_claims(&search);
    }
    free(search.changed);
    tdestroy(search.by_hold, leave_share);
    if (!search.has_memory || sizes->count == 0) {
        return search.has_memory;
    }
    for (size_t i = 0; i < walk->live; i++) {
        const node *const subject = walk_node(walk, i);
        const uint32_t claim = *node_map_at(&walk->reached_by, subject);
        assert(claim != CLAIM_NONE);
        tally_increase(claim == CLAIM_SEVERAL ? &sizes->of_several
                                              : &sizes->holders[claim - CLAIM_OF_FIRST_HOLDER]->retained,
                       walk_tally_of(walk, subject));
    }
    qsort((void *)sizes->holders, sizes->count, sizeof *sizes->holders, most_retained_first);
    return true;
}

void retained_free(retained_sizes *sizes) {
    for (size_t i = 0; i < sizes->count; i++) {
        free(sizes->holders[i]);
    }
    free((void *)sizes->holders);
}
