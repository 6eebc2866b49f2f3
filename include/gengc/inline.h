/* The common cases of allocation, scopes and stores, which are compiled into the program. <gengc/gc.h>
 * includes this, and nothing in it is for a program to name.
 *
 * Each gengc_try_NAME either does all of its call or changes nothing that matters. The library's function
 * does the rest, and reports misuse. The structs are the part of the library's state that these cases need,
 * so a change to them needs a new soname. */
#ifndef GENGC_INLINE_H
#define GENGC_INLINE_H

#ifdef __cplusplus
#define GENGC_INLINE inline __attribute__((always_inline))
#define GENGC_NULL nullptr
#define GENGC_CAST(type, value) static_cast<type>(value)
#define GENGC_REINTERPRET(type, value) reinterpret_cast<type>(value)
#else
/* A static function could not be used in a program's own `inline` one. */
#define GENGC_INLINE extern __inline __attribute__((gnu_inline, always_inline))
#define GENGC_NULL NULL
#define GENGC_CAST(type, value) ((type)(value))
#define GENGC_REINTERPRET(type, value) ((type)(value))
#endif

#define GENGC_LIKELY(condition) (__builtin_expect(!!(condition), 1) != 0)
#define GENGC_UNLIKELY(condition) (__builtin_expect(!!(condition), 0) != 0)
#define GENGC_ADDRESS(pointer) GENGC_REINTERPRET(uintptr_t, pointer)

/* The program may have declared any of the names below before. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

/* ---- What the library shows of a heap. docs/design.md explains the words. */

enum {
    GENGC_GRANULE = 16,
    GENGC_BLOCK = 1 << 16,
    GENGC_CLASSES = 50,
    GENGC_FINE_SIZE_MAX = 512, /* up to here each number of granules is a size class */
    GENGC_SMALL_SIZE_MAX = 1024,
    GENGC_MEDIUM_SIZE_MAX = 10240,
    GENGC_DEPTH_MAX = 1 << 24,
    GENGC_COST_OF_OLD_CHILD = 4
};

/* Bits 4 to 35 of a node's address. */
typedef struct gengc_id {
    uint32_t bits;
} gengc_id;

typedef struct gengc_node {
    gengc_id links[3];
    uint32_t state;
} gengc_node;

enum { GENGC_PLAIN = 1 << 0, GENGC_OLD = 1 << 1, GENGC_NOTED = 1 << 8, GENGC_TYPED = 1 << 12 };

/* A typed node has no links, and in their place says which words of its payload are declared fields. The
 * first two of these are its shape, which comes from its type. */
enum {
    GENGC_FIELD_BITS, /* a bit for each of the first GENGC_MAPPED_WORDS */
    GENGC_TYPE_CODE,  /* the number of its type, and in the low byte the word at which its tail starts */
    GENGC_WORDS,      /* how many it has */
    GENGC_MAPPED_WORDS = 32,
    GENGC_ARRAY_CODE = 1 << 8
};

typedef union gengc_shape {
    uint64_t whole;
    gengc_id parts[2];
} gengc_shape;

/* The cells of one size: begin ...new nodes... next ...free cells... limit ...unused... end */
typedef struct gengc_supply {
    gengc_node **next;
    gengc_node **limit;
    gengc_node **begin;
    gengc_node **end;
} gengc_supply;

/* Each scope's entries follow a marker, which saves the `base` of the scope around it. */
typedef struct gengc_scopes {
    gengc_id *entries;
    size_t top;
    size_t capacity;
    size_t base; /* 0 when the current scope has no marker */
    size_t watermark;
    size_t depth;
} gengc_scopes;

/* Tells what lies at an address without reading there. Blocks that lie 4 GiB apart share an entry, which
 * describes only one of them. All zeros knows no address. */
typedef struct gengc_map {
    uintptr_t floor; /* lower addresses are in no heap, or at least far from this one */
    uintptr_t limit;
    uint64_t factor[1 << 16];
    uint64_t term[1 << 16];
    uint16_t cell_size[1 << 16];
} gengc_map;

#define GENGC_CHECK_ORIGIN (~GENGC_CAST(uint64_t, 0) << 18)

typedef struct gengc_budget {
    ptrdiff_t bytes;      /* an allocation needs only that this is positive, so the last one overdraws it */
    ptrdiff_t young_work; /* that the next minor still has room for */
    size_t leave_margin;  /* a scope ends inline only if its base is further above the watermark */
    /* The payload of a cell that has been taken since the budget was renewed, or no bytes. Its fields are
     * usually the next to be assigned. No collection passes without a renewal, so the cell is still there. */
    void *newest;
    size_t newest_size;
} gengc_budget;

/* A store that the library checks and applies later. */
typedef struct gengc_store_entry {
    const void *owner; /* NULL for what is known to be a declared field of an old object */
    size_t offset;     /* of the field, if there is an owner */
    const void *prev;
    const void *now;
} gengc_store_entry;

typedef struct gengc_store_buffer {
    gengc_store_entry *next;
    const gengc_store_entry *end;
    /* Up to here gc_store appends without a look at its owner. That takes so few instructions that the
     * processor can overlap the cache misses of one operation with those of the next. */
    const gengc_store_entry *blind_end;
    size_t gain; /* what blind stores have lately saved. With 0, none waits. */
    /* The stores from here on were made in the current scope, which is to hold what they replaced. */
    const gengc_store_entry *in_scope;
    /* The tail of the old typed object, too large to find by the map, that was last stored into. */
    uintptr_t tail_start;
    size_t tail_bytes;
} gengc_store_buffer;

typedef struct gengc_mutator {
    gengc_budget budget;
    size_t size_limit; /* smaller objects may be allocated inline */
    gengc_scopes *scopes;
    const gengc_map *map;
    gengc_store_buffer stores;
    uint32_t home; /* the number of its heap in control blocks (uses.h), or 0 */
    gengc_supply supplies[GENGC_CLASSES];
    uint32_t cell_size[GENGC_CLASSES];
    uint8_t class_by_granules[GENGC_MEDIUM_SIZE_MAX / GENGC_GRANULE + 1];
} gengc_mutator;

/* Under AddressSanitizer only the library knows which fields may be read. And Clang's finds no use after
 * return in a function that has assembly. */
#ifdef __SANITIZE_ADDRESS__
#define GENGC_IS_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define GENGC_IS_SANITIZED
#endif
#endif

/* These two evaluate one of the attempts below, or else fail at once. */
#if defined(__OPTIMIZE__) && !defined(GENGC_NO_INLINE) && !defined(GENGC_PLUGIN) && defined(__LP64__) &&     \
    !defined(__clang_analyzer__) && !defined(GENGC_IS_SANITIZED) &&                                          \
    (defined(__x86_64__) || defined(__aarch64__))
#define GENGC_TRY(attempt) (attempt)
#define GENGC_TRY_NEW(attempt) (attempt)

/* Reads the library's thread-local variable gc_mutator. With no heap, or a shared one, that leads to a
 * mutator on which every attempt fails. A compiler might reuse the variable's address across a call, after
 * which a coroutine may be on another thread. So this is assembly. */
GENGC_INLINE gengc_mutator *gengc_current(void) {
    gengc_mutator *mutator;
#ifdef __x86_64__
    __asm__ __volatile__("{movq gc_mutator@gottpoff(%%rip), %0|mov %0, gc_mutator@gottpoff[rip]}\n\t"
                         "{movq %%fs:(%0), %0|mov %0, fs:[%0]}"
                         : "=r"(mutator));
#else
    void *thread;
    __asm__ __volatile__("adrp %0, :gottprel:gc_mutator\n\t"
                         "ldr %0, [%0, #:gottprel_lo12:gc_mutator]\n\t"
                         "mrs %1, tpidr_el0\n\t"
                         "ldr %0, [%1, %0]"
                         : "=r"(mutator), "=r"(thread));
#endif
    return mutator;
}
#else
#define GENGC_TRY(attempt) 0
#define GENGC_TRY_NEW(attempt) GENGC_CAST(void *, GENGC_NULL)
#endif

/* ---- From pointers to nodes. */

GENGC_INLINE void *gengc_unconst(const volatile void *pointer) {
    return GENGC_REINTERPRET(void *, GENGC_ADDRESS(pointer));
}

GENGC_INLINE gengc_id gengc_id_of(const void *cell) {
    const gengc_id id = {GENGC_CAST(uint32_t, GENGC_ADDRESS(cell) / GENGC_GRANULE)};
    return id;
}

GENGC_INLINE gengc_node *gengc_node_before(const void *payload) {
    return GENGC_REINTERPRET(gengc_node *, GENGC_ADDRESS(payload) - sizeof(gengc_node));
}

GENGC_INLINE size_t gengc_map_entry(uintptr_t address) {
    return GENGC_CAST(uint32_t, address) / GENGC_BLOCK;
}

/* True only if a payload starts at the address, in a block of nodes, so that the header before it may be
 * read.
 *
 * The factor is just above 2^64 divided by the cell size, so stepping by a whole cell overflows and adds very
 * little, while any other step adds a lot. The term puts the block's first payload at GENGC_CHECK_ORIGIN. Its
 * later payloads then land a little above that, and every other address below 2^48 lands under it. Higher
 * bits could overflow without a trace, so they are tested apart. */
GENGC_INLINE int gengc_follows_header(const gengc_map *map, uintptr_t address) {
    const size_t entry = gengc_map_entry(address);
    return GENGC_LIKELY(address < map->limit) &&
           GENGC_LIKELY(address * map->factor[entry] + map->term[entry] >= GENGC_CHECK_ORIGIN);
}

GENGC_INLINE int gengc_is_plain_object(const gengc_mutator *mutator, const void *pointer) {
    return gengc_follows_header(mutator->map, GENGC_ADDRESS(pointer)) &&
           GENGC_LIKELY(gengc_node_before(pointer)->state & GENGC_PLAIN);
}

/* True only of a value that stands for no object. NULL, small numbers and a program's constants usually do.
 */
GENGC_INLINE int gengc_is_foreign(const gengc_mutator *mutator, const void *value) {
    return GENGC_ADDRESS(value) < mutator->map->floor;
}

/* The start of the payload that the address lies in, if the map shows that. Otherwise NULL. */
GENGC_INLINE const void *gengc_owner_of(const gengc_map *map, uintptr_t address) {
    const size_t entry = gengc_map_entry(address);
    const size_t cell_size = map->cell_size[entry];
    const uint64_t in_block = address % GENGC_BLOCK;
    const uintptr_t start = address - in_block +
                            (in_block * ((map->factor[entry] >> 32) + 1) >> 32) * cell_size +
                            sizeof(gengc_node);
    return cell_size > 0 && start <= address && gengc_follows_header(map, start)
               ? GENGC_REINTERPRET(const void *, start)
               : GENGC_NULL;
}

/* ---- Scopes. */

GENGC_INLINE int gengc_has_room(const gengc_scopes *scopes) {
    return GENGC_LIKELY(scopes->top < scopes->capacity);
}

GENGC_INLINE void gengc_push(gengc_scopes *scopes, const gengc_node *held) {
    scopes->entries[scopes->top++] = gengc_id_of(held);
}

GENGC_INLINE void gengc_push_marker(gengc_scopes *scopes) {
    scopes->entries[scopes->top].bits = GENGC_CAST(uint32_t, scopes->base);
    scopes->base = ++scopes->top;
    scopes->depth++;
}

/* Whether the current scope has a marker, and no minor or packing has come since that was pushed. It then has
 * no counted entry and no frame, so its entries can simply be dropped. */
GENGC_INLINE int gengc_can_pop(const gengc_scopes *scopes, size_t margin) {
    return GENGC_LIKELY(scopes->base > scopes->watermark + margin);
}

GENGC_INLINE void gengc_pop_marker(gengc_scopes *scopes) {
    scopes->top = scopes->base - 1;
    scopes->base = scopes->entries[scopes->top].bits;
    scopes->depth--;
}

/* The current scope has to take what its stores have replaced before another opens. */
GENGC_INLINE int gengc_try_enter(gengc_mutator *mutator, size_t *depth_before) {
    gengc_scopes *const scopes = mutator->scopes;
    *depth_before = scopes->depth;
    if (GENGC_UNLIKELY(!gengc_has_room(scopes) || scopes->depth >= GENGC_DEPTH_MAX ||
                       mutator->stores.next != mutator->stores.in_scope)) {
        return 0;
    }
    gengc_push_marker(scopes);
    return 1;
}

GENGC_INLINE int gengc_try_keep(gengc_mutator *mutator, const void *value) {
    if (gengc_is_foreign(mutator, value)) {
        return 1;
    }
    if (!gengc_is_plain_object(mutator, value) || !gengc_has_room(mutator->scopes)) {
        return 0;
    }
    gengc_push(mutator->scopes, gengc_node_before(value));
    return 1;
}

typedef enum { GENGC_LEAVE, GENGC_RESET } gengc_ending;

GENGC_INLINE int gengc_holds_nothing(const gengc_mutator *mutator, const void *survivor, gengc_ending how) {
    return how == GENGC_RESET ? gengc_is_foreign(mutator, survivor) : !survivor;
}

/* Drops the current scope's entries, and with GENGC_LEAVE its marker. That frees a place for one survivor. */
GENGC_INLINE int gengc_try_end(gengc_mutator *mutator, gengc_ending how, const void *const *survivors,
                               size_t count) {
    gengc_scopes *const scopes = mutator->scopes;
    const size_t free_places = how == GENGC_LEAVE;
    const int has_first = count > 0 && !gengc_holds_nothing(mutator, survivors[0], how);
    const int has_second = count > 1 && !gengc_holds_nothing(mutator, survivors[1], how);
    if (GENGC_UNLIKELY(count > 2 || !gengc_can_pop(scopes, mutator->budget.leave_margin) ||
                       (count > free_places && scopes->base + count > scopes->capacity + free_places) ||
                       (has_first && !gengc_is_plain_object(mutator, survivors[0])) ||
                       (has_second && !gengc_is_plain_object(mutator, survivors[1])))) {
        return 0;
    }
    if (how == GENGC_LEAVE) {
        gengc_pop_marker(scopes);
    } else {
        scopes->top = scopes->base;
    }
    if (has_first) {
        gengc_push(scopes, gengc_node_before(survivors[0]));
    }
    if (has_second) {
        gengc_push(scopes, gengc_node_before(survivors[1]));
    }
    mutator->stores.in_scope = mutator->stores.next;
    return 1;
}

/* `depth` is that of the scope around the one that is to end. */
GENGC_INLINE int gengc_try_close(gengc_mutator *mutator, size_t depth) {
    return GENGC_LIKELY(mutator->scopes->depth == depth + 1) &&
           gengc_try_end(mutator, GENGC_LEAVE, GENGC_NULL, 0);
}

/* ---- Stores. */

/* A field may have any type of pointer, and any alignment. */
GENGC_INLINE void *gengc_read(const void *field) {
    void *value;
    __builtin_memcpy(&value, field, sizeof value);
    return value;
}

GENGC_INLINE void gengc_write(void *field, const void *value) {
    __builtin_memcpy(field, &value, sizeof value);
}

/* Puts `now` in a link of the node's own that holds `prev`, and returns 0 if none does. An empty link holds
 * the id of NULL, so this one function adds, removes and replaces. */
GENGC_INLINE int gengc_replace_link(gengc_node *parent, gengc_id prev, gengc_id now) {
    if (parent->links[0].bits == prev.bits) {
        parent->links[0] = now;
    } else if (parent->links[1].bits == prev.bits) {
        parent->links[1] = now;
    } else if (GENGC_LIKELY(parent->links[2].bits == prev.bits)) {
        parent->links[2] = now;
    } else {
        return 0;
    }
    return 1;
}

GENGC_INLINE int gengc_takes_links_in_place(const gengc_node *parent) {
    return (parent->state & (GENGC_PLAIN | GENGC_OLD | GENGC_TYPED)) == GENGC_PLAIN;
}

/* If the parent survives, the minor has to count an old child, which is likely a cache miss. */
GENGC_INLINE int gengc_try_add_link(gengc_mutator *mutator, gengc_node *young, gengc_id replaced,
                                    const void *child) {
    if (!gengc_is_plain_object(mutator, child)) {
        return 0;
    }
    if (gengc_node_before(child)->state & GENGC_OLD) {
        if (GENGC_UNLIKELY(mutator->budget.young_work < GENGC_COST_OF_OLD_CHILD)) {
            return 0;
        }
        mutator->budget.young_work -= GENGC_COST_OF_OLD_CHILD;
    }
    return gengc_replace_link(young, replaced, gengc_id_of(gengc_node_before(child)));
}

/* For a young parent. NULL is no child. A link that goes may still be on its way, in a blind store. */
GENGC_INLINE int gengc_try_relink(gengc_mutator *mutator, gengc_node *young, const void *prev,
                                  const void *now) {
    gengc_id replaced = gengc_id_of(GENGC_NULL);
    if (GENGC_UNLIKELY(prev)) {
        if (mutator->stores.gain > 0 || !gengc_is_plain_object(mutator, prev) ||
            !gengc_has_room(mutator->scopes)) {
            return 0;
        }
        gengc_push(mutator->scopes, gengc_node_before(prev));
        replaced = gengc_id_of(gengc_node_before(prev));
    }
    return now ? gengc_try_add_link(mutator, young, replaced, now)
               : !prev || gengc_replace_link(young, replaced, gengc_id_of(GENGC_NULL));
}

GENGC_INLINE int gengc_try_link(gengc_mutator *mutator, const void *parent, const void *prev,
                                const void *now) {
    return gengc_follows_header(mutator->map, GENGC_ADDRESS(parent)) &&
           gengc_takes_links_in_place(gengc_node_before(parent)) && prev != now &&
           gengc_try_relink(mutator, gengc_node_before(parent), prev, now);
}

GENGC_INLINE gengc_store_entry *gengc_append(gengc_store_buffer *stores, const void *owner, const void *prev,
                                             const void *now) {
    gengc_store_entry *const entry = stores->next++;
    entry->owner = owner;
    entry->prev = prev;
    entry->now = now;
    return entry;
}

/* True only of a declared field. The header does not show those of every type. */
GENGC_INLINE int gengc_shows_field(const gengc_node *typed, size_t offset) {
    const size_t word = offset / sizeof(void *);
    return offset % sizeof(void *) == 0 &&
           (word < GENGC_MAPPED_WORDS ? typed->links[GENGC_FIELD_BITS].bits >> word & 1
                                      : word >= GENGC_CAST(uint8_t, typed->links[GENGC_TYPE_CODE].bits) &&
                                            word < typed->links[GENGC_WORDS].bits);
}

/* Which call a store comes from. The header of a new object is not written yet. */
typedef enum { GENGC_BY_STORE, GENGC_BY_ASSIGN, GENGC_NEW_OBJECT } gengc_source;

/* For a declared field of an old object. What is plainly a mistake is left to the library, which reports it
 * at once. */
GENGC_INLINE int gengc_try_buffer(gengc_mutator *mutator, const void *prev, const void *now,
                                  gengc_source source) {
    return GENGC_LIKELY(mutator->stores.next < mutator->stores.end) &&
           (source == GENGC_NEW_OBJECT || gengc_is_foreign(mutator, now) ||
            gengc_follows_header(mutator->map, GENGC_ADDRESS(now))) &&
           gengc_append(&mutator->stores, GENGC_NULL, prev, now);
}

/* Changes the holds for a store, and leaves writing the field to the caller. A header lies before `owner`. */
GENGC_INLINE int gengc_try_hold(gengc_mutator *mutator, const void *owner, const void *field, const void *now,
                                gengc_source source) {
    gengc_node *const header = gengc_node_before(owner);
    const size_t offset = GENGC_ADDRESS(field) - GENGC_ADDRESS(owner);
    const void *const prev = gengc_read(field);
    /* `verify` gives each typed node a note, and has to see every store. */
    const uint32_t kind = header->state & (GENGC_PLAIN | GENGC_TYPED | GENGC_OLD | GENGC_NOTED);
    if (GENGC_LIKELY(kind == (GENGC_PLAIN | GENGC_TYPED))) {
        return GENGC_LIKELY(gengc_shows_field(header, offset)) &&
               (source == GENGC_NEW_OBJECT || gengc_is_foreign(mutator, now) ||
                gengc_is_plain_object(mutator, now)) &&
               (GENGC_LIKELY(!prev) || gengc_try_keep(mutator, prev));
    }
    if (kind == GENGC_PLAIN && source == GENGC_BY_ASSIGN) {
        return gengc_try_relink(mutator, header, gengc_is_foreign(mutator, prev) ? GENGC_NULL : prev,
                                gengc_is_foreign(mutator, now) ? GENGC_NULL : now);
    }
    if (kind == GENGC_PLAIN && source == GENGC_BY_STORE) {
        return gengc_try_relink(mutator, header, prev, now);
    }
    return kind == (GENGC_PLAIN | GENGC_TYPED | GENGC_OLD) &&
           GENGC_LIKELY(gengc_shows_field(header, offset)) && gengc_try_buffer(mutator, prev, now, source);
}

/* `size` is that of the struct, so a field that is reached through a pointer in it is never stored blindly.
 */
GENGC_INLINE int gengc_try_store(gengc_mutator *mutator, const void *owner, size_t size, void *field,
                                 const void *now) {
    const size_t offset = GENGC_ADDRESS(field) - GENGC_ADDRESS(owner);
    if (mutator->stores.next < mutator->stores.blind_end && offset < size) {
        gengc_append(&mutator->stores, owner, gengc_read(field), now)->offset = offset;
        /* The library will change that header. Fetched now, it comes while the program waits for data of its
         * own. */
        __builtin_prefetch(gengc_node_before(now ? now : owner), 1);
    } else if (!gengc_follows_header(mutator->map, GENGC_ADDRESS(owner)) ||
               !gengc_try_hold(mutator, owner, field, now, GENGC_BY_STORE)) {
        return 0;
    }
    gengc_write(field, now);
    return 1;
}

GENGC_INLINE int gengc_try_assign(gengc_mutator *mutator, void *field, const void *now) {
    const uintptr_t address = GENGC_ADDRESS(field);
    const void *owner = mutator->budget.newest;
    if (address - GENGC_ADDRESS(owner) >= mutator->budget.newest_size) {
        if (address - mutator->stores.tail_start < mutator->stores.tail_bytes) {
            return gengc_try_buffer(mutator, gengc_read(field), now, GENGC_BY_ASSIGN) &&
                   (gengc_write(field, now), 1);
        }
        owner = gengc_owner_of(mutator->map, address);
        if (!owner) {
            return 0;
        }
    }
    return gengc_try_hold(mutator, owner, field, now, GENGC_BY_ASSIGN) && (gengc_write(field, now), 1);
}

/* ---- Allocation. A free cell is found first, then given to its holder, and only then taken. */

/* The bytes of `count` elements after `fixed` others, or SIZE_MAX if that overflows. */
GENGC_INLINE size_t gengc_size_of(size_t fixed, size_t count, size_t each) {
    size_t size;
    return __builtin_mul_overflow(count, each, &size) || __builtin_add_overflow(size, fixed, &size)
               ? ~GENGC_CAST(size_t, 0)
               : size;
}

typedef struct gengc_cell {
    gengc_supply *supply;
    gengc_node **place; /* in the supply */
    size_t capacity;    /* of its payload */
} gengc_cell;

GENGC_INLINE int gengc_find_cell(gengc_mutator *mutator, size_t size, gengc_cell *cell) {
    const size_t granules = (size + GENGC_GRANULE - 1) / GENGC_GRANULE;
    if (GENGC_UNLIKELY(size >= mutator->size_limit)) {
        return 0;
    }
    if (__builtin_constant_p(size) && size > 0 && size <= GENGC_FINE_SIZE_MAX) {
        cell->supply = &mutator->supplies[granules];
        cell->capacity = granules * GENGC_GRANULE;
    } else if (__builtin_constant_p(size) && size > GENGC_SMALL_SIZE_MAX) {
        return 0;
    } else {
        const size_t class_index = mutator->class_by_granules[granules];
        cell->supply = &mutator->supplies[class_index];
        cell->capacity = mutator->cell_size[class_index] - sizeof(gengc_node);
    }
    cell->place = cell->supply->next;
    return GENGC_LIKELY(mutator->budget.bytes > 0) && GENGC_LIKELY(cell->place != cell->supply->limit);
}

/* Zeroes a payload, which has room for whole granules. A small one is not worth a call of memset, and for a
 * known size compilers would choose a string instruction, which is slower than either. */
GENGC_INLINE void *gengc_zero(void *object, size_t size) {
    enum { GENGC_STEP = 4 * GENGC_GRANULE };
    char *const bytes = GENGC_CAST(char *, object);
    size_t rounded = (size + GENGC_GRANULE - 1) / GENGC_GRANULE * GENGC_GRANULE;
    if (__builtin_constant_p(size) && size <= 2 * GENGC_STEP) {
        __builtin_memset(bytes, 0, rounded < GENGC_STEP ? rounded : GENGC_CAST(size_t, GENGC_STEP));
        __builtin_memset(bytes + GENGC_STEP, 0, rounded > GENGC_STEP ? rounded - GENGC_STEP : 0);
    } else if (size - 1 < GENGC_STEP) {
        __builtin_memset(bytes, 0, GENGC_GRANULE);
        __builtin_memset(bytes + rounded - GENGC_GRANULE, 0, GENGC_GRANULE);
        if (size > 2 * GENGC_GRANULE) {
            __builtin_memset(bytes + GENGC_GRANULE, 0, 2 * GENGC_GRANULE);
        }
    } else {
        __asm__("" : "+r"(rounded));
        __builtin_memset(bytes, 0, rounded);
    }
    return object;
}

/* The header of a new typed node that has so many words. */
GENGC_INLINE gengc_node gengc_typed_header(gengc_shape shape, size_t words, int has_tail) {
    gengc_node header = {{shape.parts[0], shape.parts[1], {GENGC_CAST(uint32_t, words)}},
                         GENGC_PLAIN | GENGC_TYPED};
    if (has_tail && words < GENGC_MAPPED_WORDS) {
        header.links[GENGC_FIELD_BITS].bits &= (1U << words) - 1;
    }
    return header;
}

typedef enum { GENGC_SCOPE, GENGC_PARENT, GENGC_FIELD_OF_OWNER } gengc_holder_kind;

typedef struct gengc_holder {
    gengc_holder_kind kind;
    void *owner;
    void *field;
} gengc_holder;

GENGC_INLINE gengc_holder gengc_holder_of(gengc_holder_kind kind, void *owner, void *field) {
    const gengc_holder holder = {kind, owner, field};
    return holder;
}

/* What an allocation asks for. */
typedef struct gengc_request {
    size_t size;
    size_t plain_bytes; /* of those, after the struct of a type */
    int is_zeroed;
    int has_tail;
    gengc_shape shape; /* 0 for an object with no type */
    gengc_holder holder;
} gengc_request;

GENGC_INLINE int gengc_try_give(gengc_mutator *mutator, gengc_holder holder, gengc_node *fresh) {
    if (holder.kind == GENGC_FIELD_OF_OWNER) {
        return gengc_follows_header(mutator->map, GENGC_ADDRESS(holder.owner)) &&
               gengc_try_hold(mutator, holder.owner, holder.field, fresh + 1, GENGC_NEW_OBJECT);
    }
    if (holder.kind == GENGC_PARENT && holder.owner) {
        return gengc_follows_header(mutator->map, GENGC_ADDRESS(holder.owner)) &&
               GENGC_LIKELY(gengc_takes_links_in_place(gengc_node_before(holder.owner))) &&
               gengc_replace_link(gengc_node_before(holder.owner), gengc_id_of(GENGC_NULL),
                                  gengc_id_of(fresh));
    }
    return gengc_has_room(mutator->scopes) && (gengc_push(mutator->scopes, fresh), 1);
}

GENGC_INLINE void *gengc_try_allocate(gengc_mutator *mutator, gengc_request asked) {
    const gengc_node untyped = {{{0}, {0}, {0}}, GENGC_PLAIN};
    gengc_cell cell;
    gengc_node *fresh;
    size_t used;
    if (!gengc_find_cell(mutator, asked.size, &cell) ||
        (fresh = *cell.place, !gengc_try_give(mutator, asked.holder, fresh))) {
        return GENGC_NULL;
    }
    if (!fresh) {
        __builtin_unreachable();
    }
    cell.supply->next = cell.place + 1;
    mutator->budget.bytes -= GENGC_CAST(ptrdiff_t, cell.capacity + sizeof(gengc_node));
    used = asked.has_tail ? cell.capacity : asked.size;
    *fresh = asked.shape.whole ? gengc_typed_header(asked.shape, (used - asked.plain_bytes) / sizeof(void *),
                                                    asked.has_tail)
                               : untyped;
    if (asked.is_zeroed) {
        gengc_zero(fresh + 1, used);
    }
    if (asked.holder.kind == GENGC_FIELD_OF_OWNER) {
        gengc_write(asked.holder.field, fresh + 1);
    } else if (asked.is_zeroed) {
        mutator->budget.newest = fresh + 1;
        mutator->budget.newest_size = used;
    }
    return fresh + 1;
}

GENGC_INLINE void *gengc_try_bytes(gengc_mutator *mutator, size_t size, int is_zeroed, gengc_holder holder) {
    const gengc_request asked = {size, 0, is_zeroed, 0, {0}, holder};
    return gengc_try_allocate(mutator, asked);
}

/* The shape is 0 until the library has seen the type. The acquire pairs with its release then. */
GENGC_INLINE void *gengc_try_make(gengc_mutator *mutator, const gc_type *type, size_t size,
                                  size_t plain_bytes, int has_tail, gengc_holder holder) {
    const gengc_request asked = {gengc_size_of(size, plain_bytes, 1),
                                 plain_bytes,
                                 1,
                                 has_tail,
                                 {__atomic_load_n(&type->shape, __ATOMIC_ACQUIRE)},
                                 holder};
    return GENGC_LIKELY(asked.shape.whole) ? gengc_try_allocate(mutator, asked) : GENGC_NULL;
}

GENGC_INLINE void *gengc_try_array(gengc_mutator *mutator, size_t count) {
    gengc_request asked = {gengc_size_of(0, count, sizeof(void *)), 0, 1, 1, {0},
                           {GENGC_SCOPE, GENGC_NULL, GENGC_NULL}};
    asked.shape.parts[GENGC_FIELD_BITS].bits = ~0U;
    asked.shape.parts[GENGC_TYPE_CODE].bits = GENGC_ARRAY_CODE;
    return gengc_try_allocate(mutator, asked);
}

/* ---- The calls themselves, which the macros of gc.h and typed.h name. */

#define GENGC_OR(attempt, call)                                                                              \
    __extension__({                                                                                          \
        void *const gengc_made = (attempt);                                                                  \
        GENGC_LIKELY(gengc_made) ? gengc_made : (call);                                                      \
    })
#define GENGC_JOIN_(left, right) left##right
#define GENGC_JOIN(left, right) GENGC_JOIN_(left, right)
#include "unique.h"

GENGC_INLINE size_t gengc_scope_open(void) {
    size_t depth = 0;
    return GENGC_TRY(gengc_try_enter(gengc_current(), &depth)) ? depth : gc_scope_open();
}

GENGC_INLINE void gengc_enter(void) {
    size_t depth __attribute__((unused));
    if (!GENGC_TRY(gengc_try_enter(gengc_current(), &depth))) {
        gc_enter();
    }
}

GENGC_INLINE void gengc_scope_close(const size_t *depth) {
    if (!GENGC_TRY(gengc_try_close(gengc_current(), *depth))) {
        gc_scope_close(*depth);
    }
}

/* Up to two survivors are copied, so that their list needs no memory unless the library is called. */
GENGC_INLINE void gengc_end(gengc_ending how, const void *const *survivors, size_t count) {
    if (!GENGC_TRY(gengc_try_end(gengc_current(), how, survivors, count))) {
        const void *const few[2] = {count > 0 ? survivors[0] : GENGC_NULL,
                                    count > 1 ? survivors[1] : GENGC_NULL};
        void *const *const all = GENGC_CAST(void *const *, gengc_unconst(count > 2   ? survivors
                                                                         : count > 0 ? few
                                                                                     : GENGC_NULL));
        (how == GENGC_LEAVE ? gc_leave_n : gc_scope_reset_n)(all, count);
    }
}

GENGC_INLINE void gengc_scope_clear(void) {
    if (!GENGC_TRY(gengc_try_end(gengc_current(), GENGC_RESET, GENGC_NULL, 0))) {
        gc_scope_clear();
    }
}

GENGC_INLINE void *gengc_keep(void *value) {
    return GENGC_TRY(gengc_try_keep(gengc_current(), value)) ? value : gc_keep(value);
}

GENGC_INLINE void *gengc_base(const void *pointer) {
    return GENGC_TRY(gengc_is_plain_object(gengc_current(), pointer)) ? gengc_unconst(pointer)
           : GENGC_TRY(gengc_is_foreign(gengc_current(), pointer))    ? GENGC_NULL
                                                                      : gc_base(pointer);
}

GENGC_INLINE gc_error gengc_link(void *parent, void *prev, void *now) {
    return GENGC_TRY(gengc_try_link(gengc_current(), parent, prev, now)) ? GC_OK : gc_link(parent, prev, now);
}

GENGC_INLINE void gengc_store(void *owner, size_t size __attribute__((unused)), volatile void *field,
                              const void *now) {
    if (!GENGC_TRY(gengc_try_store(gengc_current(), owner, size, gengc_unconst(field), now))) {
        gc_store_at(owner, gengc_unconst(field), now);
    }
}

GENGC_INLINE void gengc_assign(void *field, const void *now) {
    if (!GENGC_TRY(gengc_try_assign(gengc_current(), field, now))) {
        gc_assign(field, now);
    }
}

/* The arguments of gc_calloc or gc_malloc, once they have been evaluated. */
typedef struct gengc_arguments {
    size_t count;
    size_t size;
    void *parent;
    gc_finalizer finalizer;
} gengc_arguments;

GENGC_INLINE gengc_arguments gengc_arguments_of(size_t count, size_t size, void *parent,
                                                gc_finalizer finalizer) {
    const gengc_arguments given = {count, size, parent, finalizer};
    return given;
}

GENGC_INLINE void *gengc_try_malloc(gengc_mutator *mutator, gengc_arguments given, int is_zeroed) {
    return given.finalizer ? GENGC_NULL
                           : gengc_try_bytes(mutator, gengc_size_of(0, given.count, given.size), is_zeroed,
                                             gengc_holder_of(GENGC_PARENT, given.parent, GENGC_NULL));
}

#pragma GCC diagnostic pop

#endif
