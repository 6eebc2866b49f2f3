/* The calls that declare types, and that make typed objects or make an object straight into a field. */
#include "calls/allocate.h"

/* NULL after a report, with errno set. */
static NEVER_INLINE const type_record *declare_type(const char *call, gc_type *description) {
    type_fault fault = {"it is NULL"};
    const int saved_errno = errno;
    const type_record *const type = description ? type_declare(description, &fault) : NULL;
    errno = saved_errno;
    if (type) {
        return type;
    }
    const gc_error error = fault.text[0] ? GC_ERR_OPTION : GC_ERR_NO_MEMORY;
    report(current_reporter(), error, call, "the type %.100s cannot be declared: %s",
           description && description->name ? description->name : "",
           fault.text[0] ? fault.text : "out of memory");
    return report_failure(error);
}

ALWAYS_INLINE const type_record *type_argument(const char *call, gc_type *description) {
    const type_record *const known = LIKELY(description) ? type_of_description(description) : NULL;
    return LIKELY(known) ? known : declare_type(call, description);
}

gc_error gc_type_declare(gc_type *type) {
    return type_argument("gc_type_declare", type) ? GC_OK
           : errno == ENOMEM                      ? GC_ERR_NO_MEMORY
                                                  : GC_ERR_OPTION;
}

/* ---- Making an object, with a type or none, for the scope or for a field. */

typedef struct {
    const char *call;
    const type_record *type;
    size_t size;
    label made;
    void *owner; /* with `field`; both are NULL for the scope */
    void *field;
} making;

/* The object is garbage if the field then does not take it, and the checked tier makes another. */
ALWAYS_INLINE bool try_make_object(call_path path, making asked, bool is_for_field, void **object) {
    const cell_request cell = {asked.size, is_for_field ? HELD_BY_CALLER : HELD_BY_SCOPE, .made = asked.made};
    node *owner = NULL;
    node *fresh = NULL;
    if (asked.type && (asked.size > MEDIUM_PAYLOAD_MAX || asked.type->description.alignment > GRANULE_SIZE)) {
        return false;
    }
    if (is_for_field && (!find_owner(path, asked.field, &owner) || path_payload(path, owner) != asked.owner ||
                         (node_has(owner, NODE_TYPED) &&
                          !fields_include(owner, word_of_field(owner, asked.owner, asked.field))))) {
        return false;
    }
    if (!try_take(path, cell, &fresh, object)) {
        return false;
    }
    if (asked.type) {
        const size_t capacity = class_size[nursery_class(&path.mutator->nursery, asked.size)] - sizeof(node);
        gengc_zero(*object, capacity);
        fields_init(NULL, fresh, asked.type, capacity);
    }
    return !is_for_field || try_assign(path, owner, asked.field, *object);
}

/* The node of the owner, or NULL after a report. */
static node *field_owner_argument(gc_heap *heap, making asked) {
    node *const owner = object_argument(heap, asked.call, "owner", asked.owner);
    if (!owner || node_has(owner, NODE_TYPED)) {
        return owner && declared_field_argument(heap, asked.call, owner, asked.field) ? owner : NULL;
    }
    const place where = place_of(&heap->mutator, asked.field);
    if (where.owner != owner) {
        report(&heap->graph.errors, GC_ERR_POINTER, asked.call,
               "the field (%p) does not lie in the owner (%p)", asked.field, asked.owner);
        return NULL;
    }
    return field_argument(asked.call, asked.field, where) ? owner : NULL;
}

static NEVER_INLINE void *make_object_checked(const making *asked, bool is_for_field) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call(asked->call);
    node *const owner = heap && is_for_field ? field_owner_argument(heap, *asked) : NULL;
    if (!heap || (is_for_field && !owner)) {
        return report_failure(heap ? GC_ERR_POINTER : GC_ERR_NO_HEAP);
    }
    node *const fresh = allocate_node_locked(
        heap, &(allocation){asked->call, asked->size, asked->type ? asked->type->description.alignment : 0,
                            .is_held_by_caller = is_for_field, .type = asked->type, .made = asked->made,
                            .argument = owner});
    void *const object = fresh ? payload_of(&heap->graph.space, fresh) : NULL;
    if (fresh && owner && node_has(owner, NODE_TYPED)) {
        typed_store_locked(heap, asked->call, owner, asked->field, object);
    } else if (fresh && owner) {
        assign_link_locked(heap, owner, asked->field, fresh);
        gengc_write(asked->field, object);
    }
    return object;
}

ALWAYS_INLINE void *make_object_any(making asked, bool is_for_field) {
    void *object = NULL;
    if (is_for_field) {
        stores_apply_if_full(current_mutator);
    }
    if (LIKELY(TRY_ANY_ALLOCATION(try_make_object(path, asked, is_for_field, &object)))) {
        return object;
    }
    const making copy = asked;
    return make_object_checked(&copy, is_for_field);
}

static size_t size_with_tail(const type_record *type, size_t count) {
    return type->tail_word == NO_TAIL ? type->description.size
                                      : max_size(gengc_size_of(type_fixed_size(type), count, sizeof(void *)),
                                                 type->description.size);
}

/* What gengc/inline.h does in a heap that is not shared: a small object, for the scope or for an empty
 * declared field. The shape is 0 for an object with no type. */
ALWAYS_INLINE bool try_make_inline(call_path path, gengc_shape shape, size_t size, gengc_holder holder,
                                   void **object) {
    mutator_state *const mutator = path.mutator;
    const bool is_for_field = holder.kind == GENGC_FIELD_OF_OWNER;
    node *const owner = node_before(holder.owner);
    node *fresh = NULL;
    if (is_for_field &&
        UNLIKELY(!is_plain_object(path, holder.owner) || !node_has(owner, NODE_TYPED) ||
                 !gengc_shows_field(owner, (uintptr_t)holder.field - (uintptr_t)holder.owner) ||
                 field_load(holder.field) ||
                 (node_is_old(owner) &&
                  !(may_write_fields(path, owner) && link_cache_has_room(&mutator->cache))))) {
        return false;
    }
    const cell_request asked = {.size = size, .held_by = is_for_field ? HELD_BY_CALLER : HELD_BY_SCOPE};
    if (!try_take(path, asked, &fresh, object)) {
        return false;
    }
    if (shape.whole) {
        node header = gengc_typed_header(shape, size / sizeof(void *), false);
        header.state |= mutator->young_state;
        *fresh = header;
        gengc_zero(*object, size);
    }
    if (!is_for_field) {
        budget_note_newest(&mutator->budget, (extent){*object, size});
        return true;
    }
    if (node_is_old(owner)) {
        node_publish_leaf(&mutator->graph->space, mutator_publisher(mutator, (log_room){0}), fresh);
        link_cache_append(&mutator->cache, owner, NULL, fresh);
    }
    interleave();
    field_store(holder.field, *object);
    return true;
}

/* NULL if it takes more than that. The shape is 0 until the type has been declared, and the acquire pairs
 * with its release then. */
ALWAYS_INLINE void *make_inline_shared(const gc_type *description, gengc_holder holder) {
    if (!current_thread || !description) {
        return NULL;
    }
    const gengc_shape shape = {__atomic_load_n(&description->shape, __ATOMIC_ACQUIRE)};
    void *object = NULL;
    return (uint8_t)shape.parts[GENGC_TYPE_CODE].bits == CODE_NO_MORE &&
                   description->alignment <= GRANULE_SIZE &&
                   TRY_SHARED(TIER_INLINE, try_make_inline(path, shape, description->size, holder, &object))
               ? object
               : NULL;
}

static NEVER_INLINE void *make_for_scope(gc_type *description, size_t tail_count, const void *site) {
    const char *const call = tail_count > 0 ? "gc_make_with_tail" : "gc_make";
    const type_record *const type = type_argument(call, description);
    if (type && tail_count > 0 && type->tail_word == NO_TAIL) {
        report(current_reporter(), GC_ERR_OPTION, call, "the type %s has no tail for %zu pointers",
               type->description.name, tail_count);
        return report_failure(GC_ERR_OPTION);
    }
    return type ? make_object_any((making){call, type, size_with_tail(type, tail_count),
                                           .made = {type->description.name, site}},
                                  false)
                : NULL;
}

void *gc_make_typed(gc_type *description, size_t tail_count) {
    void *const object =
        tail_count == 0 ? make_inline_shared(description, gengc_holder_of(GENGC_SCOPE, NULL, NULL)) : NULL;
    return object ? object : make_for_scope(description, tail_count, CALLER.site);
}

void *gc_make_sized(gc_type *description, size_t size) {
    const char *const call = "gc_make_with_bytes";
    const type_record *const type = type_argument(call, description);
    if (type && (type->tail_word != NO_TAIL || size < type->description.size)) {
        report(current_reporter(), GC_ERR_OPTION, call, "the type %s %s", type->description.name,
               type->tail_word != NO_TAIL ? "has a tail: use gc_make_with_tail" : "is larger than the size");
        return report_failure(GC_ERR_OPTION);
    }
    return type ? make_object_any((making){call, type, size, .made = {type->description.name, CALLER.site}},
                                  false)
                : NULL;
}

void *gc_array_labelled(size_t count, const char *name) {
    return make_object_any(
        (making){"gc_array", &array_type, size_with_tail(&array_type, count), .made = {name, CALLER.site}},
        false);
}

static NEVER_INLINE void *make_for_field(void *owner, void *field, gc_type *description, const void *site) {
    const type_record *const type = type_argument("gc_make_in", description);
    return type ? make_object_any((making){"gc_make_in",
                                           type,
                                           size_with_tail(type, 0),
                                           {type->description.name, site},
                                           owner,
                                           field},
                                  true)
                : NULL;
}

void *gc_make_typed_in(void *owner, void *field, gc_type *description) {
    void *const object = make_inline_shared(description, gengc_holder_of(GENGC_FIELD_OF_OWNER, owner, field));
    return object ? object : make_for_field(owner, field, description, CALLER.site);
}

static NEVER_INLINE void *allocate_for_field(void *owner, void *field, size_t size, const void *site) {
    return make_object_any((making){"gc_malloc_in", NULL, size, {.site = site}, owner, field}, true);
}

void *gc_malloc_into(void *owner, void *field, size_t size) {
    const gengc_holder holder = gengc_holder_of(GENGC_FIELD_OF_OWNER, owner, field);
    void *object = NULL;
    return current_thread &&
                   TRY_SHARED(TIER_INLINE, try_make_inline(path, (gengc_shape){0}, size, holder, &object))
               ? object
               : allocate_for_field(owner, field, size, CALLER.site);
}
