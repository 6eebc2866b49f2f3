#include "memory/table.h"

#include <string.h>

/* Extendible hashing. The table is a tree: each directory picks one of 64 children by the next six bits of
 * the key. A leaf holds all keys that share its first `depth` bits, and places them by linear probing on the
 * bits that follow. A full leaf splits in two by one more bit. So a leaf may need fewer than all six bits of
 * its directory, and then several children in a row point to it. */

enum {
    DIRECTORY_BITS = 6,
    DIRECTORY_SIZE = TABLE_DIRECTORY_SIZE,
    BUCKET_BITS_MIN = 2,
    BUCKET_BITS_MAX = 8,
    BUCKETS_MAX = 1 << BUCKET_BITS_MAX,
    MERGE_AT = BUCKETS_MAX / 4
};

static_assert(DIRECTORY_SIZE == 1 << DIRECTORY_BITS, "a directory has a child for each value of its bits");

typedef table_page page;

static page **children_of(page *directory) {
    return (page **)(void *)directory->buckets;
}

static size_t size_of(uint32_t bucket_bits) {
    return sizeof(page) +
           (bucket_bits ? sizeof(table_entry) << bucket_bits : sizeof(page *) * DIRECTORY_SIZE);
}

/* The new page takes over the stamp of `source`, from which it will get its keys. That may be NULL. */
static page *alloc_page(space_state *space, uint32_t bucket_bits, const page *source) {
    page *const fresh = pool_take_raw(space, class_of_raw(size_of(bucket_bits)), ESSENTIAL);
    if (fresh) {
        *fresh = source ? *source : (page){0};
        fresh->bucket_bits = (uint8_t)bucket_bits;
        fresh->count = 0;
    }
    return fresh;
}

static size_t child_index(uint32_t depth, table_key key) {
    return (size_t)(key << depth >> (64 - DIRECTORY_BITS));
}

static size_t home_of(const page *leaf, table_key key) {
    return (size_t)(key << leaf->depth >> (64 - leaf->bucket_bits));
}

static size_t mask_of(const page *leaf) {
    return ((size_t)1 << leaf->bucket_bits) - 1;
}

static page *leaf_of(const table *entries, table_key key) {
    page *at = entries->root;
    while (at->bucket_bits == 0) {
        at = children_of(at)[child_index(at->depth, key)];
    }
    return at;
}

/* The child pointer that a search for `key` follows once it has used `depth` bits, which is a multiple of
 * DIRECTORY_BITS. */
static page **reference_at(table *entries, table_key key, uint32_t depth) {
    page **reference = &entries->root;
    for (uint32_t at = 0; at < depth; at += DIRECTORY_BITS) {
        reference = &children_of(*reference)[child_index(at, key)];
    }
    return reference;
}

/* The bucket that holds `key`, or the empty one where it would go. */
static table_entry *probe(page *leaf, table_key key) {
    size_t at = home_of(leaf, key);
    while (leaf->buckets[at].key != key && leaf->buckets[at].key != 0) {
        at = (at + 1) & mask_of(leaf);
    }
    return &leaf->buckets[at];
}

/* Each page gets its own load at which it counts as full. With an even hash, pages would otherwise all split
 * in one burst. */
static void reset_page(page *leaf, uint32_t bucket_bits, uint32_t depth, table_key key) {
    const uint32_t buckets = 1U << bucket_bits;
    const uint64_t spread = depth ? key_of_number((key >> (64 - depth)) + 1) >> 58 : buckets / 4;
    leaf->bucket_bits = (uint8_t)bucket_bits;
    leaf->depth = (uint8_t)depth;
    leaf->count = 0;
    leaf->count_max = (uint8_t)(buckets / 2 + spread);
    memset(leaf->buckets, 0, sizeof(table_entry) * buckets);
}

static size_t copy_out(const page *leaf, table_entry *copies) {
    size_t count = 0;
    for (size_t at = 0; count < leaf->count; at++) {
        copies[count] = leaf->buckets[at];
        count += leaf->buckets[at].key != 0;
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

/* Makes `leaf` the empty page of the keys that share `depth` bits with `key`. It keeps its stamp. */
static void install(table *entries, page *leaf, uint32_t bucket_bits, uint32_t depth, table_key key) {
    reset_page(leaf, bucket_bits, depth, key);
    const uint32_t undecided = (DIRECTORY_BITS - depth % DIRECTORY_BITS) % DIRECTORY_BITS;
    const table_key prefix = depth ? key >> (64 - depth) << (64 - depth) : 0;
    page **const run = reference_at(entries, prefix, depth + undecided);
    for (size_t i = 0; i < (size_t)1 << undecided; i++) {
        run[i] = leaf;
    }
}

/* A key of the buddy page, which is the other half of a split: it differs in the first bit after the `shared`
 * ones. */
static table_key buddy_key(table_key key, uint32_t shared) {
    return key ^ (table_key)1 << 63 >> shared;
}

/* Moves a table that has at most one page to a page of another size. */
static bool resize_root(space_state *space, table *entries, uint32_t bucket_bits) {
    page *const before = entries->root;
    page *const fresh = alloc_page(space, bucket_bits, before);
    if (!fresh) {
        return false;
    }
    install(entries, fresh, bucket_bits, 0, 0);
    if (before) {
        table_entry copies[BUCKETS_MAX];
        copy_in(entries, copies, copy_out(before, copies));
        pool_give(space, before);
    }
    return true;
}

static bool split(space_state *space, table *entries, page *leaf, table_key key) {
    const uint8_t depth = leaf->depth;
    page *const fresh = alloc_page(space, BUCKET_BITS_MAX, leaf);
    if (!fresh) {
        return false;
    }
    if (depth % DIRECTORY_BITS == 0) {
        page *const directory = alloc_page(space, 0, leaf);
        if (!directory) {
            pool_give(space, fresh);
            return false;
        }
        directory->depth = depth;
        *reference_at(entries, key, depth) = directory;
    }
    table_entry copies[BUCKETS_MAX];
    const size_t count = copy_out(leaf, copies);
    install(entries, leaf, BUCKET_BITS_MAX, depth + 1U, buddy_key(key, depth));
    install(entries, fresh, BUCKET_BITS_MAX, depth + 1U, key);
    copy_in(entries, copies, count);
    return true;
}

static bool make_room(space_state *space, table *entries, page *leaf, table_key key) {
    return leaf->bucket_bits < BUCKET_BITS_MAX ? resize_root(space, entries, leaf->bucket_bits + 1U)
                                               : split(space, entries, leaf, key);
}

table_value *table_find(const table *entries, table_key key) {
    if (!entries->root) {
        return NULL;
    }
    table_entry *const bucket = probe(leaf_of(entries, key), key);
    return bucket->key ? &bucket->value : NULL;
}

void table_prefetch(const table *entries, table_key key) {
    if (entries->root) {
        const page *const leaf = leaf_of(entries, key);
        __builtin_prefetch(&leaf->buckets[home_of(leaf, key)], 1);
    }
}

table_value *table_insert_in_place(table *entries, table_key key) {
    assert(key != 0);
    page *const leaf = entries->root ? leaf_of(entries, key) : NULL;
    table_entry *const bucket = leaf ? probe(leaf, key) : NULL;
    if (bucket && !bucket->key && leaf->count < leaf->count_max) {
        *bucket = (table_entry){.key = key};
        leaf->count++;
        entries->count++;
    }
    return bucket && bucket->key ? &bucket->value : NULL;
}

table_value *table_insert(space_state *space, table *entries, table_key key) {
    const size_t before = entries->count;
    table_value *value = NULL;
    while (!(value = table_insert_in_place(entries, key)) &&
           (entries->root ? make_room(space, entries, leaf_of(entries, key), key)
                          : resize_root(space, entries, BUCKET_BITS_MIN))) {
    }
    space_change_side_bytes(space, 0, (entries->count - before) * TABLE_KEY_BYTES);
    return value;
}

/* Moves later entries of the run back, so that no probe stops early at the hole. */
static void close_hole(page *leaf, size_t hole) {
    const size_t mask = mask_of(leaf);
    for (size_t at = (hole + 1) & mask; leaf->buckets[at].key != 0; at = (at + 1) & mask) {
        if (((at - home_of(leaf, leaf->buckets[at].key)) & mask) >= ((at - hole) & mask)) {
            leaf->buckets[hole] = leaf->buckets[at];
            hole = at;
        }
    }
    leaf->buckets[hole].key = 0;
}

/* A lower stamp causes no write, which would make a forked child copy the page. */
static void add_stamps(page *to, table_stamp stamp, uint32_t keys) {
    if (to->stamp <= stamp) {
        const uint64_t total = (uint64_t)keys + (to->stamp == stamp ? to->stamped_keys : 0);
        to->stamped_keys = (uint32_t)min_size(total, UINT32_MAX);
        to->stamp = stamp;
    }
}

/* The page that `leaf` is to be merged with if it has so many keys, or NULL. */
static page *sparse_buddy(const table *entries, const page *leaf, size_t count, table_key key) {
    page *const buddy =
        leaf->depth > 0 && count <= MERGE_AT ? leaf_of(entries, buddy_key(key, leaf->depth - 1U)) : NULL;
    return buddy && buddy->depth == leaf->depth && count + buddy->count <= MERGE_AT ? buddy : NULL;
}

static void merge_while_sparse(space_state *space, table *entries, page *leaf, table_key key) {
    for (page *buddy; (buddy = sparse_buddy(entries, leaf, leaf->count, key));) {
        table_entry copies[MERGE_AT];
        size_t count = copy_out(leaf, copies);
        count += copy_out(buddy, copies + count);
        const uint32_t depth = leaf->depth - 1U;
        if (depth % DIRECTORY_BITS == 0) {
            pool_give(space, *reference_at(entries, key, depth));
        }
        add_stamps(leaf, buddy->stamp, buddy->stamped_keys);
        pool_give(space, buddy);
        install(entries, leaf, BUCKET_BITS_MAX, depth, key);
        copy_in(entries, copies, count);
    }
}

static void remove_bucket(table *entries, page *leaf, const table_entry *bucket) {
    close_hole(leaf, (size_t)(bucket - leaf->buckets));
    leaf->count--;
    entries->count--;
}

bool table_remove_in_place(table *entries, table_key key) {
    page *const leaf = leaf_of(entries, key);
    const table_entry *const bucket = probe(leaf, key);
    assert(bucket->key == key);
    return !sparse_buddy(entries, leaf, leaf->count - 1U, key) &&
           (remove_bucket(entries, leaf, bucket), true);
}

table_value table_remove(space_state *space, table *entries, table_key key) {
    page *const leaf = entries->root ? leaf_of(entries, key) : NULL;
    const table_entry *const bucket = leaf ? probe(leaf, key) : NULL;
    if (!bucket || bucket->key == 0) {
        return (table_value){0};
    }
    const table_value removed = bucket->value;
    remove_bucket(entries, leaf, bucket);
    merge_while_sparse(space, entries, leaf, key);
    space_change_side_bytes(space, TABLE_KEY_BYTES, 0);
    if (entries->count == 0 && entries->root == leaf) {
        pool_give(space, leaf);
        entries->root = NULL;
    }
    return removed;
}

/* A page grows when it is three quarters full and shrinks at one quarter, so it never goes back and forth. */
void table_shrink(space_state *space, table *entries) {
    const page *const root = entries->root;
    if (root && root->bucket_bits > BUCKET_BITS_MIN &&
        entries->count <= (size_t)1 << (root->bucket_bits - 2)) {
        resize_root(space, entries, root->bucket_bits - 1U);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): each level takes six bits of a key. */
static void free_table_pages(space_state *space, page *top) {
    const page *previous = NULL;
    for (size_t i = 0; top->bucket_bits == 0 && i < DIRECTORY_SIZE; i++) {
        page *const child = children_of(top)[i];
        if (child != previous) {
            free_table_pages(space, child);
        }
        previous = child;
    }
    pool_give(space, top);
}

void table_clear(space_state *space, table *entries) {
    if (entries->root) {
        free_table_pages(space, entries->root);
    }
    space_change_side_bytes(space, entries->count * TABLE_KEY_BYTES, 0);
    *entries = (table){0};
}

void table_stamp_key(table *entries, table_key key, table_stamp stamp) {
    for (page *at = entries->root;; at = children_of(at)[child_index(at->depth, key)]) {
        add_stamps(at, stamp, 1);
        if (at->bucket_bits != 0) {
            return;
        }
    }
}

void table_unstamp_key(table *entries, table_key key, table_stamp stamp) {
    for (page *at = entries->root;; at = children_of(at)[child_index(at->depth, key)]) {
        if (at->stamp == stamp && at->stamped_keys < UINT32_MAX && --at->stamped_keys == 0) {
            at->stamp = excess(stamp, 1);
        }
        if (at->bucket_bits != 0) {
            return;
        }
    }
}

/* Finds the smallest key of a leaf that is at least `from`. A key's home bucket rises with the key, and the
 * key lies between its home and the next empty bucket. So the search can stop at an empty bucket that is past
 * the home of the best key so far. It has to go on past the end of the page, since a run of full buckets may
 * wrap around. */
static const table_entry *smallest_from(const page *leaf, table_key from) {
    const size_t mask = mask_of(leaf);
    const table_entry *best = NULL;
    for (size_t at = home_of(leaf, from);; at++) {
        const table_entry *const bucket = &leaf->buckets[at & mask];
        if (bucket->key >= from) {
            best = !best || bucket->key < best->key ? bucket : best;
        } else if (bucket->key == 0 && (at > mask || (best && home_of(leaf, best->key) <= at))) {
            return best;
        }
    }
}

const table_entry *table_next_stamped(const table *entries, table_key after, table_stamp least) {
    table_key from = entries->count ? after + 1 : 0;
    while (from != 0) {
        page *at = entries->root;
        while (at->bucket_bits == 0 && at->stamp >= least) {
            at = children_of(at)[child_index(at->depth, from)];
        }
        const table_entry *const found = at->count && at->stamp >= least ? smallest_from(at, from) : NULL;
        if (found) {
            return found;
        }
        from = (from | UINT64_MAX >> at->depth) + 1;
    }
    return NULL;
}

const table_entry *table_next(const table *entries, table_key after) {
    return table_next_stamped(entries, after, 0);
}

/* SipHash. */

/* Half of a round: the other half repeats it with lanes 0 and 2 exchanged. */
static void mix(uint64_t lanes[4], unsigned first, unsigned second) {
    const uint64_t left = lanes[0] + lanes[1];
    const uint64_t right = lanes[2] + lanes[3];
    lanes[1] = (lanes[1] << first | lanes[1] >> (64 - first)) ^ left;
    lanes[3] = (lanes[3] << second | lanes[3] >> (64 - second)) ^ right;
    lanes[0] = right;
    lanes[2] = left << 32 | left >> 32;
}

static void sip_round(uint64_t lanes[4]) {
    mix(lanes, 13, 16);
    mix(lanes, 17, 21);
}

static void absorb(uint64_t lanes[4], uint64_t word) {
    lanes[3] ^= word;
    sip_round(lanes);
    lanes[0] ^= word;
}

uint64_t siphash(siphash_key key, const void *bytes, size_t length) {
    uint64_t lanes[4] = {key.low ^ 0x736f6d6570736575U, key.high ^ 0x646f72616e646f6dU,
                         key.low ^ 0x6c7967656e657261U, key.high ^ 0x7465646279746573U};
    const unsigned char *const input = bytes;
    size_t at = 0;
    for (uint64_t word = 0; length - at >= sizeof word; at += sizeof word) {
        memcpy(&word, input + at, sizeof word);
        absorb(lanes, word);
    }
    uint64_t tail = (uint64_t)length << 56;
    for (; at < length; at++) {
        tail |= (uint64_t)input[at] << (at % 8 * 8);
    }
    absorb(lanes, tail);
    lanes[2] ^= 0xff;
    for (int round = 0; round < 3; round++) {
        sip_round(lanes);
    }
    return lanes[0] ^ lanes[1] ^ lanes[2] ^ lanes[3];
}
