/* gc_why: the shortest chain from a root to one object. */
#include "inspect/pointers.h"
#include "inspect/reports.h"
#include "inspect/text.h"

/* Of a longer chain, this many objects are shown at each end. */
enum { CHAIN_END = 50 };

typedef struct {
    const heap_walk *walk;
    const node *target;
    edge first; /* the first found that keeps the target alive */
} edge_search;

static void match(void *context, const edge *found) {
    edge_search *const search = context;
    if (found->target == search->target && !search->first.target && walk_follows(search->walk, found)) {
        search->first = *found;
    }
}

static edge edge_to(const heap_walk *walk, const node *subject) {
    edge_search search = {.walk = walk, .target = subject};
    const node *const parent = walk_parent_of(walk, subject);
    if (parent) {
        edges_each(walk->heap, parent, (edge_visitor){match, &search});
    } else {
        roots_each(&walk->roots, walk_root_of(walk, subject), (edge_visitor){match, &search});
    }
    return search.first;
}

static void write_object(heap_walk *walk, const node *subject, FILE *out) {
    name_write(out, walk_name(walk, subject), TEXT_PLAIN);
    fprintf(out, " %p", payload_of(&walk->graph->space, subject));
}

static void write_handle(const gc_handle *handle, FILE *out) {
    if (handle->kind == HANDLE_OF_FIELD) {
        fprintf(out, "the field at %p, outside the heap, which gc_assign made a root", handle->field);
    } else if (handle->kind == HANDLE_OF_SLOT) {
        fputs("a gengc::ptr outside the heap: a variable, or one in a std::vector, std::function or the like",
              out);
    } else {
        fputs("the handle \"", out);
        text_write(out, handle_label(handle), TEXT_PLAIN);
        fputc('"', out);
    }
}

static void write_root(const heap_walk *walk, const edge *hold, FILE *out) {
    switch (hold->kind) {
    case EDGE_ROOT:
        fputs("the root", out);
        break;
    case EDGE_HANDLE:
        write_handle(hold->handle, out);
        break;
    case EDGE_SCOPE:
        fprintf(out, "the scope at depth %zu", hold->depth);
        if (hold->stack != walk->heap->mutator.stacks.own) {
            fprintf(out, " of the stack %p", (const void *)hold->stack);
        }
        break;
    case EDGE_CALL:
        fputs("the call or finalizer that is running", out);
        break;
    case EDGE_WAITING:
        fputs("a finalizer that waits to run", out);
        break;
    case EDGE_PERMANENT:
        fputs("the heap, for good (gc_freeze, or a link that could not be recorded)", out);
        break;
    default:
        fputs("a finalizer that has yet to run", out);
    }
}

static void write_offset(const heap_walk *walk, const node *parent, const node *child, FILE *out) {
    for (pointer_scan scan = pointer_scan_of(walk->graph, parent); pointer_scan_next(&scan);) {
        if (scan.target == child) {
            fprintf(out, ", by the field at offset %zu", scan.offset);
            return;
        }
    }
}

static void write_step(heap_walk *walk, const node *subject, FILE *out) {
    const edge step = edge_to(walk, subject);
    const size_t external = note_external(&walk->graph->notes, subject);
    fputs("  -> ", out);
    write_object(walk, subject, out);
    fprintf(out, " (%zu bytes", payload_size(&walk->graph->payloads, subject));
    if (external) {
        fprintf(out, " and %zu external", external);
    }
    fputs(node_is_old(subject) ? ", old)" : ", young)", out);
    if (step.kind == EDGE_LINK) {
        write_offset(walk, walk_parent_of(walk, subject), subject, out);
    }
    if (edge_is_ephemeron(&step)) {
        fputs(step.kind == EDGE_KEY_TO_VALUE ? ", its value in " : ", the value of the key ", out);
        write_object(walk, step.partner, out);
    }
    fputc('\n', out);
}

void write_why(heap_walk *walk, const node *subject, FILE *out) {
    const bool lives = walk_reached(walk, subject);
    if (!lives) {
        walk_add_finalizable(walk);
    }
    write_object(walk, subject, out);
    if (!walk_reached(walk, subject)) {
        fputs(" is unreachable: the next gc_collect frees it\n", out);
        return;
    }
    /* The walk is over, so its list can hold the chain, from the object back to the root. */
    size_t length = 0;
    for (const node *step = subject; step; step = walk_parent_of(walk, step)) {
        walk->order[length++] = id_of(step);
    }
    const edge hold = edge_to(walk, walk_node(walk, length - 1));
    fputs(lives ? " is held by " : " is unreachable, but kept for ", out);
    write_root(walk, &hold, out);
    fputs(":\n", out);
    for (size_t shown = 0, left = length; left > 0; shown++) {
        if (shown == CHAIN_END && left > CHAIN_END + 1) {
            fprintf(out, "  ... %zu more objects\n", left - CHAIN_END);
            left = CHAIN_END;
        }
        write_step(walk, walk_node(walk, --left), out);
    }
}

void write_grave(heap_walk *walk, const grave *gone, FILE *out) {
    text_write(out, gone->name[0] ? gone->name : "the object", TEXT_PLAIN);
    fprintf(out, " %p is gone: nothing held it, so it was reclaimed", gone->payload.address);
    if (gone->site) {
        fputs(". It was made at ", out);
        name_write(out, name_of_site(&walk->names, (uintptr_t)gone->site), TEXT_PLAIN);
    }
    fputc('\n', out);
}
