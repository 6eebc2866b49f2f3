/* Each public call as the first of a thread, and as its first since the heap that it had joined has ended. */
#include "guest.h"
#include "support/typed.h"

static struct {
    gc_heap *heap;
    FILE *sink;
    pair *plain;
    session *typed;
    struct gc_weak_table *set;
    gc_weak_ref *ref;
    gc_weak_map *map;
    gc_ephemerons *ephemerons;
    gc_handle *handle;
    gc_stack *stack;
    gc_slot *member;
    gc_slot root;
    gc_slot weak;
    gc_slot empty;
    pair *field;
} given;

static const gc_slot_type slot_type = {.alignment = 8, .label = "slot"};

static void ignore(void *object) {
    (void)object;
}

static void set_up(void) {
    given.heap = gc_heap_current();
    given.plain = gc_new(pair);
    given.typed = gc_make(session);
    given.set = gc_weak_table(NULL);
    given.ref = gc_weak_ref_new(given.plain, NULL);
    given.map = gc_weak_map_new(NULL);
    given.ephemerons = gc_ephemerons_new(NULL);
    given.handle = gc_hold(given.plain, NULL);
    given.stack = gc_stack_new();
    given.member = gc_calloc(1, sizeof(gc_slot), NULL, NULL);
    given.field = NULL;
    gc_slot_set(given.member, given.plain);
    gc_slot_set(&given.root, given.plain);
    gc_slot_weaken(&given.weak, &given.root);
    gc_set_context(&given);
}

static void tear_down(void) {
    gc_release(given.handle);
    gc_slot_clear(&given.root);
    gc_slot_clear(&given.weak);
    gc_slot_clear(&given.empty);
    gc_exit();
}

/* clang-format off */
#define JOINING_CALLS(X)                                                                                     \
    X(malloc, require(gc_malloc(8, NULL, NULL)))                                                             \
    X(calloc, require(gc_calloc(1, 8, given.plain, ignore)))                                                 \
    X(aligned_alloc, require(gc_aligned_alloc(64, 8, NULL, NULL)))                                           \
    X(realloc, require(gc_realloc(given.plain, sizeof(pair), NULL)))                                         \
    X(realloc_null, require(gc_realloc(NULL, 8, NULL)))                                                      \
    X(clone, require(gc_clone(given.plain, sizeof(pair))))                                                   \
    X(strdup, require(gc_strdup("text", NULL)))                                                              \
    X(new, require(gc_new(pair)))                                                                            \
    X(new_aligned, require(gc_new_aligned(64, 8, "aligned")))                                                \
    X(make, require(gc_make(session)))                                                                       \
    X(make_with_tail, require(gc_make_with_tail(vector, 3)))                                                 \
    X(make_with_bytes, require(gc_make_with_bytes(session, 3)))                                              \
    X(array, require(gc_array(void *, 3)))                                                                   \
    X(make_in, require(gc_make_in(given.typed, next, session)))                                              \
    X(malloc_in, require(gc_malloc_in(given.typed, data, 8)))                                                \
    X(link, require(gc_link(given.plain, NULL, given.typed) == GC_OK))                                       \
    X(store, gc_store(given.plain, left, given.plain))                                                       \
    X(store_typed, gc_store(given.typed, next, given.typed))                                                 \
    X(assign, gc_assign(&given.plain->left, given.plain))                                                    \
    X(assign_global, gc_assign(&given.field, given.plain))                                                   \
    X(copy, gc_copy((void *)&given.typed->data, (const void *)&given.plain, 1))                              \
    X(load, require(!gc_load(&given.field)))                                                                 \
    X(exchange, require(!gc_exchange(NULL, &given.field, given.plain)))                                      \
    X(compare_exchange, require(gc_compare_exchange(NULL, &given.field, NULL, given.plain)))                 \
    X(size, require(gc_size(given.plain) >= sizeof(pair)))                                                   \
    X(enter, gc_enter())                                                                                     \
    X(leave, gc_leave(); require_error(GC_ERR_SCOPE))                                                        \
    X(leave_function, (gc_leave)(given.plain, NULL); require_error(GC_ERR_SCOPE))                            \
    X(scope, GC_SCOPE)                                                                                       \
    X(scope_close, gc_scope_close(0))                                                                        \
    X(keep, gc_keep(given.plain))                                                                            \
    X(escape, gc_escape(given.plain))                                                                        \
    X(scope_clear, gc_scope_clear())                                                                         \
    X(scope_reset, gc_scope_reset(given.plain))                                                              \
    X(depth, require(gc_depth() == 0))                                                                       \
    X(unwind, gc_unwind(0))                                                                                  \
    X(collect, gc_collect())                                                                                 \
    X(collect_minor, gc_collect_minor())                                                                     \
    X(request_major, gc_request_major())                                                                     \
    X(step, gc_step(1))                                                                                      \
    X(timeout, gc_timeout())                                                                                 \
    X(age, gc_age(given.plain))                                                                              \
    X(is_old, require(gc_is_old(given.plain)))                                                               \
    X(trim, gc_trim())                                                                                       \
    X(freeze, gc_freeze())                                                                                   \
    X(set_external, require(gc_set_external(given.plain, 1) == GC_OK))                                       \
    X(room, gc_room())                                                                                       \
    X(should_move, gc_should_move(given.plain))                                                              \
    X(on_pressure, gc_on_pressure(NULL, NULL))                                                               \
    X(on_collection, gc_on_collection(NULL, NULL))                                                           \
    X(configure, require(gc_configure("auto=off") == GC_OK))                                                 \
    X(set_option, require(gc_set_option(GC_OPT_AUTO, 0) == GC_OK))                                           \
    X(get_option, require(gc_get_option(GC_OPT_SHARED) == 1))                                                \
    X(options_text, require(gc_options_text(NULL, 0) > 0))                                                   \
    X(set_finalizer, require(gc_set_finalizer(given.plain, ignore) == GC_OK))                                \
    X(set_destructor, require(gc_set_destructor(given.plain, ignore) == GC_OK))                              \
    X(run_finalizers, gc_run_finalizers(0))                                                                  \
    X(weak_table, require(gc_weak_table(NULL)))                                                              \
    X(weak_next, gc_weak_next(given.set, NULL))                                                              \
    X(weak_ref_new, require(gc_weak_ref_new(given.plain, NULL)))                                             \
    X(weak_ref_get, require(gc_weak_ref_get(given.ref) == given.plain))                                      \
    X(weak_map_new, require(gc_weak_map_new(NULL)))                                                          \
    X(weak_map_put, require(gc_weak_map_put(given.map, "k", 1, given.plain) == GC_OK))                       \
    X(weak_map_get, gc_weak_map_get(given.map, "k", 1))                                                      \
    X(weak_map_count, gc_weak_map_count(given.map))                                                          \
    X(weak_map_next, gc_weak_map_next(given.map, NULL, NULL, NULL))                                          \
    X(ephemerons_new, require(gc_ephemerons_new(NULL)))                                                      \
    X(ephemerons_put, require(gc_ephemerons_put(given.ephemerons, given.plain, given.typed) == GC_OK))       \
    X(ephemerons_get, gc_ephemerons_get(given.ephemerons, given.plain))                                      \
    X(ephemerons_count, gc_ephemerons_count(given.ephemerons))                                               \
    X(ephemerons_next, gc_ephemerons_next(given.ephemerons, NULL, NULL))                                     \
    X(set_context, gc_set_context(NULL))                                                                     \
    X(context, require(gc_context() == &given))                                                              \
    X(hold, gc_release(gc_hold(given.plain, NULL)))                                                          \
    X(handle_get, require(gc_handle_get(given.handle) == given.plain))                                       \
    X(stack_new, require(gc_stack_new()))                                                                    \
    X(stack_use, gc_stack_use(given.stack))                                                                  \
    X(stack_free, gc_stack_free(given.stack))                                                                \
    X(slot_new, require(gc_slot_new(&given.empty, 8, &slot_type)))                                           \
    X(slot_resize, require(gc_slot_resize(&given.root, sizeof(pair))))                                       \
    X(slot_set, gc_slot_set(&given.empty, given.plain); require(given.empty.hold))                           \
    X(slot_copy, gc_slot_copy(&given.empty, &given.root, given.plain); require(given.empty.hold))            \
    X(slot_move, gc_slot_move(&given.empty, given.member, given.plain); require(given.empty.hold))           \
    X(slot_clear, gc_slot_clear(given.member))                                                               \
    X(slot_disarm, require(gc_slot_disarm(&given.root)))                                                     \
    X(slot_weaken, gc_slot_weaken(&given.empty, &given.root); require(given.empty.hold))                     \
    X(slot_lock, gc_slot_lock(&given.empty, &given.weak, given.plain); require(given.empty.hold))            \
    X(stats, require(gc_stats().threads == 2))                                                               \
    X(label, gc_label(given.plain, "name"))                                                                  \
    X(write_profile, require(gc_write_profile(given.sink) == GC_OK))                                         \
    X(why, require(gc_why(given.plain, given.sink) == GC_OK))                                                \
    X(census, require(gc_census(given.sink) == GC_OK))                                                       \
    X(snapshot, require(gc_snapshot(given.sink, GC_SNAPSHOT_DOT) == GC_OK))                                  \
    X(verify, require(gc_verify() == 0))                                                                     \
    X(dryrun, gc_dryrun())                                                                                   \
    X(exit, gc_exit(); require_error(GC_ERR_STATE))

#define OTHER_CALLS(X)                                                                                       \
    X(owns, require(!gc_owns(given.plain)))                                                                  \
    X(base, require(!gc_base(&given.plain->right)))                                                          \
    X(release, gc_release(given.handle); given.handle = NULL)                                                \
    X(clear_root, gc_slot_clear(&given.root))                                                                \
    X(move_root, gc_slot_move(&given.empty, &given.root, given.plain))                                       \
    X(write_metrics, require(gc_write_metrics(given.sink) == GC_OK))                                         \
    X(other_heap, gc_heap_free(gc_heap_new("shared=on")))

#define DEFINE(name, statements) static void call_##name(void) { statements; }
#define LIST(name, statements) RULE(call_##name),
/* clang-format on */

JOINING_CALLS(DEFINE)
OTHER_CALLS(DEFINE)

static void has_joined(void) {
    require(gc_heap_current() == given.heap);
}

static void has_not_joined(void) {
    require(!gc_heap_current());
}

static void make_first(const rule *calls, size_t count, void (*check)(void)) {
    given.sink = tmpfile();
    for (size_t i = 0; i < 2 * count; i++) {
        printf("  %s\n", calls[i / 2].name);
        guest worker;
        guest_start(&worker);
        if (i % 2) {
            guest_run(&worker, call_scope);
            gc_exit();
            require(gc_init_with("shared=on") == GC_OK);
        }
        set_up();
        guest_run(&worker, calls[i / 2].run);
        guest_run(&worker, check);
        guest_stop(&worker);
        require_no_error();
        tear_down();
        require(gc_init_with("shared=on") == GC_OK);
    }
    require(fclose(given.sink) == 0);
}

static void a_call_that_needs_a_heap_joins(void) {
    static const rule calls[] = {JOINING_CALLS(LIST)};
    make_first(calls, sizeof calls / sizeof *calls, has_joined);
}

static void no_other_call_joins(void) {
    static const rule calls[] = {OTHER_CALLS(LIST)};
    make_first(calls, sizeof calls / sizeof *calls, has_not_joined);
}

const rule first_call_rules[] = {RULE(a_call_that_needs_a_heap_joins), RULE(no_other_call_joins), {0}};
