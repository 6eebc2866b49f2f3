/* Extendible hashing with a tree of fixed directories. A page holds the keys that share its first `depth`
 * bits, by linear probing on the bits that follow. A directory decides six bits; a page that needs fewer of
 * them fills a run of its children. */
#include "memory/table.h"

#include <string.h>

enum {
    DIRECTORY_BITS = 6,
    DIRECTORY_SIZE = 1 << DIRECTORY_BITS,
    SLOT_BITS_MIN = 2,
    SLOT_BITS_MAX = 8,
    SLOTS_MAX = 1 << SLOT_BITS_MAX,
    MERGE_AT = SLOTS_MAX / 4
};

typedef struct table_page {
    uint32_t slot_bits; /* 0 in a directory */
    uint32_t depth;
    uint32_t count;
    uint32_t count_max;
    table_entry slots[];
} page;

static page **children_of(page *directory) {
    return (page **)(void *)directory->slots;
}

static size_t size_of(uint32_t slot_bits) {
    return sizeof(page) + (slot_bits ? sizeof(table_entry) << slot_bits : sizeof(page *) * DIRECTORY_SIZE);
}

static void free_page(space *memory, page *freed) {
    space_free(memory, freed, size_of(freed->slot_bits));
}

static size_t child_index(uint32_t depth, table_key key) {
    return (size_t)(key << depth >> (64 - DIRECTORY_BITS));
}

static size_t home_of(const page *leaf, table_key key) {
    return (size_t)(key << leaf->depth >> (64 - leaf->slot_bits));
}

static size_t mask_of(const page *leaf) {
    return ((size_t)1 << leaf->slot_bits) - 1;
}

static page *leaf_of(const table *entries, table_key key) {
    page *at = entries->root;
    while (at->slot_bits == 0) {
        at = children_of(at)[child_index(at->depth, key)];
    }
    return at;
}

/* The pointer to what holds `key` at `depth`, which is a multiple of DIRECTORY_BITS. */
static page **reference_at(table *entries, table_key key, uint32_t depth) {
    page **reference = &entries->root;
    for (uint32_t at = 0; at < depth; at += DIRECTORY_BITS) {
        reference = &children_of(*reference)[child_index(at, key)];
    }
    return reference;
}

/* The slot that holds `key`, or the empty one where it would go. */
static table_entry *probe(page *leaf, table_key key) {
    size_t at = home_of(leaf, key);
    while (leaf->slots[at].key != key && leaf->slots[at].key != 0) {
        at = (at + 1) & mask_of(leaf);
    }
    return &leaf->slots[at];
}

/* Full pages split at different loads. Otherwise an even hash would split them all in one burst. */
static void reset_page(page *leaf, uint32_t slot_bits, uint32_t depth, table_key member) {
    const uint32_t slots = 1U << slot_bits;
    const uint64_t spread = depth ? key_of_number((member >> (64 - depth)) + 1) >> 58 : slots / 4;
    *leaf = (page){.slot_bits = slot_bits, .depth = depth, .count_max = slots / 2 + (uint32_t)spread};
    memset(leaf->slots, 0, sizeof(table_entry) * slots);
}

static size_t copy_out(const page *leaf, table_entry *copies) {
    size_t count = 0;
    for (size_t at = 0; count < leaf->count; at++) {
        copies[count] = leaf->slots[at];
        count += leaf->slots[at].key != 0;
    }
    return count;
}

static void copy_in(table *entries, const table_entry *copies, size_t count) {
    for (size_t i = 0; i < count; i++) {
        page *const leaf = leaf_of(entries, copies[i].key);
        *probe(leaf, copies[i].key) = copies[i];
        leaf->count++;
    }
}

/* Makes `leaf` the empty page of the keys that share `depth` bits with `key`. */
static void install(table *entries, page *leaf, uint32_t slot_bits, uint32_t depth, table_key key) {
    reset_page(leaf, slot_bits, depth, key);
    const uint32_t undecided = (DIRECTORY_BITS - depth % DIRECTORY_BITS) % DIRECTORY_BITS;
    const table_key prefix = depth ? key >> (64 - depth) << (64 - depth) : 0;
    page **const run = reference_at(entries, prefix, depth + undecided);
    for (size_t i = 0; i < (size_t)1 << undecided; i++) {
        run[i] = leaf;
    }
}

/* A key that differs from `key` in the first bit after the `shared` ones. */
static table_key buddy_key(table_key key, uint32_t shared) {
    return key ^ (table_key)1 << 63 >> shared;
}

static bool make_room(space *memory, table *entries, page *leaf, table_key key) {
    const uint32_t depth = leaf->depth;
    const bool splits = leaf->slot_bits >= SLOT_BITS_MAX;
    const uint32_t slot_bits = splits ? SLOT_BITS_MAX : leaf->slot_bits + 1;
    page *const fresh = space_alloc(memory, size_of(slot_bits));
    if (!fresh) {
        return false;
    }
    if (splits && depth % DIRECTORY_BITS == 0) {
        page *const directory = space_alloc(memory, size_of(0));
        if (!directory) {
            space_free(memory, fresh, size_of(slot_bits));
            return false;
        }
        *directory = (page){.depth = depth};
        *reference_at(entries, key, depth) = directory;
    }
    table_entry copies[SLOTS_MAX];
    const size_t count = copy_out(leaf, copies);
    if (splits) {
        install(entries, leaf, slot_bits, depth + 1, buddy_key(key, depth));
    } else {
        free_page(memory, leaf);
    }
    install(entries, fresh, slot_bits, depth + splits, key);
    copy_in(entries, copies, count);
    return true;
}

table_value *table_find(const table *entries, table_key key) {
    if (!entries->root) {
        return NULL;
    }
    table_entry *const slot = probe(leaf_of(entries, key), key);
    return slot->key ? &slot->value : NULL;
}

void table_prefetch(const table *entries, table_key key) {
    if (entries->root) {
        const page *const leaf = leaf_of(entries, key);
        __builtin_prefetch(&leaf->slots[home_of(leaf, key)], 1);
    }
}

table_value *table_insert(space *memory, table *entries, table_key key) {
    if (!entries->root) {
        page *const first = space_alloc(memory, size_of(SLOT_BITS_MIN));
        if (!first) {
            return NULL;
        }
        install(entries, first, SLOT_BITS_MIN, 0, key);
    }
    for (;;) {
        page *const leaf = leaf_of(entries, key);
        table_entry *const slot = probe(leaf, key);
        if (slot->key) {
            return &slot->value;
        }
        if (leaf->count < leaf->count_max) {
            *slot = (table_entry){.key = key};
            leaf->count++;
            entries->count++;
            return &slot->value;
        }
        if (!make_room(memory, entries, leaf, key)) {
            return NULL;
        }
    }
}

/* Moves later entries of the run back, so that no probe stops early at the hole. */
static void close_hole(page *leaf, size_t hole) {
    const size_t mask = mask_of(leaf);
    for (size_t at = (hole + 1) & mask; leaf->slots[at].key != 0; at = (at + 1) & mask) {
        if (((at - home_of(leaf, leaf->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            leaf->slots[hole] = leaf->slots[at];
            hole = at;
        }
    }
    leaf->slots[hole].key = 0;
}

static void merge_while_sparse(space *memory, table *entries, page *leaf, table_key key) {
    while (leaf->depth > 0 && leaf->count <= MERGE_AT) {
        page *const buddy = leaf_of(entries, buddy_key(key, leaf->depth - 1));
        if (buddy->depth != leaf->depth || leaf->count + buddy->count > MERGE_AT) {
            return;
        }
        table_entry copies[MERGE_AT];
        size_t count = copy_out(leaf, copies);
        count += copy_out(buddy, copies + count);
        const uint32_t depth = leaf->depth - 1;
        if (depth % DIRECTORY_BITS == 0) {
            free_page(memory, *reference_at(entries, key, depth));
        }
        free_page(memory, buddy);
        install(entries, leaf, SLOT_BITS_MAX, depth, key);
        copy_in(entries, copies, count);
    }
}

table_value table_remove(space *memory, table *entries, table_key key) {
    page *const leaf = entries->root ? leaf_of(entries, key) : NULL;
    const table_entry *const slot = leaf ? probe(leaf, key) : NULL;
    if (!slot || slot->key == 0) {
        return (table_value){0};
    }
    const table_value removed = slot->value;
    close_hole(leaf, (size_t)(slot - leaf->slots));
    leaf->count--;
    merge_while_sparse(memory, entries, leaf, key);
    if (--entries->count == 0 && entries->root == leaf) {
        free_page(memory, leaf);
        entries->root = NULL;
    }
    return removed;
}

/* An entry lies between its home and the next empty slot. So the search is over at an empty slot that is past
 * the home of the best so far, or past the end of the page, where a run may have wrapped around. */
static const table_entry *smallest_from(const page *leaf, table_key from) {
    const size_t mask = mask_of(leaf);
    const table_entry *best = NULL;
    for (size_t at = home_of(leaf, from);; at++) {
        const table_entry *const slot = &leaf->slots[at & mask];
        if (slot->key >= from) {
            best = !best || slot->key < best->key ? slot : best;
        } else if (slot->key == 0 && (at > mask || (best && home_of(leaf, best->key) <= at))) {
            return best;
        }
    }
}

const table_entry *table_next(const table *entries, table_key after) {
    table_key from = entries->count ? after + 1 : 0;
    while (from != 0) {
        const page *const leaf = leaf_of(entries, from);
        const table_entry *const found = leaf->count ? smallest_from(leaf, from) : NULL;
        if (found) {
            return found;
        }
        from = (from | UINT64_MAX >> leaf->depth) + 1;
    }
    return NULL;
}
