/* The declared fields of typed nodes: which words those are, and which nodes their values stand for. Nothing
 * here changes a count. links.h walks them as it does links.
 *
 * A link names its child for good, but a field has only an address. A hold that is counted for a value has to
 * end on the same node later, so no such address may come to stand for another node meanwhile:
 *
 *   - A dead node's fields end their holds before the sweep frees any of its children (collect/sweep.h).
 *   - What a payload has moved from stays taken while a field may still point there (mutator/remote.h).
 *   - A value that lies in no object, but where one may come to lie, is loose. From the first such store on,
 *     a field's hold ends by making the count stick, which is safe on any node (graph/hold.h).
 *     A value outside the heap becomes loose only when the heap takes that memory (memory/address.h). */
#ifndef GENGC_GRAPH_FIELDS_H
#define GENGC_GRAPH_FIELDS_H

#include "graph/payload.h"
#include "graph/type.h"

ALWAYS_INLINE size_t fields_words(const node *typed) {
    return typed->links[GENGC_WORDS].bits;
}

ALWAYS_INLINE uint32_t fields_bits(const node *typed) {
    return typed->links[GENGC_FIELD_BITS].bits;
}

ALWAYS_INLINE size_t fields_code(const node *typed) {
    return (uint8_t)typed->links[GENGC_TYPE_CODE].bits;
}

static inline const type_record *fields_type(const node *typed) {
    return type_with_code(typed->links[GENGC_TYPE_CODE]);
}

/* Whether its header has a bit for each of its declared fields. */
ALWAYS_INLINE bool fields_are_mapped(const node *typed) {
    return fields_code(typed) == CODE_NO_MORE || fields_words(typed) <= GENGC_MAPPED_WORDS;
}

/* The words that a walk goes over beyond those bits. */
ALWAYS_INLINE size_t fields_unmapped_words(const node *typed) {
    return fields_are_mapped(typed) ? 0 : fields_words(typed) - GENGC_MAPPED_WORDS;
}

/* The first declared words in a row from `word` on. The range is empty if there are none. */
ALWAYS_INLINE word_range fields_range_from(const node *typed, size_t word) {
    const size_t code = fields_code(typed);
    const bool is_in_tail =
        code < CODE_IRREGULAR &&
        (word >= code || (code == GENGC_MAPPED_WORDS && fields_bits(typed) >> word == UINT32_MAX >> word));
    const word_range declared =
        is_in_tail ? (word_range){word, SIZE_MAX} : type_range_from(fields_type(typed), word);
    return (word_range){min_size(declared.first, fields_words(typed)),
                        min_size(declared.end, fields_words(typed))};
}

ALWAYS_INLINE bool fields_include(const node *typed, size_t word) {
    return word < GENGC_MAPPED_WORDS ? fields_bits(typed) >> word & 1
           : fields_code(typed) == CODE_IRREGULAR
               ? word < fields_words(typed) && fields_range_from(typed, word).first == word
               : fields_code(typed) != CODE_NO_MORE && word >= fields_code(typed) &&
                     word < fields_words(typed);
}

static inline bool fields_include_all(const node *typed, word_range words) {
    const word_range declared = fields_range_from(typed, words.first);
    return declared.first == words.first && declared.end >= words.end;
}

/* Gives a new node with no links its type. Its payload has `size` bytes, which are all zeros. */
void fields_init(usage_state *usage, node *fresh, const type_record *type, size_t size);
/* The words that this adds or takes away hold nothing. */
void fields_set_words(usage_state *usage, node *typed, size_t words);

/* In a shared heap the collector reads fields that threads write. With these orders it then also sees the
 * header of the child. */

ALWAYS_INLINE const void *field_load(const void *field) {
    return __atomic_load_n((const void *const *)field, __ATOMIC_ACQUIRE);
}

ALWAYS_INLINE void field_store(void *field, const void *value) {
    __atomic_store_n((const void **)field, value, __ATOMIC_RELEASE);
}

/* True only if the value stands for the node right before it. */
ALWAYS_INLINE bool field_has_plain_child(const space_state *space, const void *value) {
    return LIKELY(address_check_inline(space_map(space), (uintptr_t)value)) &&
           LIKELY(node_has(node_before(value), NODE_PLAIN));
}

/* The node that the value of a declared field stands for, or NULL. */
ALWAYS_INLINE node *field_child(const space_state *space, const void *value) {
    if (!value) {
        return NULL;
    }
    node *const header = node_before(value);
    ASSUME(header != NULL);
    return field_has_plain_child(space, value) ? header
           : address_is_foreign(space_map(space), value)
               ? NULL
               : node_leading_from(space, without_tag((uintptr_t)value));
}

typedef struct {
    const void *const *payload;
    word_range range;
} field_row;

ALWAYS_INLINE bool field_row_next(field_row *row, const node *typed, size_t end) {
    row->range = fields_range_from(typed, row->range.end);
    row->range.end = min_size(row->range.end, end);
    return row->range.first < row->range.end;
}

ALWAYS_INLINE node *field_row_child(const field_row *row, const space_state *space, size_t word) {
    enum { FETCHED_AHEAD = 16 };
    const void *const later =
        word + FETCHED_AHEAD < row->range.end ? field_load(&row->payload[word + FETCHED_AHEAD]) : NULL;
    if (later) {
        __builtin_prefetch(node_before(later), 1);
    }
    return field_child(space, field_load(&row->payload[word]));
}

/* Runs the statement that follows for each child of the declared fields among these words, with `child`
 * declared as its node. The headers of later ones are fetched meanwhile. The statement may not use `break`.
 */
// NOLINTBEGIN(bugprone-macro-parentheses): `child` is a name that is being declared
#define FOR_EACH_FIELD_CHILD(child, space, typed, words)                                                     \
    for (field_row child##_row = {payload_of(space, typed), {(words).first, (words).first}};                 \
         field_row_next(&child##_row, typed, (words).end);)                                                  \
        for (size_t child##_word = child##_row.range.first; child##_word < child##_row.range.end;            \
             child##_word++)                                                                                 \
            for (node *child = field_row_child(&child##_row, space, child##_word); child; child = NULL)
// NOLINTEND(bugprone-macro-parentheses)

#endif
