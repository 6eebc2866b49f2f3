#include "api/allocate.h"

#include "collect/promote.h"
#include "graph/notes.h"
#include "graph/nursery.h"
#include "graph/payload.h"
#include "memory/poison.h"

#include <string.h>

/* Leaves the program `size` bytes to touch, of which the first `kept` stay as they are. */
static void expose(const graph *world, const node *object, size_t kept, size_t size, bool zeroed) {
    const extent place = payload_extent(world, object);
    char *const bytes = place.address;
    poison_allow(bytes + kept, excess(size, kept));
    if (!zeroed) {
        poison_allow_unset(bytes + kept, excess(size, kept));
    }
    poison_forbid(bytes + size, place.capacity - size);
}

static extent alloc_remote(graph *world, size_t size, bool zeroed) {
    const size_t padded = size + payload_redzone(world);
    return (extent){space_alloc_payload(&world->memory, padded, zeroed),
                    space_capacity(&world->memory, padded)};
}

static node *take_cell(collector *gc, size_class class_index) {
    graph *const world = &gc->world;
    if (!nursery_refill(world, class_index)) {
        return NULL;
    }
    cell_supply *const supply = &world->supplies[class_index];
    node *const fresh = is_incremental(gc) ? *--supply->limit : *supply->next++;
    /* NOTED sends its death through the slow path, which is what delays the reuse. */
    *fresh = (node){.state = NODE_PLAIN | (world->delays_reuse ? NODE_NOTED : 0)};
    if (is_incremental(gc)) {
        world->usage.objects++;
        world->usage.cell_bytes += world->memory.class_size[class_index];
        promote_at_birth(gc, fresh);
    }
    return fresh;
}

static node *try_inline(collector *gc, allocation request) {
    graph *const world = &gc->world;
    const size_class class_index = class_of_payload(&world->memory, request.size + payload_redzone(world));
    node *const fresh = take_cell(gc, class_index);
    if (fresh && request.zeroed) {
        const size_t capacity = world->memory.class_size[class_index] - sizeof *fresh;
        if (world->memory.poisoned) {
            poison_allow(fresh + 1, capacity);
        }
        memset(fresh + 1, 0, capacity);
    }
    return fresh;
}

static node *try_remote(collector *gc, allocation request) {
    graph *const world = &gc->world;
    const extent remote = alloc_remote(world, request.size, request.zeroed);
    if (!remote.address) {
        return NULL;
    }
    node *const fresh = take_cell(gc, class_of_payload(&world->memory, sizeof remote));
    charge(world, COST_RECORD);
    if (!fresh || !payload_move(world, fresh, remote)) {
        space_free(&world->memory, remote.address, remote.capacity);
        return NULL;
    }
    return fresh;
}

/* A node that is left half made is garbage like any other. */
static node *try_new(collector *gc, allocation request) {
    graph *const world = &gc->world;
    if (!space_admits(&world->memory, 0)) {
        return NULL;
    }
    node *const fresh = request.size + payload_redzone(world) > SMALL_PAYLOAD_MAX ? try_remote(gc, request)
                                                                                  : try_inline(gc, request);
    if (fresh && world->memory.poisoned) {
        expose(world, fresh, 0, request.size, request.zeroed);
        return note_set_exact_size(world, fresh, request.size) ? fresh : NULL;
    }
    return fresh;
}

/* verify reads payloads, which must not show what an earlier object left there. */
static bool zeroes_everything(const collector *gc) {
    return option_of(gc, GC_OPT_VERIFY) != 0;
}

node *object_new(collector *gc, allocation request) {
    request.zeroed |= zeroes_everything(gc);
    scheduler_before_allocation(gc, request.arguments, request.size);
    node *fresh = try_new(gc, request);
    for (effort how_hard = EFFORT_MINOR; !fresh && how_hard < EFFORT_COUNT; how_hard++) {
        scheduler_make_room(gc, request.arguments, request.size, how_hard);
        fresh = try_new(gc, request);
    }
    scheduler_after_allocation(gc, fresh ? sizeof *fresh + payload_extent(&gc->world, fresh).capacity : 0);
    return fresh;
}

static bool try_move(collector *gc, node *object, size_t size) {
    graph *const world = &gc->world;
    const extent remote = alloc_remote(world, size, zeroes_everything(gc));
    if (!remote.address) {
        return false;
    }
    const size_t kept = min_size(size, payload_size(world, object));
    memcpy(remote.address, payload_of(world, object), kept);
    charge_side_record(gc, object, node_has(object, NODE_REMOTE) ? 0 : COST_RECORD);
    if (!payload_move(world, object, remote)) {
        space_free(&world->memory, remote.address, remote.capacity);
        return false;
    }
    return true;
}

/* An object stays where it is while it fits and wastes less than three quarters of a remote payload. */
static bool fits(const graph *world, const node *object, size_t size) {
    const size_t capacity = payload_extent(world, object).capacity;
    return size + payload_redzone(world) <= capacity &&
           (!node_has(object, NODE_REMOTE) || capacity <= 256 || size >= capacity / 4);
}

bool object_resize(collector *gc, node *object, size_t size) {
    graph *const world = &gc->world;
    if (size == 0) {
        return true;
    }
    const size_t size_before = payload_size(world, object);
    if (!fits(world, object, size)) {
        scheduler_before_allocation(gc, (arguments){.first = object}, size);
        bool moved = try_move(gc, object, size);
        for (effort how_hard = EFFORT_MINOR; !moved && size > size_before && how_hard < EFFORT_COUNT;
             how_hard++) {
            scheduler_make_room(gc, (arguments){.first = object}, size, how_hard);
            moved = try_move(gc, object, size);
        }
        scheduler_after_allocation(gc, moved ? payload_extent(world, object).capacity : 0);
        if (!moved) {
            return size <= size_before;
        }
    }
    if (world->memory.poisoned) {
        expose(world, object, size_before, size, zeroes_everything(gc));
        note_set_exact_size(world, object, size);
        if (zeroes_everything(gc)) {
            memset((char *)payload_of(world, object) + min_size(size_before, size), 0,
                   excess(size, size_before));
        }
    }
    return true;
}

bool object_set_external(collector *gc, node *object, size_t bytes) {
    const size_t growth = excess(bytes, note_external(&gc->world, object));
    charge_side_record(gc, object, COST_TABLE);
    if (!note_set_external(&gc->world, object, bytes)) {
        return false;
    }
    scheduler_after_external(gc, growth);
    return true;
}

void object_set_label(collector *gc, node *object, label given) {
    charge_side_record(gc, object, node_has(object, NODE_NOTED) ? 0 : COST_TABLE);
    note_set_label(&gc->world, object, given);
}
