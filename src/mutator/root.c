#include "mutator/root.h"

#include "graph/hold.h"

#include <string.h>

void roots_free_unused(root_state *roots, size_t kept) {
    assert(!roots->changed);
    for (; roots->unused_count > kept; roots->unused_count--) {
        gc_handle *const surplus = roots->unused;
        roots->unused = surplus->next_unused;
        handle_free(roots->handles, roots->graph, surplus);
    }
}

void roots_flush(root_state *roots) {
    if (!roots->changed) {
        return;
    }
    meter_record(&roots->graph->meter, WORK_UPKEEP, roots->changed_count * 2 * COST_COLD);
    while (roots->changed) {
        gc_handle *const root = roots->changed;
        roots->changed = root->next_changed;
        handle_flush(roots->handles, roots->graph, root);
    }
    roots->changed_count = 0;
    roots_free_unused(roots, CHANGED_ROOTS_MAX);
}

void roots_stock(root_state *roots, size_t count) {
    roots_make_room(roots);
    for (gc_handle *added; roots->unused_count < count &&
                           (added = handle_new_root(roots->handles, roots->graph, roots->owner));) {
        added->next_unused = roots->unused;
        roots->unused = added;
        roots->unused_count++;
        roots->home = added->home;
    }
}

bool roots_prepare(root_state *roots) {
    roots_stock(roots, 1);
    return roots->unused != NULL;
}

/* The roots of fields. */

/* Moves the calling thread's set to the front. NULL if it has none. */
static local_set *find_locals(field_state *fields, const machine_stack *stack) {
    for (local_set **link = &fields->locals; *link; link = &(*link)->next) {
        local_set *const found = *link;
        if (found->stack == stack) {
            *link = found->next;
            found->next = fields->locals;
            return fields->locals = found;
        }
    }
    return NULL;
}

static local_set *add_locals(field_state *fields, space_state *space, machine_stack *stack) {
    local_set *const added = space_alloc(space, sizeof *added);
    if (added) {
        *added = (local_set){.next = fields->locals, .stack = stack};
        fields->locals = added;
        fields->lowest_local =
            fields->highest_local ? min_size(fields->lowest_local, stack->low) : stack->low;
        fields->highest_local = max_size(fields->highest_local, stack->high);
        machine_stack_retain(stack);
    }
    return added;
}

/* NULL without memory. */
static local_set *own_locals(field_state *fields, space_state *space, machine_stack *own) {
    local_set *const known = find_locals(fields, own);
    return known ? known : add_locals(fields, space, own);
}

static table_key key_of_field(const void *field) {
    return key_of_number((uintptr_t)field);
}

static void *zeroed_record(space_state *space, size_t size) {
    void *const record = space_alloc(space, size);
    return record ? memset(record, 0, size) : NULL;
}

static NEVER_INLINE gc_handle **add_page(space_state *space, local_set *locals, size_t index) {
    const size_t page = index / LOCALS_PER_PAGE;
    if (page >= locals->page_count) {
        const size_t count = 2 * page + 2;
        gc_handle ***const pages = zeroed_record(space, count * sizeof *pages);
        if (!pages) {
            return NULL;
        }
        for (size_t i = 0; i < locals->page_count; i++) {
            pages[i] = locals->pages[i];
        }
        space_free(space, (void *)locals->pages, locals->page_count * sizeof *pages);
        locals->pages = pages;
        locals->page_count = count;
    }
    locals->pages[page] = zeroed_record(space, LOCALS_PER_PAGE * sizeof(gc_handle *));
    return local_at(locals, index);
}

/* A thread may be given the address of another's local, to put a result there. */
static local_set *locals_around(const field_state *fields, const void *field) {
    const bool may_be_local =
        (uintptr_t)field >= fields->lowest_local && (uintptr_t)field < fields->highest_local;
    local_set *next = may_be_local ? fields->locals : NULL;
    while (next && (!machine_stack_has(next->stack, field) || machine_stack_has_ended(next->stack))) {
        next = next->next;
    }
    return next;
}

/* A coroutine's real frames lie elsewhere, or else it has a fake stack of its own, and its roots stay. */
static NEVER_INLINE gc_handle **place_of_fake_local(field_state *fields, space_state *space,
                                                    machine_stack *own, const void *field) {
    for (local_set *next = fields->locals; next; next = next->next) {
        table_value *const known = table_find(&next->fakes, key_of_field(field));
        if (known && !machine_stack_has_ended(next->stack)) {
            return (gc_handle **)&known->pointer;
        }
    }
    void *const fake_stack = asan_current_fake_stack();
    const void *const real_frame = asan_real_frame(fake_stack, field, NULL, NULL);
    local_set *const locals =
        own && machine_stack_has(own, real_frame) ? own_locals(fields, space, own) : NULL;
    if (!locals || (locals->fakes.count > 0 && locals->fake_stack != fake_stack)) {
        return NULL;
    }
    locals->fake_stack = fake_stack;
    table_value *const added = table_insert(space, &locals->fakes, key_of_field(field));
    return added ? (gc_handle **)&added->pointer : NULL;
}

/* Where the root of a local is kept. NULL if the field is no local, or without memory: the table takes it
 * then. */
static gc_handle **place_of_local(field_state *fields, space_state *space, const void *field) {
    local_set *locals = fields->locals;
    if (UNLIKELY(!locals || locals->stack != own_machine_stack || !machine_stack_has(locals->stack, field))) {
        machine_stack *const own = machine_stack_of_thread();
        locals = own && machine_stack_has(own, field) ? own_locals(fields, space, own)
                                                      : locals_around(fields, field);
        if (!locals) {
            return asan_real_frame ? place_of_fake_local(fields, space, own, field) : NULL;
        }
    }
    const size_t index = local_index(locals, field);
    locals->end = max_size(locals->end, index + 1);
    gc_handle **const word = local_at(locals, index);
    return LIKELY(word) ? word : add_page(space, locals, index);
}

/* Returns the field's root as it is now, which is NULL if it holds nothing. */
static gc_handle *change_root(root_state *roots, gc_handle *root, const void *field, node *now) {
    roots_make_room(roots);
    if (root && now) {
        root_change(roots, root, now);
        return root;
    }
    if (root) {
        root_end(roots, root);
    } else if (now && roots_prepare(roots)) {
        gc_handle *const taken = root_take(roots, HANDLE_OF_FIELD, now);
        taken->field = field;
        return taken;
    } else if (now) {
        node_pin(roots->graph, now);
    }
    return NULL;
}

static node *set_elsewhere(field_state *fields, root_state *roots, const void *field, node *now) {
    space_state *const space = &roots->graph->space;
    const table_key key = key_of_field(field);
    table_value *const entry =
        now ? table_insert(space, &fields->elsewhere, key) : table_find(&fields->elsewhere, key);
    if (!entry) {
        if (now) {
            node_pin(roots->graph, now);
        }
        return NULL;
    }
    fields->lowest_elsewhere =
        min_size(fields->highest_elsewhere ? fields->lowest_elsewhere : UINTPTR_MAX, (uintptr_t)field);
    fields->highest_elsewhere = max_size(fields->highest_elsewhere, (uintptr_t)field);
    gc_handle *const root = entry->pointer;
    node *const before = root ? root->wanted : NULL;
    if (!(entry->pointer = change_root(roots, root, field, now))) {
        table_remove(space, &fields->elsewhere, key);
        table_shrink(space, &fields->elsewhere);
    }
    return before;
}

/* The table has a local's root if another thread assigned it before its own had assigned any, or if there was
 * no memory for its page. */
node *field_set(field_state *fields, root_state *roots, const void *field, node *now) {
    gc_handle **const word = place_of_local(fields, &roots->graph->space, field);
    if (!word) {
        return set_elsewhere(fields, roots, field, now);
    }
    node *const before = *word ? (*word)->wanted : NULL;
    *word = change_root(roots, *word, field, now);
    node *const in_table = may_be_elsewhere(fields, field) ? set_elsewhere(fields, roots, field, NULL) : NULL;
    return in_table ? in_table : before;
}

/* Ends the roots from the index `living` on, and returns what is left of `most`. */
static size_t end_roots(root_state *roots, local_set *locals, size_t living, size_t most) {
    for (size_t passed = 0; locals->end > living && passed / LOCALS_PER_PAGE < most; passed++) {
        gc_handle **const word = local_at(locals, --locals->end);
        if (!word) {
            locals->end = round_down(locals->end, LOCALS_PER_PAGE);
        } else if (*word) {
            *word = change_root(roots, *word, NULL, NULL);
            most--;
        }
    }
    return locals->end > living ? 0 : most;
}

/* A function that longjmp has left keeps its fake frame for a while, but its real one shows that it is gone.
 * That is known only roughly, hence the margin. */
static bool fake_local_has_ended(const local_set *locals, const void *field, const void *stack_pointer) {
    enum { MARGIN = 1024 };
    const void *const real_frame =
        stack_pointer ? asan_real_frame(locals->fake_stack, field, NULL, NULL) : NULL;
    return !real_frame || (machine_stack_has(locals->stack, real_frame) &&
                           (uintptr_t)real_frame + MARGIN < (uintptr_t)stack_pointer);
}

/* Fake frames lie in no order, so this looks at up to `most` in turn. With no stack pointer it ends them all.
 */
static void end_fake_roots(root_state *roots, local_set *locals, const void *stack_pointer, size_t most) {
    for (size_t left = min_size(most, locals->fakes.count); left > 0; left--) {
        const table_entry *const later = table_next(&locals->fakes, locals->fake_cursor);
        const table_entry next = later ? *later : *table_next(&locals->fakes, 0);
        locals->fake_cursor = next.key;
        if (fake_local_has_ended(locals, (const void *)(uintptr_t)number_of_key(next.key), stack_pointer)) {
            table_remove(&roots->graph->space, &locals->fakes, next.key);
            change_root(roots, next.value.pointer, NULL, NULL);
        }
    }
}

static void free_locals(space_state *space, local_set *locals) {
    for (size_t i = 0; i < locals->page_count; i++) {
        space_free(space, (void *)locals->pages[i], LOCALS_PER_PAGE * sizeof(gc_handle *));
    }
    space_free(space, (void *)locals->pages, locals->page_count * sizeof *locals->pages);
    table_clear(space, &locals->fakes);
    machine_stack_release(locals->stack);
    space_free(space, locals, sizeof *locals);
}

/* Returns whether none is left. */
static bool end_locals_of_ended_threads(field_state *fields, root_state *roots, size_t most) {
    for (local_set **link = &fields->locals; *link;) {
        local_set *const locals = *link;
        if (!machine_stack_has_ended(locals->stack)) {
            link = &locals->next;
            continue;
        }
        end_fake_roots(roots, locals, NULL, most);
        most = end_roots(roots, locals, 0, most);
        if (locals->end > 0 || locals->fakes.count > 0) {
            return false;
        }
        *link = locals->next;
        free_locals(&roots->graph->space, locals);
    }
    return true;
}

void fields_end_locals(field_state *fields, root_state *roots, const void *stack_pointer, size_t most) {
    local_set *const locals = find_locals(fields, own_machine_stack);
    if (locals && machine_stack_has(locals->stack, stack_pointer)) {
        if (UNLIKELY(locals->fakes.count > 0) && locals->fake_stack == asan_current_fake_stack()) {
            end_fake_roots(roots, locals, stack_pointer, most);
        }
        most = end_roots(roots, locals, local_index(locals, stack_pointer) + 1, most);
    }
    const uint64_t ended = machine_stacks_ended();
    if (ended != fields->ended_threads && end_locals_of_ended_threads(fields, roots, most)) {
        fields->ended_threads = ended;
    }
}

void fields_close(field_state *fields) {
    for (const local_set *locals = fields->locals; locals; locals = locals->next) {
        machine_stack_release(locals->stack);
    }
}

/* Ending an argument's guard notes no suspect, or each refused allocation would be a reason for another
 * major. But a guard may keep a dead cycle through a collection. So a suspect is noted when the guarded node
 * is young, here, or white, in guards_shade. */
void guard_set(guard_state *guards, graph_state *graph, guard_kind kind, node *subject) {
    node *const previous = guards->held[kind];
    guards->held[kind] = subject == graph->root ? NULL : subject;
    if (guards->held[kind]) {
        if (!node_is_old(subject)) {
            suspect_note_node(&graph->candidates, subject);
        }
        count_up(graph, subject);
    }
    if (previous && (kind == GUARD_FINALIZING || (graph->marks.barrier_is_on && !major_keeps(previous)))) {
        hold_end(graph, previous);
    } else if (previous) {
        count_forget(graph, previous);
    }
}

work_units guards_shade(guard_state *guards, graph_state *graph) {
    work_units done = 0;
    for (size_t kind = 0; kind < GUARD_COUNT; kind++) {
        if (guards->held[kind] && !major_keeps(guards->held[kind])) {
            marks_shade(&graph->marks, guards->held[kind]);
            suspect_note(&graph->candidates);
            done += COST_SHADE;
        }
    }
    return done;
}

/* A word may be unset, or past the size that a sanitizer allows. The object is about to go, so it loses
 * little by being opened. */
void slots_mark_dead(const address_map_state *map, extent payload) {
    poison_allow(payload.address, payload.capacity);
    char *const bytes = payload.address;
    for (size_t offset = 0; offset + sizeof(uintptr_t) <= payload.capacity; offset += sizeof(uintptr_t)) {
        uintptr_t hold = 0;
        memcpy(&hold, bytes + offset, sizeof hold);
        const node *const child = slot_child(hold);
        const page_map_entry *const entry = page_map_find((uintptr_t)child);
        /* A child whose chunk has gone is in no heap by now. */
        if (child && hold == slot_link_to(child) && (!entry || page_map_entry_is_of(entry, tenant_of(map)))) {
            hold |= GC_SLOT_DEAD;
            memcpy(bytes + offset, &hold, sizeof hold);
        }
    }
}
