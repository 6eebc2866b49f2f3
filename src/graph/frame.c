#include "graph/frame.h"

#include "graph/hold.h"

static frame *frame_new_in(graph_state *graph, list *kind) {
    frame *const fresh = space_alloc(&graph->space, sizeof *fresh);
    if (fresh) {
        *fresh = (frame){0};
        list_push_front(kind, &fresh->link);
    }
    return fresh;
}

frame *frame_new(frame_state *frames, graph_state *graph) {
    meter_charge(&graph->meter, COST_TABLE);
    return frame_new_in(graph, &frames->open);
}

set_outcome frame_hold(frame_state *frames, graph_state *graph, frame *holder, node *member) {
    const set_outcome outcome = link_set_add_once(&graph->space, &holder->held, id_of(member));
    if (outcome == SET_ADDED) {
        hold_begin(graph, member);
        frames->members++;
        frames->open_members++;
        meter_charge(&graph->meter, COST_SET_MEMBER);
    }
    return outcome;
}

static void drop_now(frame_state *frames, frame *dropped) {
    frames->open_members -= dropped->held.members;
    list_remove(&frames->open, &dropped->link);
    list_push_front(&frames->dropped, &dropped->link);
}

void frame_drop(frame_state *frames, graph_state *graph, frame *dropped) {
    epoch_state *const epochs = &graph->epochs;
    if (!epochs_are_on(epochs)) {
        drop_now(frames, dropped);
        return;
    }
    epoch_note_deferred(epochs, dropped->held.members + 1);
    dropped->ends_with = epochs->open;
    dropped->outer = NULL;
    *(frames->ending ? &frames->last_ending->outer : &frames->ending) = dropped;
    frames->last_ending = dropped;
}

work_units frames_drop_ended(frame_state *frames, const graph_state *graph, work_units budget) {
    work_units done = 0;
    for (; done < budget && frames_have_ended(frames, graph); done += COST_CHASED) {
        drop_now(frames, frames->ending);
        frames->ending = frames->ending->outer;
    }
    return done;
}

static list *frames_of_age(frame_state *frames, hold_age age) {
    return age == HOLDS_STALE ? &frames->stale : &frames->dropped;
}

/* A stale hold was no part of the snapshot, so it ends without the barrier. During the sweep its node may be
 * gone already, unless it is marked. */
ALWAYS_INLINE void release_hold(graph_state *graph, node *held, uint64_t times, hold_age age) {
    if (age == HOLDS_DROPPED) {
        count_lower_repeats(held, times);
        count_down(graph, held);
    } else if (graph->marks.phase != PHASE_SWEEP || node_is_marked(held)) {
        count_lower_repeats(held, times);
        count_forget(graph, held);
    }
}

work_units frames_release(frame_state *frames, graph_state *graph, hold_age age, work_units budget) {
    list *const waiting = frames_of_age(frames, age);
    work_units done = 0;
    for (; done < budget && waiting->first; done += COST_TABLE) {
        frame *const ended = CONTAINER_OF(waiting->first, frame, link);
        const size_t members = ended->held.members;
        link_batch batch;
        if (link_set_take_next(&graph->space, &ended->held, &ended->release_cursor, &batch)) {
            for (size_t i = 0; i < batch.count; i++) {
                release_hold(graph, node_at(&graph->space, batch.ids[i]), batch.times, age);
            }
            done += COST_COLD + batch.count * COST_RELEASED_MEMBER;
            frames->members -= members - ended->held.members;
        } else {
            assert(members == 0);
            list_remove(waiting, &ended->link);
            space_free(&graph->space, ended, sizeof *ended);
        }
    }
    return done;
}

/* What a major has found dead needs no count any more. */
work_units release_last_fields(graph_state *graph, node *dead, hold_age age) {
    const size_t words = fields_words(dead);
    const word_range last = {
        fields_unmapped_words(dead) > FIELDS_RELEASED_AT_ONCE ? words - FIELDS_RELEASED_AT_ONCE : 0, words};
    work_units done = COST_WARM + min_size(fields_unmapped_words(dead), FIELDS_RELEASED_AT_ONCE) /
                                      LINK_BATCH_MAX * COST_FIELD_BATCH;
    FOR_EACH_FIELD_CHILD (child, &graph->space, dead, last) {
        if ((age == HOLDS_DROPPED || !node_is_doomed(&graph->marks, child)) &&
            hold_of_field_may_end(graph, child)) {
            release_hold(graph, child, 1, age);
        }
        done += COST_SHADE;
    }
    fields_set_words(&graph->usage, dead, last.first);
    return done;
}

work_units frames_release_children(frame_state *frames, graph_state *graph, node *dead, hold_age age) {
    assert(node_is_old(dead));
    work_units done = 0;
    if (node_has(dead, NODE_TYPED)) {
        while (fields_words(dead) > 0) {
            done += release_last_fields(graph, dead, age);
        }
        return done;
    }
    /* Without memory for a frame, the link set is released here and now with the other links. */
    frame *const later =
        links_set(&graph->space, dead) ? frame_new_in(graph, frames_of_age(frames, age)) : NULL;
    if (later) {
        later->held = links_take_set(&graph->links, dead);
        frames->members += later->held.members;
    }
    FOR_EACH_CHILD (child, &graph->space, dead, CHILDREN_ANY) {
        release_hold(graph, child.target, child.times, age);
        done += COST_COLD;
    }
    return done;
}

void frames_go_stale(frame_state *frames) {
    assert(!frames->stale.first);
    list_splice_front(&frames->stale, &frames->dropped);
}

/* Frames that were dropped during marking come after the open ones. Releasing those shades their members. */
work_units frames_shade_next(frame_state *frames, graph_state *graph) {
    if (!frames->open.cursor) {
        return frames_release(frames, graph, HOLDS_DROPPED, 1);
    }
    frame *const holder = CONTAINER_OF(frames->open.cursor, frame, link);
    link_batch batch;
    if (link_set_next(&graph->space, &holder->held, &holder->mark_cursor, &batch)) {
        return graph_shade_batch(graph, &batch) + COST_COLD;
    }
    holder->mark_cursor = (link_set_cursor){0};
    list_advance(&frames->open);
    return COST_CHASED;
}
