/* The random calls. Each `call_` function chooses legal arguments, calls the library and makes the same
 * change to the shadow. It does nothing if the heap has no suitable object. */
#ifndef GENGC_MODEL_CALLS_H
#define GENGC_MODEL_CALLS_H

#include "model.h"

/* calls_objects.c. The functions that make an object return NULL if memory ran out. */
object *adopt(model *m, object_kind kind, void *address, object *holder);
object *allocate(model *m, size_t size, object *holder, gc_finalizer finalizer);
/* Records a new object whose holder the caller is going to record. */
object *adopt_unheld(model *m, object_kind kind, void *address);
void take_payload(model *m, object *owner, size_t size);
bool is_argument(const model *m, const object *subject);
void resize_to(model *m, object *subject, size_t size);
void resize(model *m, object *subject);
void duplicate(model *m, object *original);
void call_malloc(model *m);
void call_other_allocator(model *m);
void call_allocate_crowd(model *m);
void call_allocate_chain(model *m);
void call_realloc(model *m);
void call_clone(model *m);
void call_set_external(model *m);

/* calls_links.c */
void link_add(model *m, object *parent, object *child);
void call_link(model *m);
void call_relink(model *m);
void call_exchange(model *m);
void call_load(model *m);
void call_unlink(model *m);
void call_link_crowd(model *m);
void call_unlink_crowd(model *m);
void call_move_child(model *m);

/* calls_fields.c */
size_t pick_field_count(model *m);
field pick_value(model *m);
/* Records that a word has been stored into, and has the shadow's scope hold what was replaced. */
void note_store(model *m, object *owner, size_t index, field now);
void assign(model *m, object *owner, size_t index, field now);
/* These bracket calls for which it is left open whether the scope takes a value that only moves. */
void scratch_scope_open(model *m);
void scratch_scope_close(model *m);
void call_new_fields(model *m);
void call_assign(model *m);
void call_copy(model *m);

/* calls_typed.c */
object *typed_new(model *m, const struct object_type *type, size_t tail_count);
void call_make(model *m);
void call_make_in(model *m);
void call_store(model *m);
void call_exchange_field(model *m);
void call_clone_typed(model *m);
void call_move_held(model *m);

/* calls_destructors.c */
void call_set_destructor(model *m);

/* calls_scopes.c */
void keep(model *m, object *kept);
void leave(model *m, size_t survivor_count);
void call_enter(model *m);
void call_leave(model *m);
void call_keep(model *m);
void call_keep_crowd(model *m);
void call_escape(model *m);
void call_scope_clear(model *m);
void call_scope_reset(model *m);
void call_keep_value(model *m);
void call_unwind(model *m);
void call_use_dropped(model *m);

/* calls_roots.c */
void call_hold(model *m);
void call_release(model *m);
void call_stack_new(model *m);
void call_stack_use(model *m);
void call_stack_free(model *m);

/* calls_weak_write.c */
void weak_ref_new(model *m, object *target);
void call_weak_ref_new(model *m);
void call_weak_set_add(model *m);
void call_weak_set_remove(model *m);
void call_weak_map_put(model *m);
void call_ephemerons_put(model *m);
void call_ephemeron_chain(model *m);
void call_weak_crowd(model *m);

/* calls_weak_read.c */
void call_weak_ref_get(model *m);
void call_weak_set_any(model *m);
void call_weak_map_get(model *m);
void call_ephemerons_get(model *m);
void call_iterate(model *m);
void call_iterate_to_end(model *m);

/* calls_finalizers.c */
gc_finalizer pick_finalizer(model *m);
void note_arming(model *m, object *subject, gc_finalizer finalizer);
/* Brackets a library call that may run finalizers. window_open returns what window_close takes. */
finalizer_window window_open(model *m, finalizer_window window);
void window_close(model *m, finalizer_window previous);
void call_set_finalizer(model *m);
void call_run_finalizers(model *m);
void call_exit(model *m);

/* calls_collect.c */
void call_collect(model *m);
void call_collect_minor(model *m);
void call_request_major(model *m);
void call_step(model *m);
void call_step_to_end(model *m);
void call_trim(model *m);
void call_freeze(model *m);
void call_inspect(model *m);

/* calls_options.c */
void choose_first_options(model *m);
void call_set_option(model *m);
void call_limit_memory(model *m);

#endif
