#include "graph/fields.h"

void fields_set_words(usage_state *usage, node *typed, size_t words) {
    assert(words <= UINT32_MAX);
    const size_t before = fields_unmapped_words(typed);
    const gengc_shape shape = words > fields_words(typed)
                                  ? type_shape(fields_type(typed))
                                  : (gengc_shape){.parts = {typed->links[GENGC_FIELD_BITS]}};
    const gengc_node header = gengc_typed_header(shape, words, true);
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
