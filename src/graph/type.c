#include "graph/type.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TYPE_BUCKETS = 4096 };

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first part of a shape is its low half");

const type_record array_type = {.description = {.name = "array",
                                                .alignment = sizeof(void *),
                                                .fields = &(const gc_field){"", 0, GC_TAIL},
                                                .field_count = 1,
                                                .shape = (uint64_t)GENGC_ARRAY_CODE << 32 | UINT32_MAX},
                                .range_count = 1,
                                .ranges = &(const word_range){0, SIZE_MAX}};

/* A record is entered by its number before any shape with that number is stored, and never changes. Two
 * threads may both add the same description, which does no harm. */
_Atomic(const type_record **) types_by_number[TYPES_MAX / TYPES_PER_PAGE];
static _Atomic(const type_record *) types_by_hash[TYPE_BUCKETS];
static atomic_size_t types_numbered = ARRAY_NUMBER + 1;

const type_record *type_with_code(cell_id code) {
    const size_t number = code.bits >> 8;
    return number == ARRAY_NUMBER
               ? &array_type
               : atomic_load(&types_by_number[number / TYPES_PER_PAGE])[number % TYPES_PER_PAGE];
}

void types_free_all(void) {
    for (size_t i = 0; i < TYPES_MAX / TYPES_PER_PAGE; i++) {
        const type_record **const page = atomic_exchange(&types_by_number[i], NULL);
        for (size_t j = 0; page && j < TYPES_PER_PAGE; j++) {
            free(gengc_unconst(page[j]));
        }
        free((void *)page);
    }
}

static word_range words_of(const gc_field *field) {
    const size_t first = field->offset / sizeof(void *);
    return (word_range){first, field->count == GC_TAIL ? SIZE_MAX : first + field->count};
}

word_range type_range_from(const type_record *type, size_t word) {
    size_t low = 0;
    for (size_t high = type->range_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (type->ranges[middle].end <= word) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < type->range_count
               ? (word_range){max_size(type->ranges[low].first, word), type->ranges[low].end}
               : (word_range){SIZE_MAX, SIZE_MAX};
}

const gc_field *type_field_at(const type_record *type, size_t word) {
    const gc_field *field = type->description.fields;
    while (word < words_of(field).first || word >= words_of(field).end) {
        field++;
        assert(field < type->description.fields + type->description.field_count);
    }
    return field;
}

/* ---- Checking a description. */

static const char *fault_of_type(const gc_type *type) {
    if (!type->name || (type->field_count > 0 && !type->fields)) {
        return type->name ? "its fields are NULL" : "it has no name";
    }
    if (count_bits(type->alignment) != 1 || type->alignment > LARGE_ALIGNMENT_MAX) {
        return "its alignment is not a power of two up to 2 MiB";
    }
    return type->size > TYPED_SIZE_MAX ? "its size is past the limit of 16 GiB" : NULL;
}

static const char *fault_of_field(const gc_type *type, const gc_field *field, size_t tail_offset) {
    if (!field->name || field->offset % sizeof(void *) != 0) {
        return field->name ? "is not aligned as a pointer is" : "has no name";
    }
    if (field->count == GC_TAIL) {
        return field->offset != tail_offset ? "is a second tail"
               : type->size - field->offset >= max_size(type->alignment, sizeof(void *))
                   ? "is a tail, but not at the type's end"
                   : NULL;
    }
    const size_t end = min_size(type->size, tail_offset);
    return field->offset > end || field->count > (end - field->offset) / sizeof(void *)
               ? "does not lie within the type's fixed part"
               : NULL;
}

static size_t tail_offset_of(const gc_type *type) {
    for (size_t i = 0; i < type->field_count; i++) {
        if (type->fields[i].count == GC_TAIL) {
            return type->fields[i].offset;
        }
    }
    return SIZE_MAX;
}

static bool is_sound(const gc_type *type, type_fault *fault) {
    const char *wrong = fault_of_type(type);
    if (wrong) {
        (void)snprintf(fault->text, sizeof fault->text, "%s", wrong);
        return false;
    }
    const size_t tail_offset = tail_offset_of(type);
    for (const gc_field *field = type->fields; !wrong && field != type->fields + type->field_count; field++) {
        if ((wrong = fault_of_field(type, field, tail_offset))) {
            (void)snprintf(fault->text, sizeof fault->text, "its field %.100s at offset %zu %s",
                           field->name ? field->name : "", field->offset, wrong);
        }
    }
    return !wrong;
}

/* ---- Finding an equal record, or making one. */

static uint64_t hash_of_type(const gc_type *type) {
    uint64_t hash = siphash((siphash_key){type->size, type->alignment}, type->name, strlen(type->name));
    for (size_t i = 0; i < type->field_count; i++) {
        const gc_field *const field = &type->fields[i];
        hash = siphash((siphash_key){hash + field->offset, field->count}, field->name, strlen(field->name));
    }
    return hash;
}

static bool are_equal_types(const gc_type *left, const gc_type *right) {
    bool are_equal = left->size == right->size && left->alignment == right->alignment &&
                     left->field_count == right->field_count && strcmp(left->name, right->name) == 0;
    for (size_t i = 0; are_equal && i < left->field_count; i++) {
        are_equal = left->fields[i].offset == right->fields[i].offset &&
                    left->fields[i].count == right->fields[i].count &&
                    strcmp(left->fields[i].name, right->fields[i].name) == 0;
    }
    return are_equal;
}

static int by_first_word(const void *left, const void *right) {
    const size_t first = ((const word_range *)left)->first;
    const size_t second = ((const word_range *)right)->first;
    return (first > second) - (first < second);
}

/* Fields may overlap, as in a union of pointers. Returns how many ranges are left. */
static size_t merge_ranges(word_range *ranges, size_t count) {
    qsort(ranges, count, sizeof *ranges, by_first_word);
    size_t merged = 0;
    for (size_t i = 0; i < count; i++) {
        if (merged > 0 && ranges[i].first <= ranges[merged - 1].end) {
            ranges[merged - 1].end = max_size(ranges[merged - 1].end, ranges[i].end);
        } else if (ranges[i].first < ranges[i].end) {
            ranges[merged++] = ranges[i];
        }
    }
    return merged;
}

static uint64_t shape_of(const type_record *type, size_t number) {
    gengc_shape shape = {0};
    for (size_t word = 0; word < GENGC_MAPPED_WORDS; word++) {
        shape.parts[GENGC_FIELD_BITS].bits |= (uint32_t)(type_range_from(type, word).first == word) << word;
    }
    const word_range beyond = type_range_from(type, GENGC_MAPPED_WORDS);
    const size_t low_byte = beyond.first == SIZE_MAX ? CODE_NO_MORE
                            : beyond.end == SIZE_MAX ? min_size(beyond.first, CODE_IRREGULAR)
                                                     : CODE_IRREGULAR;
    shape.parts[GENGC_TYPE_CODE].bits = (uint32_t)(number << 8 | low_byte);
    return shape.whole;
}

static const char *copy_name(char **place, const char *name) {
    const char *const copy = *place;
    *place = stpcpy(*place, name) + 1;
    return copy;
}

/* One allocation holds the record, its fields, its ranges and all names. NULL without memory. */
static type_record *copy_type(const gc_type *type) {
    const size_t count = type->field_count;
    size_t name_bytes = strlen(type->name) + 1;
    for (size_t i = 0; i < count; i++) {
        name_bytes += strlen(type->fields[i].name) + 1;
    }
    type_record *const copy =
        malloc(sizeof *copy + count * (sizeof(gc_field) + sizeof(word_range)) + name_bytes);
    if (!copy) {
        return NULL;
    }
    gc_field *const fields = (gc_field *)(copy + 1);
    word_range *const ranges = (word_range *)(fields + count);
    char *names = (char *)(ranges + count);
    for (size_t i = 0; i < count; i++) {
        fields[i] = (gc_field){copy_name(&names, type->fields[i].name), type->fields[i].offset,
                               type->fields[i].count};
        ranges[i] = words_of(&fields[i]);
    }
    const size_t tail_offset = tail_offset_of(type);
    *copy = (type_record){
        .description = {copy_name(&names, type->name), type->size, type->alignment, fields, count, 0},
        .tail_word = tail_offset == SIZE_MAX ? NO_TAIL : tail_offset / sizeof(void *),
        .range_count = merge_ranges(ranges, count),
        .ranges = ranges};
    return copy;
}

/* NULL without memory. */
static const type_record **page_of_number(size_t number) {
    _Atomic(const type_record **) *const place = &types_by_number[number / TYPES_PER_PAGE];
    const type_record **page = atomic_load(place);
    const type_record **const fresh =
        page ? NULL : (const type_record **)calloc(TYPES_PER_PAGE, sizeof(void *));
    if (fresh && !atomic_compare_exchange_strong(place, &page, fresh)) {
        free((void *)fresh);
    }
    return atomic_load(place);
}

static const type_record *add_type(const gc_type *type, uint64_t hash, type_fault *fault) {
    const size_t number = atomic_fetch_add(&types_numbered, 1);
    if (number >= TYPES_MAX) {
        (void)snprintf(fault->text, sizeof fault->text,
                       "the process has reached the limit of a million types");
        return NULL;
    }
    const type_record **const page = page_of_number(number);
    type_record *const added = page ? copy_type(type) : NULL;
    if (added) {
        added->hash = hash;
        added->description.shape = shape_of(added, number);
        page[number % TYPES_PER_PAGE] = added;
        while (!atomic_compare_exchange_weak(&types_by_hash[hash % TYPE_BUCKETS], &added->next_in_bucket,
                                             added)) {
        }
    }
    return added;
}

const type_record *type_declare(gc_type *description, type_fault *fault) {
    fault->text[0] = '\0';
    const type_record *found = type_of_description(description);
    if (found || !is_sound(description, fault)) {
        return found;
    }
    const uint64_t hash = hash_of_type(description);
    found = atomic_load(&types_by_hash[hash % TYPE_BUCKETS]);
    while (found && (found->hash != hash || !are_equal_types(&found->description, description))) {
        found = found->next_in_bucket;
    }
    found = found ? found : add_type(description, hash, fault);
    if (found) {
        __atomic_store_n(&description->shape, found->description.shape, __ATOMIC_RELEASE);
    }
    return found;
}
