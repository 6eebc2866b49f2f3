#include "inspect/reports.h"
#include "inspect/text.h"

#include <inttypes.h>

typedef struct {
    const heap_walk *walk;
    FILE *out;
    char source[32];
    bool has_edges;
} dot_writer;

static uint32_t number_of(const heap_walk *walk, const node *subject) {
    return rank_of(&walk->graph->space.map, id_of(subject));
}

static void write_dot_edge(void *context, const edge *found) {
    dot_writer *const writer = context;
    FILE *const out = writer->out;
    if (!walk_shows(writer->walk, found)) {
        return;
    }
    writer->has_edges = true;
    fprintf(out, "  %s -> n%" PRIu32, writer->source, number_of(writer->walk, found->target));
    if (found->kind == EDGE_HANDLE) {
        const short_text shown = text_shorten(handle_label(found->handle), TEXT_DOT);
        fprintf(out, " [label=\"%s\"]", shown.text);
    } else if (found->kind == EDGE_SCOPE) {
        fprintf(out, " [label=\"depth %zu\"]", found->depth);
    } else if (found->kind == EDGE_KEY_TO_VALUE) {
        fputs(" [label=\"ephemeron\"]", out);
    } else if (found->kind > EDGE_KEY_TO_VALUE) {
        fputs(" [style=dashed]", out);
    }
    fputs(";\n", out);
}

void write_dot_snapshot(heap_walk *walk, FILE *out) {
    dot_writer writer = {.walk = walk, .out = out};
    const edge_visitor to = {write_dot_edge, &writer};
    fputs("digraph heap {\n  rankdir=LR;\n  node [shape=box];\n", out);
    for (edge_kind kind = EDGE_ROOT; kind < EDGE_ARMED; kind++) {
        snprintf(writer.source, sizeof writer.source, "roots%u", (unsigned)kind);
        writer.has_edges = false;
        roots_each(&walk->roots, kind, to);
        if (writer.has_edges) {
            fprintf(out, "  %s [label=\"%s\", shape=ellipse];\n", writer.source, root_names[kind]);
        }
    }
    for (size_t i = 0; i < walk->live && !ferror(out); i++) {
        const node *const subject = walk_node(walk, i);
        const short_text shown = name_shorten(walk_name(walk, subject), TEXT_DOT);
        snprintf(writer.source, sizeof writer.source, "n%" PRIu32, number_of(walk, subject));
        fprintf(out, "  %s [label=\"%s\\n%zu bytes\", tooltip=\"%p\"];\n", writer.source, shown.text,
                payload_size(&walk->graph->payloads, subject) + note_external(&walk->graph->notes, subject),
                payload_of(&walk->graph->space, subject));
        edges_each(walk->heap, subject, to);
    }
    fputs("}\n", out);
}
