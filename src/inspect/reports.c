#include "inspect/reports.h"

#include "inspect/retained.h"
#include "inspect/uses.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The table of objects and bytes for each label, and gc_dryrun. */

static void count(heap_walk *walk, const node *subject) {
    tally_increase(&walk_name(walk, subject)->counted, walk_tally_of(walk, subject));
}

static int largest_first(const void *left, const void *right) {
    const node_name *const first = *(node_name *const *)left;
    const node_name *const second = *(node_name *const *)right;
    const size_t first_size = tally_size(first->counted);
    const size_t second_size = tally_size(second->counted);
    if (first_size != second_size) {
        return first_size > second_size ? -1 : 1;
    }
    return strcmp(first->text, second->text);
}

static void write_heading(FILE *out, const char *last_column) {
    fprintf(out, "%10s %12s %12s  %s\n", "objects", "bytes", "external", last_column);
}

static void write_tally(FILE *out, tally counted) {
    fprintf(out, "%10zu %12zu %12zu  ", counted.objects, counted.bytes, counted.external);
}

static void write_row(FILE *out, const node_name *row) {
    write_tally(out, row->counted);
    name_write(out, row, TEXT_PLAIN);
    fputc('\n', out);
}

static void write_table(name_table *names, FILE *out) {
    if (names->count > 1) {
        qsort((void *)names->all, names->count, sizeof *names->all, largest_first);
    }
    write_heading(out, "label");
    node_name total = {.text = "(total)"};
    for (size_t i = 0; i < names->count; i++) {
        write_row(out, names->all[i]);
        tally_increase(&total.counted, names->all[i]->counted);
    }
    write_row(out, &total);
}

void reports_write_dryrun(heap_walk *walk, FILE *out) {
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

/* gc_why: the shortest chain from a root to one object. */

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
        walk_edges(walk, parent, (edge_visitor){match, &search});
    } else {
        walk_roots(walk, walk_root_of(walk, subject), (edge_visitor){match, &search});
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
        const size_t word = scan.offset / sizeof(void *);
        if (scan.target == child && !node_has(parent, NODE_TYPED)) {
            fprintf(out, ", by the field at offset %zu", scan.offset);
            return;
        }
        if (scan.target == child && fields_include(parent, word)) {
            fprintf(out, ", by the field %s at offset %zu", name_of_field(parent, word).text, scan.offset);
            return;
        }
    }
    if (!node_has(parent, NODE_TYPED) && !node_is_of_cpp(walk->heap, parent)) {
        fputs(", by a link alone: no field of its holder points at it", out);
    }
}

static void write_step(heap_walk *walk, const node *subject, FILE *out) {
    const edge step = edge_to(walk, subject);
    const size_t external = note_external(&walk->graph->metadata, subject);
    fputs("  -> ", out);
    write_object(walk, subject, out);
    fprintf(out, " (%zu bytes", payload_size(&walk->graph->payloads, subject));
    if (external) {
        fprintf(out, " and %zu external", external);
    }
    fputs(node_is_old(subject) || node_is_owned(subject) ? ", old)" : ", young)", out);
    if (step.kind == EDGE_LINK) {
        write_offset(walk, walk_parent_of(walk, subject), subject, out);
    }
    if (edge_is_ephemeron(&step)) {
        fputs(step.kind == EDGE_KEY_TO_VALUE ? ", its value in " : ", the value of the key ", out);
        write_object(walk, step.partner, out);
    }
    fputc('\n', out);
}

void reports_write_why(heap_walk *walk, const node *subject, FILE *out) {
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

void reports_write_grave(heap_walk *walk, const grave *gone, FILE *out) {
    text_write(out, gone->name[0] ? gone->name : "the object", TEXT_PLAIN);
    fprintf(out, " %p is gone: nothing held it, so it was reclaimed", gone->payload.address);
    if (gone->site) {
        fputs(". It was made at ", out);
        name_write(out, name_of_site(&walk->names, (uintptr_t)gone->site), TEXT_PLAIN);
    }
    fputc('\n', out);
}

/* gc_census: the table of labels, and then what the largest holders retain. */

static void write_retained(heap_walk *walk, const retained_sizes *sizes, FILE *out) {
    enum { LISTED_MAX = 20 };
    fputc('\n', out);
    write_heading(out, "retained only by");
    tally rest = {0};
    size_t unlisted = 0;
    for (size_t i = 0; i < sizes->count && sizes->holders[i]->retained.objects > 0; i++) {
        const holder_share *const share = sizes->holders[i];
        if (i >= LISTED_MAX) {
            tally_increase(&rest, share->retained);
            unlisted++;
            continue;
        }
        write_tally(out, share->retained);
        write_root(walk, &share->hold, out);
        if (retained_holds_one_object(&share->hold)) {
            fputs(" -> ", out);
            write_object(walk, share->hold.target, out);
        }
        fputc('\n', out);
    }
    if (unlisted > 0) {
        write_tally(out, rest);
        fprintf(out, "(%zu smaller holders)\n", unlisted);
    }
    write_tally(out, sizes->of_several);
    fputs("(several holders)\n", out);
}

void reports_write_census(heap_walk *walk, FILE *out) {
    retained_sizes sizes;
    if (retained_find(&sizes, walk)) {
        for (size_t i = 0; i < walk->live; i++) {
            count(walk, walk_node(walk, i));
        }
        write_table(&walk->names, out);
        write_retained(walk, &sizes, out);
    } else {
        walk->names.out_of_memory = true;
    }
    retained_free(&sizes);
}

/* Snapshots. */

static const char *const root_names[EDGE_ARMED] = {[EDGE_ROOT] = "(root)",
                                                   [EDGE_HANDLE] = "(handles)",
                                                   [EDGE_SCOPE] = "(scopes)",
                                                   [EDGE_CALL] = "(running call)",
                                                   [EDGE_WAITING] = "(waiting finalizers)",
                                                   [EDGE_PERMANENT] = "(permanent)"};

/* Whether an edge of a reached node would outlast a collection. */
static bool is_shown(const heap_walk *walk, const edge *found) {
    return found->kind == EDGE_WEAK ? walk_reached(walk, found->target) : walk_follows(walk, found);
}

static uint32_t number_of(const heap_walk *walk, const node *subject) {
    return rank_of(space_map(&walk->graph->space), id_of(subject));
}

/* The text that a snapshot puts on an edge, which may lie in `room`. NULL for a plain link or root, and for a
 * weak edge. */
static const char *edge_label(const edge *found, short_text *room) {
    if (found->kind == EDGE_SCOPE) {
        snprintf(room->text, sizeof room->text, "depth %zu", found->depth);
        return room->text;
    }
    return found->kind == EDGE_HANDLE         ? handle_label(found->handle)
           : found->kind == EDGE_LINK         ? found->field
           : found->kind == EDGE_KEY_TO_VALUE ? "ephemeron"
                                              : NULL;
}

/* V8's .heapsnapshot. Entry 0 leads to one entry for each kind of root, and the objects follow in the order
 * of the walk. The edges of all entries are one list in that order too, and name a target by its offset in
 * "nodes". */

enum { NODE_FIELDS = 7, FIRST_OBJECT = 1 + EDGE_ARMED };

/* Indexes into the lists of types in `meta`. */
typedef enum { V8_OBJECT = 3, V8_SYNTHETIC = 9 } v8_node_type;
typedef enum { V8_ELEMENT = 1, V8_PROPERTY = 2, V8_WEAK = 6 } v8_edge_type;

static const char meta[] =
    "{\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\",\"trace_node_id\","
    "\"detachedness\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\",\"number\","
    "\"native\",\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\",\"bigint\"],"
    "\"string\",\"number\",\"number\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\",\"weak\"],"
    "\"string_or_number\",\"node\"],"
    "\"trace_function_info_fields\":[],\"trace_node_fields\":[],\"sample_fields\":[],"
    "\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]}";

typedef struct {
    heap_walk *walk;
    FILE *out; /* NULL while edges are only counted */
    size_t edges;
} edge_writer;

static size_t string_of(heap_walk *walk, const char *text) {
    return name_of_text(&walk->names, text)->index;
}

static void write_edge(void *context, const edge *found) {
    edge_writer *const writer = context;
    heap_walk *const walk = writer->walk;
    if (!is_shown(walk, found)) {
        return;
    }
    size_t tag = writer->edges++;
    if (!writer->out) {
        return;
    }
    short_text room;
    const bool is_weak = found->kind > EDGE_KEY_TO_VALUE;
    const char *const text = is_weak ? "weak" : edge_label(found, &room);
    const v8_edge_type type = is_weak ? V8_WEAK : text ? V8_PROPERTY : V8_ELEMENT;
    tag = text ? string_of(walk, text) : tag;
    const size_t target = *node_map_at(&walk->reached_by, found->target);
    fprintf(writer->out, ",%d,%zu,%zu\n", (int)type, tag, target * NODE_FIELDS);
}

/* Returns how many edges an entry other than 0 has, and writes them unless `out` is NULL. */
static size_t edges_of_entry(heap_walk *walk, size_t entry, FILE *out) {
    edge_writer writer = {.walk = walk, .out = out};
    const edge_visitor to = {write_edge, &writer};
    if (entry < FIRST_OBJECT) {
        walk_roots(walk, (edge_kind)(entry - 1), to);
    } else {
        walk_edges(walk, walk_node(walk, entry - FIRST_OBJECT), to);
    }
    return writer.edges;
}

/* An object keeps its id from one snapshot to the next, so DevTools can compare the two. V8 gives its objects
 * odd ids. Cells are at least two ranks apart, so making a rank odd keeps it distinct. */
static void write_entry(heap_walk *walk, size_t entry, FILE *out) {
    size_t string = 0;
    size_t id = 2 * entry + 1;
    size_t size = 0;
    if (entry < FIRST_OBJECT) {
        string = string_of(walk, root_names[entry - 1]);
    } else {
        const node *const subject = walk_node(walk, entry - FIRST_OBJECT);
        string = walk_name(walk, subject)->index;
        id = number_of(walk, subject) | 1;
        size = min_size(tally_size(walk_tally_of(walk, subject)), UINT32_MAX);
    }
    fprintf(out, ",%d,%zu,%zu,%zu,%zu,0,0\n", V8_OBJECT, string, id, size, edges_of_entry(walk, entry, NULL));
}

void reports_write_chrome_snapshot(heap_walk *walk, FILE *out) {
    const size_t entries = FIRST_OBJECT + walk->live;
    /* From here on the map gives the entry of a node. */
    for (size_t i = 0; i < walk->live; i++) {
        *node_map_at(&walk->reached_by, walk_node(walk, i)) = (uint32_t)(FIRST_OBJECT + i);
    }
    size_t edges = FIRST_OBJECT - 1;
    for (size_t entry = 1; entry < entries; entry++) {
        edges += edges_of_entry(walk, entry, NULL);
    }
    fprintf(out,
            "{\"snapshot\":{\"meta\":%s,\"node_count\":%zu,\"edge_count\":%zu,\"trace_function_count\":0},\n",
            meta, entries, edges);

    fprintf(out, "\"nodes\":[%d,%zu,1,0,%d,0,0\n", V8_SYNTHETIC, string_of(walk, ""), FIRST_OBJECT - 1);
    for (size_t entry = 1; entry < entries && !ferror(out); entry++) {
        write_entry(walk, entry, out);
    }
    fputs("],\n\"edges\":[", out);
    for (size_t entry = 1; entry < FIRST_OBJECT; entry++) {
        fprintf(out, "%s%d,%zu,%zu\n", entry > 1 ? "," : "", V8_ELEMENT, entry, entry * NODE_FIELDS);
    }
    for (size_t entry = 1; entry < entries && !ferror(out); entry++) {
        edges_of_entry(walk, entry, out);
    }
    fputs("],\n\"trace_function_infos\":[],\"trace_tree\":[],\"samples\":[],\"locations\":[],\n\"strings\":[",
          out);
    for (size_t i = 0; i < walk->names.count; i++) {
        fputs(i > 0 ? ",\n\"" : "\"", out);
        name_write(out, walk->names.all[i], TEXT_JSON);
        fputc('"', out);
    }
    fputs("]}\n", out);
}

/* Graphviz's DOT. */

typedef struct {
    const heap_walk *walk;
    FILE *out;
    char source[32];
    bool has_edges;
} dot_writer;

static void write_dot_edge(void *context, const edge *found) {
    dot_writer *const writer = context;
    FILE *const out = writer->out;
    if (!is_shown(writer->walk, found)) {
        return;
    }
    writer->has_edges = true;
    fprintf(out, "  %s -> n%" PRIu32, writer->source, number_of(writer->walk, found->target));
    short_text room;
    const char *const text = edge_label(found, &room);
    if (text) {
        fprintf(out, " [label=\"%s\"]", text_shorten(text, TEXT_DOT).text);
    } else if (found->kind > EDGE_KEY_TO_VALUE) {
        fputs(" [style=dashed]", out);
    }
    fputs(";\n", out);
}

void reports_write_dot_snapshot(heap_walk *walk, FILE *out) {
    dot_writer writer = {.walk = walk, .out = out};
    const edge_visitor to = {write_dot_edge, &writer};
    fputs("digraph heap {\n  rankdir=LR;\n  node [shape=box];\n", out);
    for (edge_kind kind = EDGE_ROOT; kind < EDGE_ARMED; kind++) {
        snprintf(writer.source, sizeof writer.source, "roots%u", (unsigned)kind);
        writer.has_edges = false;
        walk_roots(walk, kind, to);
        if (writer.has_edges) {
            fprintf(out, "  %s [label=\"%s\", shape=ellipse];\n", writer.source, root_names[kind]);
        }
    }
    for (size_t i = 0; i < walk->live && !ferror(out); i++) {
        const node *const subject = walk_node(walk, i);
        const short_text shown = name_shorten(walk_name(walk, subject), TEXT_DOT);
        snprintf(writer.source, sizeof writer.source, "n%" PRIu32, number_of(walk, subject));
        fprintf(out, "  %s [label=\"%s\\n%zu bytes\", tooltip=\"%p\"];\n", writer.source, shown.text,
                tally_size(walk_tally_of(walk, subject)), payload_of(&walk->graph->space, subject));
        walk_edges(walk, subject, to);
    }
    fputs("}\n", out);
}
