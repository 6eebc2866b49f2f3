/* Declaring types at run time, as a binding does. */
#include "support/heap_test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

HeapTest(types, thousands_outlive_their_descriptions, "") {
    enum { TYPES = 5000 };
    void **const all = gc_array(void *, TYPES);
    gc_enter();
    for (size_t i = 0; i < TYPES; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "type %zu", i);
        const size_t word = i % 300;
        gc_field fields[] = {{name, word * sizeof(void *), 1},
                             {"tail", (word + 1 + i % 2) * sizeof(void *), GC_TAIL}};
        gc_type type = {name, fields[1].offset, sizeof(void *), fields, 1 + (i % 3 == 0), 0};
        assert_equal(gc_type_declare(&type), GC_OK);
        memset(name, 0xff, sizeof name);
        memset(fields, 0xff, sizeof fields);
        void **const object = (void **)gc_make_typed(&type, i % 3 == 0);
        gc_assign(&all[i], (void *)object);
        gc_assign(&object[word], node_new(NULL));
        if (i % 3 == 0) {
            gc_assign(&object[word + 1 + i % 2], node_new(NULL));
        }
        if (i % 2) {
            gc_assign(&object[word + 1], node_new(NULL));
        }
    }
    gc_leave();
    gc_collect();
    assert_equal(object_count(), 1 + 2 * TYPES + (TYPES + 2) / 3);
    assert_equal(gc_verify(), 0);
}

HeapTest(types, equal_descriptions_are_one_type, "") {
    const gc_field fields[] = {{"left", 0, 1}, {"right", 8, 1}};
    gc_type same[] = {
        {"pair", 16, 8, fields, 2, 0}, {"pair", 16, 8, fields, 2, 0}, {"pair", 16, 8, fields, 1, 0}};
    for (size_t i = 0; i < 3; i++) {
        assert_equal(gc_type_declare(&same[i]), GC_OK);
    }
    cr_assert(same[0].shape == same[1].shape && same[0].shape != same[2].shape);
}

HeapTest(types, bad_description_is_refused, "") {
    const struct {
        gc_type type;
        const char *cause;
    } cases[] = {
        {{NULL, 8, 8, NULL, 0, 0}, "no name"},
        {{"bad", 8, 8, NULL, 1, 0}, "fields are NULL"},
        {{"bad", 8, 24, NULL, 0, 0}, "alignment"},
        {{"bad", SIZE_MAX, 8, NULL, 0, 0}, "16 GiB"},
        {{"bad", 16, 8, (gc_field[]){{"odd", 4, 1}}, 1, 0}, "odd at offset 4 is not aligned"},
        {{"bad", 16, 8, (gc_field[]){{"long", 8, 2}}, 1, 0}, "long at offset 8 does not lie within"},
        {{"bad", 16, 8, (gc_field[]){{"huge", 8, SIZE_MAX / 8}}, 1, 0}, "does not lie within"},
        {{"bad", 16, 8, (gc_field[]){{"early", 0, GC_TAIL}}, 1, 0}, "not at the type's end"},
        {{"bad", 16, 8, (gc_field[]){{"late", 24, GC_TAIL}}, 1, 0}, "not at the type's end"},
        {{"bad", 16, 16, (gc_field[]){{"one", 8, GC_TAIL}, {"two", 16, GC_TAIL}}, 2, 0}, "second tail"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gc_type type = cases[i].type;
        assert_equal(gc_type_declare(&type), GC_ERR_OPTION);
        assert_reported(GC_ERR_OPTION, "gc_type_declare", cases[i].cause);
        cr_assert_null(gc_make_typed(&type, 0));
        assert_reported(GC_ERR_OPTION, "gc_make", cases[i].cause);
    }
    cr_assert_null(gc_make_typed(NULL, 0));
    assert_reported(GC_ERR_OPTION, "gc_make", "it is NULL");
    cr_assert_null(gc_make_typed(&(gc_type){"fixed", 8, 8, NULL, 0, 0}, 1));
    assert_reported(GC_ERR_OPTION, "gc_make_with_tail", "has no tail");
}

/* GCC takes the size of a void ** over that of a void * for a wrong count of elements. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wsizeof-pointer-div"
typedef struct {
    void **elements;
} indirect;
GC_TYPE(indirect, elements);
#pragma GCC diagnostic pop

Test(types, a_pointer_to_pointers_is_one_field) {
    assert_equal(gengc_fields_indirect[0].count, 1);
}
