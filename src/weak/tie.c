#include "weak/tie.h"

tie *tie_of_node(const graph_state *graph, const node *subject) {
    const table_value *const note = note_find(&graph->metadata, subject, NOTE_TIE);
    return note ? note->pointer : NULL;
}

tie *tie_of_control(const tie_state *ties, uintptr_t address) {
    return address ? table_get(&ties->by_control, key_of_number(address)).pointer : NULL;
}

gc_control *control_of_node(const graph_state *graph, const node *subject) {
    if (node_is_owned(subject)) {
        return node_as_control(subject);
    }
    const tie *const known = node_has(subject, NODE_NOTED) ? tie_of_node(graph, subject) : NULL;
    return known && !control_is_proxy(known->control) ? known->control : NULL;
}

control_list ties_pin_living(const tie_state *ties) {
    control_list living = {0};
    for (node *next = NULL; (next = space_node_after(&ties->graph->space, next));) {
        gc_control *const control = control_of_node(ties->graph, next);
        if (control && !control_has(control, GENGC_DISARMED) && control_is_living(control)) {
            control_list_pin(&living, control);
        }
    }
    return living;
}

/* ---- The life of a tie. */

/* The caller gives it a pin. NULL without memory. */
static tie *add_tie(tie_state *ties, node *target, gc_control *control) {
    graph_state *const graph = ties->graph;
    const table_key key = key_of_number((uintptr_t)control);
    tie *const added = space_alloc(&graph->space, sizeof *added);
    table_value *const bucket = added ? table_insert(&graph->space, &ties->by_control, key) : NULL;
    if (bucket) {
        bucket->pointer = added;
    }
    if (!bucket || !note_set_number(&graph->metadata, target, NOTE_TIE, (uintptr_t)added)) {
        table_remove(&graph->space, &ties->by_control, key);
        space_free(&graph->space, added, sizeof *added);
        return NULL;
    }
    *added = (tie){.target = target, .control = control};
    list_push_front(&ties->all, &added->link);
    meter_charge(&graph->meter, 2 * COST_RECORD);
    return added;
}

static void set_hold(const tie_state *ties, tie *changed, bool holds) {
    if (holds != changed->holds) {
        (holds ? hold_begin : hold_end)(ties->graph, changed->target);
        changed->holds = holds;
    }
}

static void remove_tie(tie_state *ties, tie *removed) {
    graph_state *const graph = ties->graph;
    list_remove(&ties->all, &removed->link);
    table_remove(&graph->space, &ties->by_control, key_of_number((uintptr_t)removed->control));
    table_shrink(&graph->space, &ties->by_control);
    note_remove_number(&graph->metadata, removed->target, NOTE_TIE);
    space_free(&graph->space, removed, sizeof *removed);
}

/* NULL, with nothing changed, without memory. */
static tie *add_stand_in(tie_state *ties, node *owned) {
    graph_state *const graph = ties->graph;
    nursery_state *const nursery = &mutator_of_call(ties->ownership->mutator)->nursery;
    const size_class class_index = class_of_payload(sizeof(remote_payload));
    node *const stand_in = nursery_take_cell(nursery, class_index);
    if (!stand_in) {
        return NULL;
    }
    tie *const added = add_tie(ties, stand_in, node_as_control(owned));
    if (!added || !node_replace(&graph->space, owned, stand_in)) {
        if (added) {
            remove_tie(ties, added);
        }
        stand_in->state = 0;
        nursery_recycle(nursery, class_index, stand_in);
        return NULL;
    }
    if (poison_is_watched()) {
        note_set_number(&graph->metadata, stand_in, NOTE_EXACT_SIZE, payload_size(&graph->payloads, owned));
    }
    if (label_word_of(owned) || label_word_of(stand_in)) {
        label_set(&graph->metadata, stand_in, label_of(owned));
    }
    if (marks_await_sweep(&graph->marks, stand_in)) {
        node_set_mark(stand_in);
    }
    return added;
}

/* A destructor may give its own object to a call, and that must not be destroyed again. */
node *tie_owned(tie_state *ties, node *owned) {
    gc_control *const control = node_as_control(owned);
    if (!control_pin(control)) {
        return NULL;
    }
    tie *const added = add_stand_in(ties, owned);
    if (!added) {
        ownership_unpin(ties->ownership, control);
        return NULL;
    }
    uint64_t word = control_word(control);
    while (!__atomic_compare_exchange_n(&control->word, &word,
                                        word | GENGC_TIED | (gengc_uses_in(word) ? 0 : GENGC_DISARMED), true,
                                        __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
    }
    set_hold(ties, added, true);
    set_hold(ties, added, gengc_uses_in(word) > 0);
    return added->target;
}

/* The first use brings the weak that all uses share. So a thread that has dropped the last still has a weak,
 * however often others revive and drop the object before it gets the lock. */
static void add_use(const tie_state *ties, tie *used) {
    if (gengc_uses_in(__atomic_fetch_add(&used->control->word, 1, __ATOMIC_ACQ_REL)) == 0) {
        control_pin(used->control);
    }
    set_hold(ties, used, true);
}

gc_control *tie_use(tie_state *ties, node *target) {
    tie *used = tie_of_node(ties->graph, target);
    gc_control *const proxy = used ? NULL : ownership_new_proxy(ties->ownership);
    if (proxy) {
        if (epochs_are_on(&ties->graph->epochs)) {
            node_admit(ties->graph, target);
        } else if (!node_is_old(target)) {
            promote_early(ties->graph, target);
        }
        control_set(proxy, GENGC_TIED);
        if (!(used = add_tie(ties, target, proxy))) {
            ownership_unpin(ties->ownership, proxy);
        }
    }
    if (used) {
        add_use(ties, used);
    }
    return used ? used->control : NULL;
}

static bool is_dead_by_trial(const tie_state *ties, member_index index) {
    return index != NO_MEMBER && !ties->trial.members[index].is_reached &&
           ties->graph->marks.phase > PHASE_MARK;
}

bool tie_revive(tie_state *ties, gc_control *control) {
    marks_state *const marks = &ties->graph->marks;
    tie *const known = tie_of_control(ties, (uintptr_t)control);
    const member_index index = use_graph_find(&ties->trial, control);
    if (control_has(control, GENGC_EXPIRED | GENGC_DISARMED) || is_dead_by_trial(ties, index) ||
        (known && !known->holds && node_is_doomed(marks, known->target))) {
        return false;
    }
    use_graph_reach(&ties->trial, index);
    if (known) {
        marks_note_weak_read(marks, known->target);
        add_use(ties, known);
        return true;
    }
    uint64_t word = control_word(control);
    while (gengc_uses_in(word) > 0 && !__atomic_compare_exchange_n(&control->word, &word, word + 1, true,
                                                                   __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
    }
    return gengc_uses_in(word) > 0;
}

bool tie_note_unused(tie_state *ties, gc_control *control) {
    tie *const known = tie_of_control(ties, (uintptr_t)control);
    if (!known || control_uses(control) > 0) {
        return false;
    }
    set_hold(ties, known, false);
    ownership_note_garbage(ties->ownership);
    return control_has(control, GENGC_UNHELD) && control_disarm(control);
}

/* The pin goes with it. */
static void doom_if(ownership_state *ownership, gc_control *control, bool is_armed) {
    if (is_armed && control_has_destructor(control)) {
        ownership_post(ownership, POSTED_DOOMED, control);
    } else {
        ownership_unpin(ownership, control);
    }
}

/* A node that dies while it is being marked held its uses at the snapshot. The caller takes a stand-in's cell
 * off the usage, which has never had it. */
void tie_end(tie_state *ties, node *dead) {
    graph_state *const graph = ties->graph;
    tie *const ended = tie_of_node(graph, dead);
    if (!ended) {
        return;
    }
    gc_control *const control = ended->control;
    assert(!ended->holds);
    ties_note_marked(ties, dead);
    remove_tie(ties, ended);
    if (!control_is_proxy(control)) {
        const cell_tally cell = cells_of_class(1, node_class(&graph->space, dead));
        __atomic_store_n(&control->state, control->state & ~(node_flags)NODE_REPLACED, __ATOMIC_RELEASE);
        payload_forget_if_recent(&graph->payloads, dead);
        metadata_free(&graph->metadata, &graph->usage, dead);
        node_clear(dead, NODE_REMOTE | NODE_NOTED | NODE_DESTRUCTOR);
        poison_allow(dead + 1, cell.bytes - sizeof *dead);
        usage_add_cells(&graph->usage, cell);
        usage_add_old(&graph->usage, cell);
    }
    const bool is_armed = control_disarm(control);
    control_clear(control, GENGC_TIED);
    doom_if(ties->ownership, control, is_armed);
}

static void apply_posted(tie_state *ties, posted_kind kind, gc_control *control) {
    if (kind == POSTED_FREE) {
        ownership_free(ties->ownership, control);
    } else if (kind == POSTED_UNUSED ||
               gengc_uses_in(__atomic_sub_fetch(&control->word, 1, __ATOMIC_ACQ_REL)) == 0) {
        doom_if(ties->ownership, control,
                control_has(control, GENGC_TIED) ? tie_note_unused(ties, control)
                                                 : !control_has(control, GENGC_DISARMED));
    }
}

work_units ties_apply_posted(tie_state *ties, work_units budget) {
    work_units done = 0;
    for (posted_kind kind = POSTED_DROP; kind <= POSTED_FREE; kind++) {
        for (gc_control *next; done < budget && (next = ownership_take(ties->ownership, kind));) {
            apply_posted(ties, kind, next);
            done += COST_CHASED;
        }
    }
    return done;
}

/* ---- The trial. */

static tie *tie_of_member(const tie_state *ties, const use_member *member) {
    return control_has(member->control, GENGC_TIED) ? tie_of_control(ties, (uintptr_t)member->control) : NULL;
}

/* No major scans a frozen node. */
void ties_begin_trial(tie_state *ties, control_list unrooted) {
    assert(!ties->has_trial);
    for (list_link *link = ties->all.first; link; link = link->next) {
        gc_control *const control = tie_at(link)->control;
        if (control_is_proxy(control) && tie_at(link)->holds) {
            control_list_pin(&unrooted, control);
        }
    }
    ties->has_trial = true;
    ties->on_trial = unrooted;
    ties->trial = use_graph_of(unrooted);
    if (epochs_are_on(&ties->graph->epochs)) {
        use_graph_suspect(&ties->trial, ties->ownership);
    }
    use_graph_prove_all(&ties->trial, GENGC_ON_TRIAL);
    for (list_link *link = ties->all.first; link; link = link->next) {
        if (node_has(tie_at(link)->target, NODE_FROZEN | NODE_PINNED)) {
            ties_note_marked(ties, tie_at(link)->target);
        }
    }
}

void ties_note_marked(tie_state *ties, const node *marked) {
    const tie *const known = ties->has_trial ? tie_of_node(ties->graph, marked) : NULL;
    if (known) {
        use_graph_reach(&ties->trial, use_graph_find(&ties->trial, known->control));
    }
}

work_units ties_shade_next(tie_state *ties) {
    const use_member *const member = use_graph_follow(&ties->trial);
    list_link *const link = member ? NULL : list_advance(&ties->all);
    const tie *const next = member ? tie_of_member(ties, member) : link ? tie_at(link) : NULL;
    if (next && next->holds && (member || use_graph_find(&ties->trial, next->control) == NO_MEMBER)) {
        marks_shade(&ties->graph->marks, next->target);
    }
    return member || link ? COST_TABLE + COST_SHADE : 0;
}

/* Returns whether the member may be in a cycle of uses. */
static bool condemn_member(tie_state *ties, const use_member *member) {
    gc_control *const control = member->control;
    const tie *const known = tie_of_member(ties, member);
    if (known && known->holds) {
        marks_shade(&ties->graph->marks, known->target);
    }
    if (control_is_proxy(control)) {
        return false;
    }
    control_set(control, GENGC_EXPIRED | GENGC_UNHELD);
    if (known && !known->holds && control_disarm(control)) {
        control_pin(control);
        doom_if(ties->ownership, control, true);
    }
    return control_is_living(control);
}

work_units ties_end_trial(tie_state *ties) {
    if (!ties->has_trial) {
        return 0;
    }
    const size_t count = ties->trial.count;
    control_list dead = {0};
    for (size_t i = 0; i < count; i++) {
        const use_member *const member = &ties->trial.members[i];
        if (!member->is_reached && condemn_member(ties, member)) {
            control_list_pin(&dead, member->control);
        }
        control_clear(member->control, GENGC_ON_TRIAL);
    }
    ties->has_trial = false;
    use_graph_free(&ties->trial);
    ownership_post_suspects(ties->ownership, dead);
    ownership_unpin_all(ties->ownership, control_list_take(&ties->on_trial));
    return (count + 1) * COST_TABLE;
}
