#include "graph/frame.h"

#include "graph/charge.h"
#include "graph/count.h"
#include "graph/links.h"

static frame *frame_new_in(graph *world, list *frames) {
    frame *const fresh = space_alloc(&world->memory, sizeof *fresh);
    if (fresh) {
        *fresh = (frame){0};
        list_push_front(frames, &fresh->link);
    }
    return fresh;
}

frame *frame_new(graph *world) {
    charge(world, COST_TABLE);
    return frame_new_in(world, &world->frames);
}

bool frame_hold(graph *world, frame *holder, node *member) {
    const set_outcome outcome = link_set_add_once(&world->memory, &holder->held, id_of(member));
    if (outcome == SET_ADDED) {
        count_up(world, member);
        world->outside_links++;
        charge(world, COST_SET_MEMBER);
    }
    return outcome != SET_NO_MEMORY;
}

void frame_drop(graph *world, frame *dropped) {
    list_remove(&world->frames, &dropped->link);
    list_push_front(&world->dropped_frames, &dropped->link);
}

void frames_go_stale(graph *world) {
    list_splice_front(&world->stale_frames, &world->dropped_frames);
}

static list *frames_of(graph *world, hold_age age) {
    return age == HOLDS_STALE ? &world->stale_frames : &world->dropped_frames;
}

static void release_batch(graph *world, const link_batch *batch, hold_age age) {
    for (size_t i = 0; i < batch->count; i++) {
        node *const child = node_at(world, batch->ids[i]);
        if (age == HOLDS_DROPPED) {
            count_lower_repeats(child, batch->times);
            count_down(world, child);
        } else if (!world->sweeping || is_marked(child)) {
            count_lower_repeats(child, batch->times);
            count_forget(world, child);
        }
    }
}

work_units frames_release(graph *world, hold_age age, work_units budget) {
    list *const frames = frames_of(world, age);
    work_units done = 0;
    for (; done < budget && frames->first; done += COST_TABLE) {
        frame *const dropped = CONTAINER_OF(frames->first, frame, link);
        const size_t members = dropped->held.members;
        link_batch batch;
        if (link_set_take_next(&world->memory, &dropped->held, &dropped->release_cursor, &batch)) {
            release_batch(world, &batch, age);
            done += COST_COLD + batch.count * COST_RELEASED_MEMBER;
            world->outside_links -= members - dropped->held.members;
        } else {
            list_remove(frames, &dropped->link);
            space_free(&world->memory, dropped, sizeof *dropped);
        }
    }
    return done;
}

work_units dead_links_release(graph *world, node *dead, hold_age age) {
    frame *const later = links_set(world, dead) ? frame_new_in(world, frames_of(world, age)) : NULL;
    if (later) {
        links_move_set(world, dead, &later->held);
    }
    work_units done = 0;
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(world, dead, &cursor, &batch);) {
        release_batch(world, &batch, age);
        done += batch.count * COST_COLD;
    }
    return done;
}
