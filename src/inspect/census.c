/* gc_census and gc_dryrun: objects and bytes for each label. */
#include "inspect/reports.h"
#include "inspect/text.h"

#include <stdlib.h>
#include <string.h>

static void add(tally *sum, tally more) {
    sum->objects += more.objects;
    sum->bytes += more.bytes;
    sum->external += more.external;
}

static void count(heap_walk *walk, const node *subject) {
    add(&walk_name(walk, subject)->counted, (tally){1, payload_size(&walk->graph->payloads, subject),
                                                    note_external(&walk->graph->notes, subject)});
}

static int largest_first(const void *left, const void *right) {
    const node_name *const first = *(node_name *const *)left;
    const node_name *const second = *(node_name *const *)right;
    const size_t first_size = first->counted.bytes + first->counted.external;
    const size_t second_size = second->counted.bytes + second->counted.external;
    if (first_size != second_size) {
        return first_size > second_size ? -1 : 1;
    }
    return strcmp(first->text, second->text);
}

static void write_row(FILE *out, const node_name *row) {
    const tally counted = row->counted;
    fprintf(out, "%10zu %12zu %12zu  ", counted.objects, counted.bytes, counted.external);
    name_write(out, row, TEXT_PLAIN);
    fputc('\n', out);
}

static void write_table(name_table *names, FILE *out) {
    if (names->count > 1) {
        qsort((void *)names->all, names->count, sizeof *names->all, largest_first);
    }
    fprintf(out, "%10s %12s %12s  %s\n", "objects", "bytes", "external", "label");
    node_name total = {.text = "(total)"};
    for (size_t i = 0; i < names->count; i++) {
        write_row(out, names->all[i]);
        add(&total.counted, names->all[i]->counted);
    }
    write_row(out, &total);
}

void write_census(heap_walk *walk, FILE *out) {
    for (size_t i = 0; i < walk->live; i++) {
        count(walk, walk_node(walk, i));
    }
    write_table(&walk->names, out);
}

void write_dryrun(heap_walk *walk, FILE *out) {
    enum { LISTED_MAX = 100 };
    walk_add_finalizable(walk);
    size_t dead = 0;
    for (const node *subject = NULL; (subject = space_node_after(&walk->graph->space, subject));) {
        if (walk_reached(walk, subject)) {
            continue;
        }
        count(walk, subject);
        if (++dead <= LISTED_MAX) {
            fprintf(out, "would free %p ", payload_of(&walk->graph->space, subject));
            name_write(out, walk_name(walk, subject), TEXT_PLAIN);
            fputc('\n', out);
        }
    }
    if (dead > LISTED_MAX) {
        fprintf(out, "... and %zu more\n", dead - LISTED_MAX);
    }
    if (dead > 0) {
        write_table(&walk->names, out);
    }
    fprintf(out, "objects: %zu to free, %zu kept for finalizers, %zu live\n", dead, walk->count - walk->live,
            walk->live);
}
