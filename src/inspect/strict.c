#include "inspect/strict.h"

#include "inspect/pointers.h"
#include "inspect/text.h"

#include <stdlib.h>

/* A pointer or some links to one child. */
typedef struct {
    const node *child;
    size_t offset; /* SIZE_MAX for links */
    uint64_t links;
} mention;

typedef struct {
    heap_walk *walk;
    const node *source;
    const char *call; /* NULL if it is only to count */
} comparison;

static int by_child_and_offset(const void *left, const void *right) {
    const mention *const first = left;
    const mention *const second = right;
    const uintptr_t from = first->child != second->child ? (uintptr_t)first->child : first->offset;
    const uintptr_t to = first->child != second->child ? (uintptr_t)second->child : second->offset;
    return (from > to) - (from < to);
}

/* With a NULL `found` it only counts. */
static size_t gather(const graph_state *graph, const node *source, mention *found) {
    size_t count = 0;
    for (pointer_scan scan = pointer_scan_of(graph, source); pointer_scan_next(&scan); count++) {
        if (found) {
            found[count] = (mention){scan.target, scan.offset, 0};
        }
    }
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(&graph->space, source, &cursor, &batch); count += batch.count) {
        for (size_t i = 0; found && i < batch.count; i++) {
            found[count + i] = (mention){node_at(&graph->space, batch.ids[i]), SIZE_MAX, batch.times};
        }
    }
    return count;
}

static void report_difference(const comparison *task, const mention *first, size_t pointers, size_t links) {
    heap_walk *const walk = task->walk;
    const space_state *const space = &walk->graph->space;
    const short_text source_name = name_shorten(walk_name(walk, task->source), TEXT_PLAIN);
    const short_text child_name = name_shorten(walk_name(walk, first->child), TEXT_PLAIN);
    if (pointers > links) {
        report_with_sites(
            &walk->graph->errors, task->call,
            "pointer with no link: %s (%p) points at offset %zu to %s (%p); pointers: %zu, links: %zu",
            source_name.text, payload_of(space, task->source), first[pointers - 1].offset, child_name.text,
            payload_of(space, first->child), pointers, links);
    } else {
        report_with_sites(&walk->graph->errors, task->call,
                          "link with no pointer: %s (%p) links %s (%p); pointers: %zu, links: %zu",
                          source_name.text, payload_of(space, task->source), child_name.text,
                          payload_of(space, first->child), pointers, links);
    }
}

/* The mentions are sorted. An object needs no link to point into itself. */
static size_t compare(const comparison *task, const mention *all, size_t count) {
    size_t differences = 0;
    for (const mention *first = all, *next = all; first < all + count; first = next) {
        size_t pointers = 0;
        size_t links = 0;
        for (; next < all + count && next->child == first->child; next++) {
            pointers += next->links == 0;
            links += next->links;
        }
        const bool lacks_link =
            pointers > links && first->child != task->source && walk_found_alive(task->walk, first->child);
        if (lacks_link || links > pointers) {
            differences++;
            if (task->call) {
                report_difference(task, first, pointers, links);
            }
        }
    }
    return differences;
}

size_t strict_check(heap_walk *walk, note_state *notes, node *source, const char *call, bool repeats) {
    const size_t count = node_has(source, NODE_CONTAINER) ? 0 : gather(walk->graph, source, NULL);
    mention *const all = count > 0 ? malloc(count * sizeof *all) : NULL;
    if (count > 0 && !all) {
        report(&walk->graph->errors, GC_ERR_NO_MEMORY, call, "no memory to compare links with pointers");
        return 0;
    }
    const bool reports = repeats || !note_find(notes, source, NOTE_MISMATCHED);
    size_t differences = 0;
    if (all) {
        qsort(all, gather(walk->graph, source, all), sizeof *all, by_child_and_offset);
        differences = compare(&(comparison){walk, source, reports ? call : NULL}, all, count);
        free(all);
    }
    if (differences == 0) {
        note_remove_number(notes, source, NOTE_MISMATCHED);
    } else if (!repeats) {
        note_set_number(notes, source, NOTE_MISMATCHED, 1);
    }
    return reports ? differences : 0;
}
