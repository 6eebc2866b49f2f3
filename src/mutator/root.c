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

static void add_blank(root_state *roots, gc_handle *blank) {
    blank->next_unused = roots->blanks;
    roots->blanks = blank;
    roots->blank_count++;
}

void roots_stock_blanks(root_state *roots, size_t count) {
    for (gc_handle *added;
         roots->blank_count < count && (added = handle_new_root(roots->handles, roots->graph, 0));) {
        add_blank(roots, added);
    }
    while (roots->blank_count > count) {
        handle_free(roots->handles, roots->graph, roots_take_blank(roots));
    }
}

void roots_report_blanks_used(root_state *roots) {
    handles_note_made(roots->handles, roots->blanks_used);
    roots->blanks_used = 0;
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
        root_table_count_stack(fields->elsewhere, stack, 1);
        machine_stack_retain(stack);
    }
    return added;
}

/* NULL without memory. */
static local_set *own_locals(field_state *fields, space_state *space, machine_stack *own) {
    local_set *const known = find_locals(fields, own);
    return known ? known : add_locals(fields, space, own);
}

static void *zeroed_record(space_state *space, size_t size) {
    void *const record = space_alloc(space, size);
    return record ? memset(record, 0, size) : NULL;
}

static gc_handle **add_page(space_state *space, local_set *locals, size_t index) {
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
    local_set *next = field_may_be_local(fields->elsewhere, field) ? fields->locals : NULL;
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

/* It may have been taken before its set was lent or given back. */
static void end_field_root(root_state *roots, gc_handle *root) {
    root->home = roots->home = handle_home_of(roots->handles, roots->owner);
    root_end(roots, root);
}

/* Returns the field's root as it is now, which is NULL if it holds nothing. */
static gc_handle *change_root(root_state *roots, gc_handle *root, const void *field, node *now) {
    roots_make_room(roots);
    if (root && now) {
        root_change(roots, root, now);
        return root;
    }
    if (root) {
        end_field_root(roots, root);
    } else if (now) {
        roots_stock(roots, roots->unused ? 0 : ROOTS_STOCKED);
        if (roots->unused) {
            return root_of_field(roots, field, now);
        }
        node_pin(roots->graph, now);
    }
    return NULL;
}

static node *set_in_table(table *shard, root_state *roots, const void *field, node *now) {
    space_state *const space = &roots->graph->space;
    const table_key key = key_of_field(field);
    table_value *const entry = now ? table_insert(space, shard, key) : table_find(shard, key);
    if (!entry) {
        if (now) {
            node_pin(roots->graph, now);
        }
        return NULL;
    }
    gc_handle *const root = entry->pointer;
    node *const before = root ? root->wanted : NULL;
    if (!(entry->pointer = change_root(roots, root, field, now))) {
        table_remove(space, shard, key);
        table_shrink(space, shard);
    }
    return before;
}

static void write_if_asked(root_store store) {
    if (store.is_written) {
        gengc_write(store.field, store.value);
    }
}

/* field_try_set expects each root of the table to hold what it wants. */
static node *set_elsewhere(field_state *fields, root_state *roots, root_store store) {
    table *const shard = root_table_take(fields->elsewhere, &roots->graph->space, store.field);
    node *const before = set_in_table(shard, roots, store.field, store.now);
    if (store.now && epochs_are_on(&roots->graph->epochs)) {
        roots_flush(roots);
    }
    write_if_asked(store);
    root_table_give(fields->elsewhere, store.field);
    return before;
}

static bool try_set_in_table(table *shard, root_state *roots, const void *field, node *now, node **prev) {
    const table_key key = key_of_field(field);
    table_value *entry = table_find(shard, key);
    if (!entry && !now) {
        return true;
    }
    if (!entry) {
        if (!roots->blanks || !(entry = table_insert_in_place(shard, key))) {
            return false;
        }
        entry->pointer = roots_take_blank(roots);
    }
    gc_handle *const root = entry->pointer;
    if (!now && (roots->blank_count >= CHANGED_ROOTS_MAX || !table_remove_in_place(shard, key))) {
        return false;
    }
    *prev = handle_exchange(root, field, now);
    if (!now) {
        add_blank(roots, root);
    }
    return true;
}

/* The field's own thread may have got its first local since the caller looked. It then takes the shard to see
 * whether the field has a root there, so either it finds that, or this finds its stack counted. */
bool field_try_set(field_state *fields, root_state *roots, root_store store, node **prev) {
    root_shard *const shard = root_shard_of(fields->elsewhere, store.field);
    if (!root_shard_try_take(shard)) {
        return false;
    }
    const bool is_set = !field_may_be_local(fields->elsewhere, store.field) &&
                        try_set_in_table(&shard->roots, roots, store.field, store.now, prev);
    if (is_set) {
        write_if_asked(store);
    }
    root_shard_give(shard);
    return is_set;
}

static node *take_from_elsewhere(field_state *fields, root_state *roots, const void *field) {
    return set_elsewhere(fields, roots, (root_store){.field = gengc_unconst(field)});
}

static root_state *roots_of_set(const local_set *locals, root_state *unless_lent) {
    return locals && locals->borrower ? locals->borrower : unless_lent;
}

/* The table has a local's root if another thread assigned it before its own had assigned any, or if there was
 * no memory for its page. A new page takes those over, since ready_local does not look there. */
static NEVER_INLINE gc_handle **open_page(field_state *fields, root_state *roots, local_set *locals,
                                          size_t index) {
    gc_handle **const word = add_page(&roots->graph->space, locals, index);
    const size_t first = round_down(index, LOCALS_PER_PAGE);
    for (size_t at = first; word && at < first + LOCALS_PER_PAGE; at++) {
        const void *const field =
            (const void *)(round_down(locals->stack->high - 1, sizeof(void *)) - at * sizeof(void *));
        node *const held =
            machine_stack_has(locals->stack, field) ? take_from_elsewhere(fields, roots, field) : NULL;
        if (held) {
            *local_at(locals, at) = change_root(roots_of_set(locals, roots), NULL, field, held);
            locals->end = max_size(locals->end, at + 1);
        }
    }
    return word;
}

/* NULL if the field lies on no machine stack that is known, or without memory. */
static local_set *locals_for(field_state *fields, space_state *space, const void *field) {
    machine_stack *const own = machine_stack_of_thread();
    return own && machine_stack_has(own, field) ? own_locals(fields, space, own)
                                                : locals_around(fields, field);
}

node *field_set(field_state *fields, root_state *roots, root_store store) {
    const void *const field = store.field;
    local_set *const locals = locals_for(fields, &roots->graph->space, field);
    gc_handle **word = NULL;
    if (locals) {
        const size_t index = local_index(locals, field);
        locals->end = max_size(locals->end, index + 1);
        word = local_at(locals, index) ? local_at(locals, index) : open_page(fields, roots, locals, index);
    } else if (asan_real_frame) {
        word = place_of_fake_local(fields, &roots->graph->space, own_machine_stack, field);
    }
    if (!word) {
        return set_elsewhere(fields, roots, store);
    }
    node *const before = *word ? (*word)->wanted : NULL;
    *word = change_root(roots_of_set(locals, roots), *word, field, store.now);
    write_if_asked(store);
    node *const in_table = take_from_elsewhere(fields, roots, field);
    return in_table ? in_table : before;
}

/* A root is on one list of changed roots at most, so the heap's is flushed first. */
void fields_lend_locals(field_state *fields, root_state *roots, const void *field, field_state *of_thread,
                        root_state *borrower) {
    if (!of_thread->locals && own_machine_stack && machine_stack_has(own_machine_stack, field) &&
        (of_thread->locals = own_locals(fields, &roots->graph->space, own_machine_stack))) {
        roots_flush(roots);
        of_thread->locals->borrower = borrower;
    }
}

void fields_give_back(field_state *of_thread) {
    if (of_thread->locals) {
        assert(!of_thread->locals->borrower->changed);
        of_thread->locals->borrower = NULL;
        of_thread->locals = NULL;
    }
}

root_state *fields_borrower_of(const field_state *fields, const void *field) {
    return roots_of_set(locals_around(fields, field), NULL);
}

typedef enum { MAY_FLUSH, WITHOUT_FLUSH } ending_terms;

/* Ends the roots from the index `living` on, and returns what is left of `most`. */
static size_t end_roots(root_state *roots, local_set *locals, size_t living, size_t most,
                        ending_terms terms) {
    for (size_t passed = 0; locals->end > living && passed / LOCALS_PER_PAGE < most; passed++) {
        gc_handle **const word = local_at(locals, locals->end - 1);
        if (word && *word) {
            if (!(*word)->is_changed && !roots_can_change(roots)) {
                if (terms == WITHOUT_FLUSH) {
                    break;
                }
                roots_flush(roots);
            }
            end_field_root(roots, *word);
            *word = NULL;
            most--;
        }
        locals->end = word ? locals->end - 1 : round_down(locals->end - 1, LOCALS_PER_PAGE);
    }
    return locals->end > living ? 0 : most;
}

void fields_end_borrowed(field_state *of_thread, const void *stack_pointer) {
    local_set *const locals = of_thread->locals;
    if (locals && machine_stack_has(locals->stack, stack_pointer)) {
        end_roots(locals->borrower, locals, local_index(locals, stack_pointer) + 1, CHANGED_ROOTS_MAX,
                  WITHOUT_FLUSH);
    }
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
        assert(!locals->borrower);
        most = end_roots(roots, locals, 0, most, MAY_FLUSH);
        if (locals->end > 0 || locals->fakes.count > 0) {
            return false;
        }
        *link = locals->next;
        root_table_count_stack(fields->elsewhere, locals->stack, -1);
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
        most = end_roots(roots_of_set(locals, roots), locals, local_index(locals, stack_pointer) + 1, most,
                         MAY_FLUSH);
    }
    const uint64_t ended = machine_stacks_ended();
    if (ended != fields->ended_threads && end_locals_of_ended_threads(fields, roots, most)) {
        fields->ended_threads = ended;
    }
}

bool fields_have_locals(const field_state *fields, const machine_stack *stack) {
    const local_set *locals = fields->locals;
    while (locals && locals->stack != stack) {
        locals = locals->next;
    }
    if (!locals) {
        return false;
    }
    for (size_t index = 0; index < locals->end; index++) {
        gc_handle *const *const word = local_at(locals, index);
        if (word && *word && (*word)->wanted) {
            return true;
        }
    }
    const table_entry *fake = table_next(&locals->fakes, 0);
    while (fake && !fake->value.pointer) {
        fake = table_next(&locals->fakes, fake->key);
    }
    return fake != NULL;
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
