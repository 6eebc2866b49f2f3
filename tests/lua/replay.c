/* Repeats on gengc a transcript of what Lua 5.4 did and saw, and fails at the first difference. record.lua
 * writes the transcript and describes its lines. */
#include <gengc/gc.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { OBJECTS_MAX = 4096, LINE_SIZE = 80, ARGUMENTS_MAX = 3 };

typedef enum { PLAIN, SET, REF, MAP, EPHEMERONS } object_kind;

typedef struct {
    FILE *transcript;
    size_t line_number;
    char word[LINE_SIZE];
    size_t numbers[ARGUMENTS_MAX];
    size_t seed, programs, collections, finalizers;
    void *objects[OBJECTS_MAX]; /* by id; 0 is NULL */
    object_kind kinds[OBJECTS_MAX];
} replay;

static void require(const replay *r, bool condition, const char *difference) {
    if (!condition) {
        fprintf(stderr, "seed %zu, line %zu (%s %zu %zu %zu): %s\n", r->seed, r->line_number, r->word,
                r->numbers[0], r->numbers[1], r->numbers[2], difference);
        abort();
    }
}

static void on_error(gc_error error, const char *message, void *context) {
    require(context, error == GC_OK, message);
}

static void read_line(replay *r) {
    r->line_number++;
    require(r, fgets(r->word, sizeof r->word, r->transcript) != NULL, "the transcript ends too soon");
    char *const end_of_word = r->word + strcspn(r->word, " \n");
    char *rest = end_of_word;
    for (size_t i = 0; i < ARGUMENTS_MAX; i++) {
        r->numbers[i] = strtoul(rest, &rest, 10);
    }
    *end_of_word = '\0';
}

static bool word_is(const replay *r, const char *word) {
    return strcmp(r->word, word) == 0;
}

static size_t id_argument(const replay *r, size_t index) {
    require(r, r->numbers[index] < OBJECTS_MAX, "too many objects");
    return r->numbers[index];
}

static void *object_argument(const replay *r, size_t index) {
    return r->objects[id_argument(r, index)];
}

static object_kind first_kind(const replay *r) {
    return r->kinds[id_argument(r, 0)];
}

static void define(replay *r, object_kind kind, void *object) {
    r->objects[id_argument(r, 0)] = object;
    r->kinds[id_argument(r, 0)] = kind;
}

static void new_plain(replay *r) {
    size_t *const id = gc_new(size_t);
    *id = r->numbers[0];
    define(r, PLAIN, id);
}

static void new_set(replay *r) {
    define(r, SET, gc_weak_table(NULL));
}

static void new_ref(replay *r) {
    define(r, REF, gc_weak_ref_new(object_argument(r, 1), NULL));
}

static void new_map(replay *r) {
    define(r, MAP, gc_weak_map_new(NULL));
}

static void new_ephemerons(replay *r) {
    define(r, EPHEMERONS, gc_ephemerons_new(NULL));
}

static void add_link(replay *r) {
    gc_link(object_argument(r, 0), NULL, object_argument(r, 1));
}

static void remove_link(replay *r) {
    gc_link(object_argument(r, 0), object_argument(r, 1), NULL);
}

static void put(replay *r) {
    if (first_kind(r) == MAP) {
        gc_weak_map_put(object_argument(r, 0), &r->numbers[1], sizeof r->numbers[1], object_argument(r, 2));
    } else {
        gc_ephemerons_put(object_argument(r, 0), object_argument(r, 1), object_argument(r, 2));
    }
}

static void check_objects(replay *r) {
    require(r, gc_stats().objects == r->numbers[0], "gengc has another number of objects");
}

static void check_alive(replay *r) {
    const size_t *const id = object_argument(r, 0);
    require(r, gc_owns(id) && (first_kind(r) != PLAIN || *id == r->numbers[0]), "gengc reclaimed it");
}

/* Counts the members of a set, or with `only` those that equal it. */
static size_t count_members(struct gc_weak_table *set, const void *only) {
    size_t count = 0;
    int cursor = 0;
    for (const void *member; (member = gc_weak_next(set, &cursor)) != NULL;) {
        count += only == NULL || member == only;
    }
    return count;
}

static size_t count_entries(object_kind kind, void *container) {
    switch (kind) {
    case SET:
        return count_members(container, NULL);
    case REF:
        return gc_weak_ref_get(container) != NULL;
    case MAP:
        return gc_weak_map_count(container);
    default:
        return gc_ephemerons_count(container);
    }
}

static void check_count(replay *r) {
    require(r, count_entries(first_kind(r), object_argument(r, 0)) == r->numbers[1],
            "gengc has another number of entries");
}

static bool has_entry(const replay *r, void *container, const void *value) {
    switch (first_kind(r)) {
    case SET:
        return count_members(container, value) == 1;
    case REF:
        return gc_weak_ref_get(container) == value;
    case MAP:
        return gc_weak_map_get(container, &r->numbers[1], sizeof r->numbers[1]) == value;
    default:
        return gc_ephemerons_get(container, object_argument(r, 1)) == value;
    }
}

static void check_holds(replay *r) {
    require(r, has_entry(r, object_argument(r, 0), object_argument(r, 2)), "gengc lacks this entry");
}

static void run_until(replay *r, const char *last_word);

static void finalize(void *object) {
    replay *const r = gc_context();
    read_line(r);
    require(r, word_is(r, "finalize"), "gengc runs a finalizer that Lua did not");
    require(r, object == object_argument(r, 0), "gengc finalizes another object");
    r->finalizers++;
    run_until(r, "finalized");
}

static void arm(replay *r) {
    gc_set_finalizer(object_argument(r, 0), finalize);
}

static void collect(replay *r) {
    gc_scope_clear();
    gc_collect();
    read_line(r);
    require(r, word_is(r, "collected"), "gengc did not run this finalizer");
    require(r, gc_verify() == 0, "gc_verify found problems");
    r->collections++;
}

/* The result must not depend on the options, so they vary with the seed. */
static void run_program(replay *r) {
    static const char *const options[] = {"auto=off", "auto=off,early_free=off", "auto=off,tenure=3",
                                          "auto=off,mode=incremental"};
    r->seed = r->numbers[0];
    gc_init_with(options[r->seed % (sizeof options / sizeof options[0])]);
    gc_set_context(r);
    run_until(r, "end");
    gc_exit();
    r->programs++;
}

static const struct {
    const char *word;
    void (*run)(replay *);
} commands[] = {
    {"program", run_program},
    {"plain", new_plain},
    {"set", new_set},
    {"ref", new_ref},
    {"map", new_map},
    {"ephemerons", new_ephemerons},
    {"link", add_link},
    {"unlink", remove_link},
    {"put", put},
    {"arm", arm},
    {"collect", collect},
    {"objects", check_objects},
    {"alive", check_alive},
    {"count", check_count},
    {"holds", check_holds},
};

static void run_until(replay *r, const char *last_word) {
    for (read_line(r); !word_is(r, last_word); read_line(r)) {
        size_t index = 0;
        while (!word_is(r, commands[index].word)) {
            require(r, ++index < sizeof commands / sizeof commands[0], "this line is out of place");
        }
        commands[index].run(r);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: test-lua TRANSCRIPT\n", stderr);
        return EXIT_FAILURE;
    }
    static replay r;
    r.transcript = fopen(argv[1], "r");
    if (r.transcript == NULL) {
        perror(argv[1]);
        return EXIT_FAILURE;
    }
    gc_on_error(on_error, &r);
    run_until(&r, "done");
    require(&r, r.programs == r.numbers[0] && r.finalizers > 0, "programs or finalizers are missing");
    printf("%zu programs, %zu collections and %zu finalizers agree with Lua\n", r.programs, r.collections,
           r.finalizers);
    fclose(r.transcript);
    return EXIT_SUCCESS;
}
