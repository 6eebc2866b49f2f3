/* Every macro of the header in every form. This file is both C99 and C++11. */
#include <gengc/gc.h>

#include "expect.h"

typedef struct cell {
    struct cell *next;
    const char *text;
    void *slots[2];
    struct {
        const struct cell *peer;
    } inner;
} cell;

static uint64_t alive(void) {
    gc_collect();
    return gc_stats().objects;
}

static int evaluations;

/* Appends a digit to `evaluations`, which so records both how often and in what order. */
static cell *noted(int digit, cell *object) {
    evaluations = evaluations * 10 + digit;
    return object;
}

static int noted_index(int digit) {
    evaluations = evaluations * 10 + digit;
    return 1;
}

static void new_objects(void) {
    cell *fresh = gc_new(cell);
    EXPECT(fresh->next == NULL && fresh->inner.peer == NULL && gc_size(fresh) >= sizeof(cell));
    EXPECT(gc_new(struct cell)->text == NULL);
    EXPECT(*gc_new(const char *) == NULL);
    EXPECT(*gc_new(unsigned long) == 0);
    EXPECT(alive() == 4);
}

static void leave_with_nothing(void) {
    gc_enter();
    gc_new(cell);
    gc_leave();
    gc_enter();
    gc_new(cell);
    gc_leave(0);
    gc_enter();
    gc_new(cell);
    gc_leave(NULL);
    EXPECT(alive() == 0);
}

static void leave_with_survivors(void) {
    gc_enter();
    gc_new(cell);
    evaluations = 0;
    gc_leave(noted(1, gc_new(cell)));
    EXPECT(evaluations == 1 && alive() == 1);

    gc_enter();
    const char *text = gc_strdup("constant", NULL);
    gc_leave(gc_new(cell), text, NULL);
    EXPECT(alive() == 3);

    gc_enter();
    cell *missing = NULL;
    gc_leave(missing, gc_new(cell), 0, gc_new(int), 0);
    EXPECT(alive() == 5);
}

static void leave_as_a_function(void) {
    void *const end = NULL;
    gc_enter();
    (gc_leave)(gc_new(cell), gc_new(cell), end, gc_new(cell));
    EXPECT(alive() == 2);
}

static void store_into_each_kind_of_field(void) {
    cell *owner = gc_new(cell);
    gc_enter();
    gc_store(owner, next, gc_new(cell));
    gc_store(owner->next, next, gc_new(cell));
    gc_store(owner, text, gc_strdup("text", NULL));
    gc_store(owner, slots[1], gc_new(int));
    gc_store(owner, inner.peer, owner->next);
    gc_leave();
    EXPECT(alive() == 5);

    gc_enter();
    gc_store(owner, next, owner->next->next);
    gc_store(owner, inner.peer, NULL);
    gc_store(owner, text, 0);
    gc_leave();
    EXPECT(alive() == 3 && owner->text == NULL && owner->next->next == NULL);
}

static void store_evaluates_once_and_the_value_first(void) {
    cell *const owner = gc_new(cell);
    evaluations = 0;
    gc_store(noted(2, owner), slots[noted_index(3)], noted(1, owner));
    EXPECT(evaluations == 123 && owner->slots[1] == owner);
}

static void assign_into_each_kind_of_field(void) {
    static cell *global;
    cell *owner = gc_new(cell);
    gc_enter();
    evaluations = 0;
    gc_assign(&noted(1, owner)->next, noted(1, gc_new(cell)));
    gc_assign(&owner->text, "literal");
    gc_assign(&owner->slots[1], gc_new(int));
    gc_assign(&owner->inner.peer, owner->next);
    gc_assign(&global, gc_new(cell));
    gc_leave();
    EXPECT(evaluations == 11 && alive() == 4);

    gc_enter();
    gc_assign(&global, NULL);
    (gc_assign)(&owner->slots[1], NULL);
    gc_leave();
    EXPECT(alive() == 2 && global == NULL);
}

static cell *return_from_two_scopes(void) {
    GC_SCOPE;
    cell *result = gc_new(cell);
    gc_escape(result);
    GC_SCOPE;
    gc_new(cell);
    EXPECT(gc_depth() == 2);
    return result;
}

static void scopes_end_with_their_block(void) {
    for (int round = 0; round < 3; round++) {
        GC_SCOPE;
        gc_new(cell);
        if (round == 0) {
            continue;
        }
        {
            GC_SCOPE;
            gc_enter(); /* left open */
        }
        EXPECT(gc_depth() == 1);
        break;
    }
    EXPECT(gc_depth() == 0 && alive() == 0);
    const cell *result = return_from_two_scopes();
    EXPECT(alive() == 1 && gc_owns(result) == 1);
}

static void the_root_as_a_parent(void) {
    gc_enter();
    void *object = gc_malloc(8, GC_ROOT, NULL);
    gc_leave();
    EXPECT(alive() == 1);
    gc_enter();
    gc_link(GC_ROOT, object, NULL);
    gc_leave();
    EXPECT(alive() == 0);
}

typedef struct tree {
    struct tree *left;
    const char *name;
    struct {
        long number;
        struct tree *children[2];
    } inner;
} tree;
GC_TYPE(tree, left, name, inner.children);

typedef struct {
    double x;
} point;
GC_TYPE(point);

#define FOUR_TIMES(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
typedef struct {
    void *first, *last;
} crowded;
GC_TYPE(crowded, FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(first, first, first))),
        FOUR_TIMES(FOUR_TIMES(first, first, first)), FOUR_TIMES(first, first, first), first, first, first,
        last);

__extension__ typedef struct {
    size_t length;
    __extension__ tree *items[];
} forest;
GC_TYPE_WITH_TAIL(forest, items);

static void typed_objects(void) {
    size_t index = 0;
    gc_enter();
    forest *const all = gc_make_with_tail(forest, 3);
    point **const points = gc_array(point *, 2);
    gc_enter();
    tree *const top = gc_make_in(gc_make_in(all, items[index++], tree), inner.children[1], tree);
    char *const name = gc_malloc_in(top, name, 1);
    *name = 0;
    gc_assign(&points[1], gc_make(point));
    gc_store(top, left, gc_make(tree));
    crowded *const both = gc_make(crowded);
    (void)gc_malloc_in(both, last, index++);
    gc_scope_reset(both, "constant");
    gc_collect();
    EXPECT(index == 2 && alive() == 9 && all->items[0]->inner.children[1] == top && top->name == name);
    gc_scope_reset();
    gc_leave();
    gc_leave();
    EXPECT(alive() == 0);
}

static void calls_may_nest(void) {
    gc_enter();
    EXPECT(gc_keep(gc_malloc(8, gc_calloc(1, 8, gc_malloc(8, NULL, NULL), NULL), NULL)) != NULL &&
           alive() == 3);
    gc_leave();
}

static void raced_fields_keep_their_types(void) {
    static const double *number;
    static void *anything;
    const double *const *place = &number;
    gc_enter();
    double *const made = gc_new(double);
    *made = 2;
    EXPECT(gc_exchange(GENGC_NULL, &number, made) == GENGC_NULL);
    EXPECT(*gc_load(place++) > 1 && place == &number + 1);
    EXPECT(gc_compare_exchange(GENGC_NULL, &anything, GENGC_NULL, made));
    gc_exchange(GENGC_NULL, &number, GENGC_NULL);
    gc_leave();
    EXPECT(alive() == 1 && gc_load(&anything) == made);
}

int main(void) {
    void (*const cases[])(void) = {new_objects,
                                   leave_with_nothing,
                                   leave_with_survivors,
                                   leave_as_a_function,
                                   store_into_each_kind_of_field,
                                   store_evaluates_once_and_the_value_first,
                                   assign_into_each_kind_of_field,
                                   raced_fields_keep_their_types,
                                   scopes_end_with_their_block,
                                   typed_objects,
                                   calls_may_nest,
                                   the_root_as_a_parent};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        EXPECT(gc_init_with("misuse=abort") == GC_OK);
        cases[i]();
        EXPECT(gc_depth() == 0);
        gc_exit();
    }
    return 0;
}
