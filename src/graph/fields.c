#include "graph/fields.h"

word_range fields_range_from(const node *typed, size_t word) {
    const word_range declared = type_range_from(fields_type(typed), word);
    return (word_range){min_size(declared.first, fields_words(typed)),
                        min_size(declared.end, fields_words(typed))};
}

void fields_set_words(usage_state *usage, node *typed, size_t words) {
    assert(words <= UINT32_MAX);
    const size_t before = fields_unmapped_words(typed);
    const gengc_node header = gengc_typed_header(type_shape(fields_type(typed)), words, true);
    typed->links[GENGC_FIELD_BITS] = header.links[GENGC_FIELD_BITS];
    typed->links[GENGC_WORDS] = header.links[GENGC_WORDS];
    if (node_is_promoted(typed)) {
        usage_change_old_fields(usage, before, fields_unmapped_words(typed));
    }
}

void fields_init(usage_state *usage, node *fresh, const type_record *type, size_t size) {
    assert(node_has_no_links(fresh));
    fresh->links[GENGC_TYPE_CODE] = type_shape(type).parts[GENGC_TYPE_CODE];
    node_set(fresh, NODE_TYPED);
    fields_set_words(usage, fresh,
                     (type->tail_word == NO_TAIL ? type->description.size : size) / sizeof(void *));
}

/* The headers are fetched first, so that their cache misses overlap. */
size_t fields_gather(const space_state *space, const node *typed, word_range words, cell_id *ids) {
    const void *const *const payload = payload_of(space, typed);
    size_t count = 0;
    for (word_range row = fields_range_from(typed, words.first); row.first < min_size(row.end, words.end);
         row = fields_range_from(typed, row.end)) {
        const size_t end = min_size(row.end, words.end);
        for (size_t word = row.first; word < end; word++) {
            const void *const value = field_load(&payload[word]);
            if (!address_is_foreign(space_map(space), value)) {
                __builtin_prefetch(node_before(value), 1);
            }
        }
        for (size_t word = row.first; word < end; word++) {
            const node *const child = field_child(space, field_load(&payload[word]));
            if (child) {
                ids[count++] = id_of(child);
            }
        }
    }
    return count;
}
