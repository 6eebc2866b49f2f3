#include "graph/frame.h"

#include "graph/count.h"
#include "graph/links.h"

frame *frame_new(graph *world) {
    frame *const fresh = space_alloc(&world->memory, sizeof *fresh);
    if (fresh) {
        *fresh = (frame){0};
        list_push_front(&world->frames, &fresh->link);
    }
    return fresh;
}

bool frame_hold(graph *world, frame *holder, node *member) {
    const set_outcome outcome = link_set_add_once(&world->memory, &holder->held, id_of(member));
    if (outcome == SET_ADDED) {
        count_up(world, member);
        world->outside_links++;
    }
    return outcome != SET_NO_MEMORY;
}

void frame_drop(graph *world, frame *dropped) {
    dropped->outer = world->dropped_frames;
    world->dropped_frames = dropped;
    world->may_have_lost = true;
}

static work_units release_batch(graph *world, const link_batch *batch, release_filter filter) {
    for (size_t i = 0; i < batch->count; i++) {
        node *const child = node_at(world, batch->ids[i]);
        if (filter == RELEASE_ALL || is_marked(child)) {
            barrier(world, child);
            count_drop_by(world, child, batch->times);
        }
    }
    return batch->count;
}

work_units frame_chain_release(graph *world, frame **chain, release_filter filter, work_units budget) {
    enum { BATCH_OVERHEAD = 4 };
    work_units done = 0;
    for (; done < budget && *chain; done += BATCH_OVERHEAD) {
        frame *const dropped = *chain;
        const size_t members = dropped->held.members;
        link_batch batch;
        if (link_set_take_next(&world->memory, &dropped->held, &dropped->release_cursor, &batch)) {
            done += release_batch(world, &batch, filter);
            world->outside_links -= members - dropped->held.members;
        } else {
            *chain = dropped->outer;
            list_remove(&world->frames, &dropped->link);
            space_free(&world->memory, dropped, sizeof *dropped);
        }
    }
    return done;
}

work_units frames_release(graph *world, work_units budget) {
    world->may_have_lost |= world->dropped_frames != NULL;
    return frame_chain_release(world, &world->dropped_frames, RELEASE_ALL, budget);
}

work_units dead_links_release(graph *world, node *dead, frame **chain, release_filter filter) {
    frame *const later = links_set(world, dead) ? frame_new(world) : NULL;
    if (later) {
        links_move_set(world, dead, &later->held);
        later->outer = *chain;
        *chain = later;
    }
    work_units done = 0;
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(world, dead, &cursor, &batch);) {
        done += release_batch(world, &batch, filter);
    }
    return done;
}
