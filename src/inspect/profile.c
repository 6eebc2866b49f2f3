#include "inspect/profile.h"

#include "inspect/addresses.h"
#include "inspect/protobuf.h"
#include "inspect/symbols.h"

#include <stdlib.h>
#include <string.h>

/* The numbers of the fields, message by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13
};
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME };

typedef struct {
    FILE *out;
    uint64_t strings;   /* written so far */
    code_place *places; /* distinct, and in order. A location's id is its index here, plus one */
    size_t place_count;
} profile_writer;

static sample_origin *origin_at(list_link *link) {
    return link ? CONTAINER_OF(link, sample_origin, link) : NULL;
}

bool profile_copy(heap_profile *profile, const gc_heap *heap) {
    *profile = (heap_profile){.options = heap->options};
    for (const sample_origin *each = origin_at(heap->graph.samples.origins.first); each;
         each = origin_at(each->link.next)) {
        sample_origin *const copy = malloc(origin_size(each->depth));
        if (!copy) {
            return false;
        }
        memcpy(copy, each, origin_size(each->depth));
        list_push_back(&profile->origins, &copy->link);
        profile->frames += each->depth;
    }
    return true;
}

void profile_free(heap_profile *profile) {
    for (sample_origin *next = origin_at(profile->origins.first); next;) {
        sample_origin *const freed = next;
        next = origin_at(freed->link.next);
        free(freed);
    }
}

static void gather_places(profile_writer *to, const heap_profile *profile) {
    size_t count = 0;
    for (const sample_origin *each = origin_at(profile->origins.first); each;
         each = origin_at(each->link.next)) {
        for (size_t i = 0; i < each->depth; i++) {
            to->places[count++].address = call_before(each->returns[i]);
        }
    }
    qsort(to->places, count, sizeof *to->places, compare_addresses);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || to->places[i].address != to->places[i - 1].address) {
            to->places[to->place_count++] = to->places[i];
        }
    }
}

/* Other fields name a string by its place among the strings, which may come anywhere in the profile. */
static uint64_t add_string(profile_writer *to, const char *text) {
    write_string_field(to->out, PROFILE_STRING, text);
    return to->strings++;
}

/* A type with its unit and a label's key with its value have the same two fields. */
static message pair_of(profile_writer *to, const char *first, const char *second) {
    message pair = {0};
    message_add_number(&pair, 1, add_string(to, first));
    message_add_number(&pair, 2, add_string(to, second));
    return pair;
}

/* The types have the names and the order of Go's, which tools know. The last is shown by default. */
static void write_preamble(profile_writer *to, size_t interval) {
    static const char *const types[][2] = {{"alloc_objects", "count"},
                                           {"alloc_space", "bytes"},
                                           {"inuse_objects", "count"},
                                           {"inuse_space", "bytes"}};
    add_string(to, "");
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        const message type = pair_of(to, types[i][0], types[i][1]);
        write_message_field(to->out, PROFILE_SAMPLE_TYPE, &type);
    }
    const message period_type = pair_of(to, "space", "bytes");
    write_message_field(to->out, PROFILE_PERIOD_TYPE, &period_type);
    write_number_field(to->out, PROFILE_PERIOD, interval);
    write_number_field(to->out, PROFILE_TIME_NANOS, clock_since_1970());
    if (interval == 0) {
        write_number_field(to->out, PROFILE_COMMENT,
                           add_string(to, "gengc is not sampling: set the option sample=512K"));
    }
}

static void add_amount(message *sample, sample_amount amount) {
    message_add_number(sample, SAMPLE_VALUE, (amount.object_parts + PARTS_PER_OBJECT / 2) / PARTS_PER_OBJECT);
    message_add_number(sample, SAMPLE_VALUE, amount.bytes);
}

static void add_label(profile_writer *to, message *sample, const char *key, const char *value) {
    if (value[0]) {
        const message pair = pair_of(to, key, value);
        message_add_message(sample, SAMPLE_LABEL, &pair);
    }
}

static void write_sample(profile_writer *to, const sample_origin *from, const char *heap_name) {
    message sample = {0};
    for (size_t i = 0; i < from->depth; i++) {
        message_add_number(&sample, SAMPLE_LOCATION,
                           first_place_from(to->places, to->place_count, call_before(from->returns[i])) + 1);
    }
    add_amount(&sample, from->allocated);
    add_amount(&sample, from->in_use);
    add_label(to, &sample, "heap", heap_name);
    add_label(to, &sample, "type", from->name);
    write_message_field(to->out, PROFILE_SAMPLE, &sample);
}

/* It always claims to have its functions. Otherwise pprof would ask the server for the missing names, and
 * give up when that cannot answer. */
static void write_mapping(profile_writer *to, const code_segment *segment) {
    char build_id[2 * BUILD_ID_MAX + 1] = "";
    for (size_t i = 0; i < segment->build_id_length; i++) {
        snprintf(build_id + 2 * i, 3, "%02x", segment->build_id[i]);
    }
    message fields = {0};
    message_add_number(&fields, MAPPING_ID, segment->start);
    message_add_number(&fields, MAPPING_START, segment->start);
    message_add_number(&fields, MAPPING_LIMIT, segment->limit);
    message_add_number(&fields, MAPPING_OFFSET, segment->offset);
    message_add_number(&fields, MAPPING_FILE, add_string(to, segment->path));
    message_add_number(&fields, MAPPING_BUILD_ID, add_string(to, build_id));
    message_add_number(&fields, MAPPING_HAS_FUNCTIONS, true);
    write_message_field(to->out, PROFILE_MAPPING, &fields);
}

static void write_function(profile_writer *to, uint64_t id, const char *name) {
    const uint64_t text = add_string(to, name);
    message fields = {0};
    message_add_number(&fields, FUNCTION_ID, id);
    message_add_number(&fields, FUNCTION_NAME, text);
    message_add_number(&fields, FUNCTION_SYSTEM_NAME, text);
    write_message_field(to->out, PROFILE_FUNCTION, &fields);
}

/* A place has no segment if its file has been unloaded. */
static void write_locations(profile_writer *to, const code_segment *segments) {
    uint64_t functions = 0;
    for (size_t i = 0; i < to->place_count; i++) {
        const code_place *const each = &to->places[i];
        const code_segment *home = segments;
        while (home && (each->address < home->start || each->address >= home->limit)) {
            home = home->next;
        }
        message location = {0};
        message_add_number(&location, LOCATION_ID, i + 1);
        message_add_number(&location, LOCATION_MAPPING, home ? home->start : 0);
        message_add_number(&location, LOCATION_ADDRESS, each->address);
        if (each->function) {
            if (i == 0 || each->function != each[-1].function) {
                write_function(to, ++functions, each->function);
            }
            message line = {0};
            message_add_number(&line, LINE_FUNCTION, functions);
            message_add_message(&location, LOCATION_LINE, &line);
        }
        write_message_field(to->out, PROFILE_LOCATION, &location);
    }
}

bool profile_write(const heap_profile *profile, FILE *out) {
    profile_writer to = {.out = out, .places = calloc(profile->frames + 1, sizeof *to.places)};
    if (!to.places) {
        return false;
    }
    gather_places(&to, profile);
    code_segment *segments = NULL;
    const bool has_memory = segments_find(&segments, to.places, to.place_count);
    if (has_memory) {
        write_preamble(&to, (size_t)profile->options.value[GC_OPT_SAMPLE]);
        for (const sample_origin *each = origin_at(profile->origins.first); each;
             each = origin_at(each->link.next)) {
            write_sample(&to, each, profile->options.name);
        }
        for (const code_segment *segment = segments; segment; segment = segment->next) {
            write_mapping(&to, segment);
        }
        write_locations(&to, segments);
    }
    segments_free(segments);
    free(to.places);
    return has_memory;
}
