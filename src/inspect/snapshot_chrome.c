/* V8's .heapsnapshot. Entry 0 leads to one entry for each kind of root, and the objects follow in the order
 * of the walk. The edges of all entries are one list in the same order, and name a target by its offset in
 * "nodes". */
#include "inspect/reports.h"
#include "inspect/text.h"

enum { NODE_FIELDS = 7, FIRST_OBJECT = 1 + EDGE_ARMED };

/* Indexes into the lists of types below. */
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
    if (!walk_shows(walk, found)) {
        return;
    }
    size_t tag = writer->edges++;
    if (!writer->out) {
        return;
    }
    v8_edge_type type = V8_PROPERTY;
    if (found->kind == EDGE_HANDLE) {
        tag = string_of(walk, handle_label(found->handle));
    } else if (found->kind == EDGE_SCOPE) {
        char text[32];
        snprintf(text, sizeof text, "depth %zu", found->depth);
        tag = string_of(walk, text);
    } else if (found->kind == EDGE_KEY_TO_VALUE) {
        tag = string_of(walk, "ephemeron");
    } else if (found->kind > EDGE_KEY_TO_VALUE) {
        type = V8_WEAK;
        tag = string_of(walk, "weak");
    } else {
        type = V8_ELEMENT;
    }
    const size_t target = *node_map_at(&walk->reached_by, found->target);
    fprintf(writer->out, ",%d,%zu,%zu\n", (int)type, tag, target * NODE_FIELDS);
}

/* Returns how many edges an entry after the first has, and writes them unless `out` is NULL. */
static size_t edges_of_entry(heap_walk *walk, size_t entry, FILE *out) {
    edge_writer writer = {.walk = walk, .out = out};
    const edge_visitor to = {write_edge, &writer};
    if (entry < FIRST_OBJECT) {
        roots_each(&walk->roots, (edge_kind)(entry - 1), to);
    } else {
        edges_each(walk->heap, walk_node(walk, entry - FIRST_OBJECT), to);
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
        id = rank_of(&walk->graph->space.map, id_of(subject)) | 1;
        size = min_size(payload_size(&walk->graph->payloads, subject) +
                            note_external(&walk->graph->notes, subject),
                        UINT32_MAX);
    }
    fprintf(out, ",%d,%zu,%zu,%zu,%zu,0,0\n", V8_OBJECT, string, id, size, edges_of_entry(walk, entry, NULL));
}

void write_chrome_snapshot(heap_walk *walk, FILE *out) {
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
