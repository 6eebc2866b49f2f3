#include "inspect/profile.h"

#include "inspect/names.h"

#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The wire format of Protocol Buffers, as far as a profile needs it. The outermost message goes straight to
 * the stream. Those inside it are short, and are built in a buffer. */

typedef unsigned field_number;

/* All zeros is an empty one. The largest is a sample of the deepest call stack. */
typedef struct {
    size_t length;
    uint8_t bytes[1024];
} message;

enum { WIRE_VARINT = 0, WIRE_LENGTH = 2 };

static void add_varint(message *to, uint64_t number) {
    do {
        assert(to->length < sizeof to->bytes);
        to->bytes[to->length++] = (uint8_t)(number % 128 | (number >= 128 ? 128 : 0));
        number /= 128;
    } while (number > 0);
}

static void add_field(message *to, field_number field, unsigned wire_type, uint64_t number) {
    add_varint(to, field << 3 | wire_type);
    add_varint(to, number);
}

static void write_field(FILE *out, field_number field, unsigned wire_type, uint64_t number) {
    message start;
    start.length = 0;
    add_field(&start, field, wire_type, number);
    fwrite(start.bytes, 1, start.length, out);
}

static void message_add_number(message *to, field_number field, uint64_t number) {
    add_field(to, field, WIRE_VARINT, number);
}

static void message_add_message(message *to, field_number field, const message *inner) {
    add_field(to, field, WIRE_LENGTH, inner->length);
    assert(to->length + inner->length <= sizeof to->bytes);
    memcpy(to->bytes + to->length, inner->bytes, inner->length);
    to->length += inner->length;
}

static void write_message_field(FILE *out, field_number field, const message *inner) {
    write_field(out, field, WIRE_LENGTH, inner->length);
    fwrite(inner->bytes, 1, inner->length, out);
}

/* Symbols. This part finds the loaded file and the function that each of some code addresses lies in. It
 * reads the file's own symbol table, which unlike dladdr also knows static functions. */

enum { BUILD_ID_MAX = 32 };

typedef struct {
    uintptr_t address;
    const char *function; /* NULL if it is not known */
} code_place;

/* The executable segment of a loaded file. */
typedef struct code_segment {
    struct code_segment *next;
    uintptr_t start;
    uintptr_t limit;
    size_t offset;      /* of `start` in the file */
    uintptr_t bias;     /* what the loader has added to the file's addresses */
    code_place *places; /* those that lie in it */
    size_t place_count;
    uint8_t build_id[BUILD_ID_MAX];
    size_t build_id_length;
    size_t build_id_offset; /* in the file */
    bool is_program;
    extent file; /* its mapping, which the functions' names lie in */
    char path[];
} code_segment;

/* It opens the running program even after a deployment has replaced the file. */
static const char OWN_PROGRAM[] = "/proc/self/exe";

typedef struct {
    code_segment **end; /* of the list */
    code_place *places;
    size_t count;
    const char *program;
    bool has_memory;
} segment_search;

/* The index of the first place whose address is at least `address`. */
static size_t first_place_from(const code_place *places, size_t count, uintptr_t address) {
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (places[middle].address < address) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

static void find_build_id(code_segment *segment, const Elf64_Phdr *notes) {
    const char *const start = (const char *)(segment->bias + notes->p_vaddr);
    const size_t step = max_size(notes->p_align, 4);
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes->p_filesz;) {
        const Elf64_Nhdr *const note = (const void *)(start + at);
        const size_t content = round_up(at + sizeof *note + note->n_namesz, step);
        at = round_up(content + note->n_descsz, step);
        if (at <= notes->p_filesz && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0 && note->n_descsz <= BUILD_ID_MAX) {
            memcpy(segment->build_id, start + content, note->n_descsz);
            segment->build_id_length = note->n_descsz;
            segment->build_id_offset = notes->p_offset + content;
        }
    }
}

static void add_segment(segment_search *search, const struct dl_phdr_info *file, const Elf64_Phdr *code) {
    const size_t into_page = code->p_offset % PAGE_BYTES;
    const uintptr_t start = file->dlpi_addr + code->p_vaddr - into_page;
    const uintptr_t limit = round_up(start + into_page + code->p_memsz, PAGE_BYTES);
    const size_t first = first_place_from(search->places, search->count, start);
    const size_t count = first_place_from(search->places, search->count, limit) - first;
    const bool is_program = (uintptr_t)file->dlpi_phdr == getauxval(AT_PHDR);
    if (count == 0 && !is_program) {
        return;
    }
    const char *const path = is_program ? search->program : file->dlpi_name;
    code_segment *const segment = malloc(sizeof *segment + strlen(path) + 1);
    if (!segment) {
        search->has_memory = false;
        return;
    }
    *segment = (code_segment){.start = start,
                              .limit = limit,
                              .offset = code->p_offset - into_page,
                              .bias = file->dlpi_addr,
                              .places = search->places + first,
                              .place_count = count,
                              .is_program = is_program};
    memcpy(segment->path, path, strlen(path) + 1);
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        if (file->dlpi_phdr[i].p_type == PT_NOTE) {
            find_build_id(segment, &file->dlpi_phdr[i]);
        }
    }
    *search->end = segment;
    search->end = &segment->next;
}

static int add_segments(struct dl_phdr_info *file, size_t size, void *search) {
    (void)size;
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        if (file->dlpi_phdr[i].p_type == PT_LOAD && (file->dlpi_phdr[i].p_flags & PF_X)) {
            add_segment(search, file, &file->dlpi_phdr[i]);
        }
    }
    return 0;
}

static extent map_file(const char *path) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return (extent){0};
    }
    struct stat status;
    const size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *const start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    return start == MAP_FAILED ? (extent){0} : (extent){start, size};
}

/* NULL unless the file has all of that part. */
static const void *part_of(extent file, size_t offset, size_t size) {
    return file.address && offset <= file.capacity && size <= file.capacity - offset
               ? (const char *)file.address + offset
               : NULL;
}

static void name_from_table(code_segment *segment, const Elf64_Shdr *section, const Elf64_Shdr *strings) {
    const Elf64_Sym *const symbols = part_of(segment->file, section->sh_offset, section->sh_size);
    const char *const names = part_of(segment->file, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || strings->sh_size == 0 || names[strings->sh_size - 1] != '\0') {
        return;
    }
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + section->sh_size / sizeof *symbol; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_name >= strings->sh_size) {
            continue;
        }
        const uintptr_t start = segment->bias + symbol->st_value;
        for (size_t at = first_place_from(segment->places, segment->place_count, start);
             at < segment->place_count && segment->places[at].address - start < symbol->st_size; at++) {
            segment->places[at].function = names + symbol->st_name;
        }
    }
}

/* The build id shows whether the file is still the one that was loaded. Another would give wrong names. */
static void name_functions(code_segment *segment) {
    const extent file = segment->file = map_file(segment->is_program ? OWN_PROGRAM : segment->path);
    const Elf64_Ehdr *const header = part_of(file, 0, sizeof *header);
    const void *const build_id = part_of(file, segment->build_id_offset, segment->build_id_length);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || !build_id ||
        memcmp(build_id, segment->build_id, segment->build_id_length) != 0) {
        return;
    }
    const Elf64_Shdr *const sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *sections);
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        const Elf64_Shdr *const section = &sections[i];
        if ((section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM) &&
            section->sh_link < header->e_shnum) {
            name_from_table(segment, section, &sections[section->sh_link]);
        }
    }
}

/* The places are in order of address. Gives the segments that have any, starting with the program's, and
 * names the functions. False without memory, and segments_free is due either way. */
static bool segments_find(code_segment **segments, code_place *places, size_t count) {
    KEEP_ERRNO;
    char program[PATH_MAX];
    segment_search search = {.end = segments,
                             .places = places,
                             .count = count,
                             .program = realpath(OWN_PROGRAM, program) ? program : program_invocation_name,
                             .has_memory = true};
    *segments = NULL;
    dl_iterate_phdr(add_segments, &search);
    for (code_segment *segment = *segments; segment; segment = segment->next) {
        name_functions(segment);
    }
    return search.has_memory;
}

static void segments_free(code_segment *segments) {
    while (segments) {
        code_segment *const freed = segments;
        segments = freed->next;
        if (freed->file.address) {
            munmap(freed->file.address, freed->file.capacity);
        }
        free(freed);
    }
}

/* The profile. */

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
    for (const sample_origin *each = origin_at(heap->graph.metadata.origins.first); each;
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

/* Other fields name a string by its place among the strings, which may come anywhere in the profile. A string
 * has to be UTF-8, so it is written as TEXT_PLAIN. */
static uint64_t add_string(profile_writer *to, const char *text) {
    write_field(to->out, PROFILE_STRING, WIRE_LENGTH, text_length(text, TEXT_PLAIN));
    text_write(to->out, text, TEXT_PLAIN);
    return to->strings++;
}

/* Serves for a type with its unit and for a label's key with its value, which both use the fields 1 and 2. */
static message pair_of(profile_writer *to, const char *first, const char *second) {
    message pair = {0};
    message_add_number(&pair, 1, add_string(to, first));
    message_add_number(&pair, 2, add_string(to, second));
    return pair;
}

/* The types have the names and the order of Go's, which tools know. inuse_space comes last, and so is shown
 * by default. */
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
    write_field(to->out, PROFILE_PERIOD, WIRE_VARINT, interval);
    write_field(to->out, PROFILE_TIME_NANOS, WIRE_VARINT, clock_since_1970());
    if (interval == 0) {
        write_field(to->out, PROFILE_COMMENT, WIRE_VARINT,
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
static void write_mapping(profile_writer *to, uint64_t id, const code_segment *segment) {
    char build_id[2 * BUILD_ID_MAX + 1] = "";
    for (size_t i = 0; i < segment->build_id_length; i++) {
        snprintf(build_id + 2 * i, 3, "%02x", segment->build_id[i]);
    }
    message fields = {0};
    message_add_number(&fields, MAPPING_ID, id);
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
        uint64_t home_id = 1;
        for (; home && (each->address < home->start || each->address >= home->limit); home_id++) {
            home = home->next;
        }
        message location = {0};
        message_add_number(&location, LOCATION_ID, i + 1);
        message_add_number(&location, LOCATION_MAPPING, home ? home_id : 0);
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
        /* pprof takes any ids, but Parca only those that count up from 1. */
        uint64_t mappings = 0;
        for (const code_segment *segment = segments; segment; segment = segment->next) {
            write_mapping(&to, ++mappings, segment);
        }
        write_locations(&to, segments);
    }
    segments_free(segments);
    free(to.places);
    return has_memory;
}
