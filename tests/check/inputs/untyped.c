#include "types.h"

#define SET_NEXT(owner, value) ((owner)->next = (value))
#define SET_AS_MEANT(owner, value) ((owner)->next = (value)) /* gengc: plain */

cell *global, *globals[4];
pair global_pair;
char *program_name; /* gengc: plain */
_Atomic(cell *) shared;

void stores(cell *owner, cell *value, cell **out, cell *vector[]) {
    static cell *cached;
    owner->next = value;                   /* listed */
    (*owner).kids[1] = value;              /* listed */
    owner->items[2] = NULL;                /* listed */
    global = value;                        /* listed */
    globals[1] = value;                    /* listed */
    global_pair.left = value;              /* listed */
    cached = value;                        /* listed */
    *out = cached;                         /* listed */
    vector[1] = value;                     /* listed */
    *(void **)owner = value;               /* listed */
    SET_NEXT(owner, value);                /* listed */
    shared = value;                        /* listed */
    atomic_store(&shared, value);          /* listed */
    (void)atomic_exchange(&shared, value); /* listed */

    (void)__sync_lock_test_and_set(&global, value);       /* listed */
    (void)__sync_bool_compare_and_swap(out, NULL, value); /* listed */

    value = atomic_load(&shared);
    owner->number = 1;
    owner->callback = NULL;
    owner->handle = gc_hold(value, NULL);
    owner->text++;
    gc_assign(&owner->next, value);
    gc_assign(out, gc_new(cell));
    gc_store(owner, kids[0], value);
    gc_exchange(owner, &owner->next, value);
    gc_copy(owner->kids, value->kids, 2);
}

void locals(cell *value, pair given, pair *source) {
    cell *one, *several[2][2];
    nest deep;
    one = value;
    several[0][1] = one;
    **several = one;
    deep.pairs[1].left = several[0][1];
    given.right = value;
    deep.pairs[0] = *source;
    memcpy(&given, source, sizeof given);
    memcpy(several, source, sizeof *source);
    given.left->next = value;    /* listed */
    several[0][1]->next = value; /* listed */
}

void copies(pair *to, const pair *from, nest *nests, point *points, cell *owner, void *bytes,
            const void *any) {
    *to = *from;                                        /* listed */
    *to = (pair){0};                                    /* listed */
    nests[0] = nests[1];                                /* listed */
    memcpy(to, from, sizeof *to);                       /* listed */
    memcpy((void *)to, any, 16);                        /* listed */
    memcpy(&global_pair, any, 16);                      /* listed */
    memmove(owner->items + 1, owner->items, 8);         /* listed */
    memcpy(owner->kids, any, 16);                       /* listed */
    memcpy(bytes, from, 16);                            /* listed */
    memcpy(bytes, any, 16);                             /* listed */
    memcpy((char *)bytes + 8, any, 2 * sizeof(cell *)); /* listed */

    points[0] = points[1];
    nests->at = *points;
    memcpy(points, any, sizeof *points);
    memcpy(owner->name, any, 8);
    memcpy(bytes, "text", 5);
    memcpy(&owner->number, any, 8);
}

void allocations(cell *owner, cell *other) {
    owner->next = gc_malloc(sizeof(cell), owner, NULL);
    owner->next->kids[0] = (cell *)gc_calloc(1, sizeof(cell), owner->next, NULL);
    owner->text = gc_label(gc_strdup("text", owner), "text");
    owner->items = gc_realloc(owner->items, 64, owner);
    owner->items[0] = gc_malloc(sizeof(cell), owner->items, NULL);
    global = gc_malloc(sizeof(cell), GC_ROOT, NULL);

    owner->next = gc_malloc(sizeof(cell), NULL, NULL);        /* listed */
    owner->next = gc_malloc(sizeof(cell), other, NULL);       /* listed */
    owner->next->next = gc_malloc(sizeof(cell), owner, NULL); /* listed */
    owner->items[0] = gc_malloc(sizeof(cell), owner, NULL);   /* listed */
    owner->items = gc_realloc(other->items, 64, owner);       /* listed */
    owner->items = gc_realloc(owner->items, 64, NULL);        /* listed */
    global = gc_malloc(sizeof(cell), NULL, NULL);             /* listed */
}

void marks(cell *owner, cell *value, view *views) {
    owner->next = value; /* gengc: plain, since the list holds it */
    owner->next = value; /* listed */
    // Gengc:  Plain
    owner->next = value;
    owner->next = value; /* listed */
    owner->kids[0] = owner->number > 1000000 && value->number > 1000000 ? owner->next->next->next->next->next
                                                                        : value; /* gengc: plain */
    SET_AS_MEANT(owner, value);
    owner->log = stderr;
    owner->literal = "text";
    program_name = NULL;
    views->start = "text";
    views[0] = views[1];
}

// clang-format off
typedef struct { const char *literal; /* gengc: plain */
                 cell *owned; } first_marked;
typedef struct { cell *owned; const char *literal; /* gengc: plain */ } last_marked;
typedef struct { cell *one; cell *other; } all_marked; /* gengc: plain */

void marks_reach_no_further(cell *owner, first_marked *first, last_marked *last, all_marked *all) {
    first->literal = last->literal = "text";
    all->one = all->other = owner;
    first->owned = owner; /* listed */
    last->owned = owner;  /* listed */
    /* gengc: plain */ owner->next = owner;
    owner->next = owner;       /* listed */
    if ((owner->next = owner)) /* listed */
        owner->next = NULL;    /* gengc: plain */
}
// clang-format on

/* Its GC_TYPE is in the other file. */
void typed_elsewhere(record *typed) {
    typed->previous = NULL;
    typed->next = NULL; /* listed */
}
