/* verify=strict and verify=surplus, and what verify=on and gc_why make of interior and tagged pointers. */
#include "capture.h"

#define STRICT "verify=strict,auto=off"

HeapTest(missed_links, are_found_behind_interior_and_tagged_pointers, "verify=on,auto=off") {
    char **const source = gc_label(gc_calloc(2, sizeof *source, GC_ROOT, NULL), "source");
    for (size_t size = 16; size < 10000000; size *= 20) {
        char *const target = gc_label(gc_malloc(size, NULL, NULL), "target");
        gc_scope_clear();
        for (size_t offset = 1; offset < size; offset += size - 2) {
            source[1] = target + offset;
            assert_equal(gc_verify(), 1);
            assert_reported(GC_ERR_VERIFY, "missed link: source", "offset 8 to target");
        }
    }
    source[1] = NULL;
}

EveryModeTest(strict, names_a_struct_copied_without_its_links, STRICT) {
    node *const original = node_new(GC_ROOT);
    node *const copy = named("copy", GC_ROOT);
    original->other = named("child", original);
    *copy = *original;
    gc_collect();
    assert_reported(GC_ERR_VERIFY, "pointer with no link: copy", "offset 8 to child");
    gc_collect();
    assert_no_errors();
    assert_equal(gc_verify(), 1);
    assert_reported(GC_ERR_VERIFY, "gc_verify", "pointers: 1, links: 0");
    gc_link(copy, NULL, copy->other);
}

EveryModeTest(strict, names_a_link_made_twice, STRICT) {
    node *const owner = named("owner", GC_ROOT);
    gc_store(owner, next, named("child", owner));
    assert_equal(gc_verify(), 1);
    assert_reported(GC_ERR_VERIFY, "link with no pointer: owner", "pointers: 1, links: 2");
    gc_link(owner, owner->next, NULL);
}

EveryModeTest(strict, accepts_a_pointer_into_its_own_object_and_weak_containers, STRICT) {
    node *const owner = node_new(GC_ROOT);
    owner->next = (node *)&owner->id;
    gc_assign(&owner->other, (node *)gc_weak_ref_new(owner, NULL));
    gc_ephemerons_put(gc_ephemerons_new(GC_ROOT), owner, node_new(NULL));
    gc_collect();
}

EveryModeTest(surplus, names_a_forgotten_link_and_no_undeclared_pointer, "verify=surplus,auto=off") {
    node *const owner = named("owner", GC_ROOT);
    owner->next = named("held elsewhere", GC_ROOT);
    owner->other = node_unheld();
    assert_equal(gc_verify(), 0);

    node *const forgotten = named("forgotten", owner);
    gc_collect();
    assert_reported(GC_ERR_VERIFY, "link with no pointer: owner", "links forgotten");
    gc_collect();
    assert_no_errors();
    assert_equal(gc_verify(), 1);
    assert_reported(GC_ERR_VERIFY, "gc_verify", "pointers: 0, links: 1");
    owner->other = forgotten;
}

EveryModeTest(why, says_when_only_a_link_holds_an_object, "labels=on") {
    node *const owner = named("owner", GC_ROOT);
    node *const child = owner->next = named("child", owner);
    assert_equal(occurrences(why(child), "no field"), 0);
    owner->next = NULL;
    assert_says(why(child), "-> owner", "-> child", "no field of its holder points at it\n");
    assert_equal(occurrences(why(child), "no field"), 1);
}

HeapTest(why, gives_the_offset_of_each_field_and_the_field_that_is_a_root, "labels=on") {
    static node *global;
    gc_enter();
    gc_assign(&global, named("owner", NULL));
    node *const child = named("child", NULL);
    gc_assign(&global->other, (node *)&child->id);
    gc_leave();
    char field[64];
    snprintf(field, sizeof field, "the field at %p", (void *)&global);
    assert_says(why(child), field, "-> owner", "-> child", "by the field at offset 8");
}

HeapTest(why, says_under_stress_that_an_object_is_gone_and_where_it_was_made, "stress=on") {
    gc_enter();
    const node *const typed = gc_new(node);
    const char *const large = gc_malloc(50000, NULL, NULL);
    gc_leave();
    node_new(NULL);
    assert_says(why(typed), "node 0x", "is gone", "made at ", "+0x");
    assert_says(why(large + 100), "is gone", "made at ", "+0x");
}
