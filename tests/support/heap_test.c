#include "heap_test.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TENURE = 7, OPTIONS_SIZE = 256, MAX_SLICES = 5000 };

typedef struct {
    const char *name;
    const char *options;
} heap_kind;

enum { PLAIN, SHARED, BACKGROUND, KIND_COUNT };

static const heap_kind KINDS[KIND_COUNT] = {[PLAIN] = {"plain", ""},
                                            [SHARED] = {"shared", "shared=on"},
                                            [BACKGROUND] = {"background", "background=on"}};

static const char *const PLAIN_MODES[] = {"tenure=1", "tenure=3", "tenure=2,early_free=off",
                                          "mode=incremental", NULL};
/* Here tenure acts as 1, so a mode that differs in nothing else would be a repeat. */
static const char *const SHARED_MODES[] = {"tenure=1", "tenure=2,early_free=off", "mode=incremental", NULL};

/* Empty between tests, so that it is set only after a failure. */
static char open_heap_options[OPTIONS_SIZE];

static struct {
    size_t count;
    bool mixed;
    gc_error first;
    char first_message[1024];
} unclaimed;

static struct {
    size_t slices; /* to run before the interruption */
    uint64_t majors_before;
    bool was_too_late;
} interruption;

static const heap_kind *chosen_kind(void) {
    const char *const name = getenv("GENGC_TEST_KIND");
    const heap_kind *kind = KINDS;
    while (name != NULL && strcmp(name, kind->name) != 0) {
        if (++kind == KINDS + KIND_COUNT) {
            cr_assert_fail("GENGC_TEST_KIND is \"%s\", not plain, shared or background", name);
        }
    }
    return kind;
}

const char *options_of_kind(void) {
    return chosen_kind()->options;
}

bool heap_is_shared(void) {
    return chosen_kind() != &KINDS[PLAIN];
}

bool heap_has_background(void) {
    return chosen_kind() == &KINDS[BACKGROUND];
}

void use_kind_of_heap(void) {
    if (heap_is_shared()) {
        setenv("GENGC_OPTIONS", options_of_kind(), 1);
    } else {
        unsetenv("GENGC_OPTIONS");
    }
}

static void skip_if(bool is_skipped, const char *reason) {
    if (!is_skipped) {
        return;
    }
    if (gc_heap_current() != NULL) {
        gc_exit();
    }
    open_heap_options[0] = '\0';
    cr_skip_test("%s", reason);
}

void skip_if_shared(const char *reason) {
    skip_if(heap_is_shared(), reason);
}

void skip_if_background(const char *reason) {
    skip_if(heap_has_background(), reason);
}

void stop_background_freeing(const char *reason) {
    if (heap_has_background()) {
        cr_assert(gc_configure("auto=off") == GC_OK, "%s", reason);
    }
}

static const char *const *modes_of_kind(void) {
    return heap_is_shared() ? SHARED_MODES : PLAIN_MODES;
}

static void record_error(gc_error error, const char *message, void *context) {
    (void)context;
    if (unclaimed.count++ == 0) {
        unclaimed.first = error;
        unclaimed.mixed = false;
        (void)snprintf(unclaimed.first_message, sizeof unclaimed.first_message, "%s", message);
    }
    unclaimed.mixed |= error != unclaimed.first;
}

void watch_errors(void) {
    gc_on_error(record_error, NULL);
}

void assert_reported_at(gc_error error, const char *call, const char *cause, const char *file, int line) {
    const char *message = unclaimed.count > 0 ? unclaimed.first_message : "";
    cr_assert(unclaimed.count == 1 && unclaimed.first == error && strstr(message, call) != NULL &&
                  strstr(message, cause) != NULL,
              "%s:%d: wanted one error %d with \"%s\" and \"%s\"; got %zu, the first being %d \"%s\"", file,
              line, error, call, cause, unclaimed.count, unclaimed.first, message);
    unclaimed.count = 0;
}

size_t claim_errors(gc_error error) {
    const size_t count = unclaimed.count;
    cr_assert(count == 0 || (unclaimed.first == error && !unclaimed.mixed),
              "wanted only errors of kind %d; the first was \"%s\"", error, unclaimed.first_message);
    unclaimed.count = 0;
    return count;
}

void assert_no_errors(void) {
    cr_assert(unclaimed.count == 0, "%zu unexpected errors, the first being \"%s\"", unclaimed.count,
              unclaimed.first_message);
}

void assert_equal_at(uint64_t actual, uint64_t expected, const char *text, const char *file, int line) {
    cr_assert(actual == expected, "%s:%d: %s is %" PRIu64 ", not %" PRIu64, file, line, text, actual,
              expected);
}

void assert_within_at(uint64_t actual, uint64_t least, uint64_t most, const char *text, const char *file,
                      int line) {
    /* Some tests check every one of millions of calls, and Criterion takes time to count a pass. */
    if (actual >= least && actual <= most) {
        return;
    }
    cr_assert(actual >= least, "%s:%d: %s is %" PRIu64 ", under %" PRIu64, file, line, text, actual, least);
    cr_assert(actual <= most, "%s:%d: %s is %" PRIu64 ", over %" PRIu64, file, line, text, actual, most);
}

void name_failed_heap(void) {
    if (open_heap_options[0] != '\0') {
        cr_log_error("on a %s heap with \"%s\", interrupted after %zu slices", chosen_kind()->name,
                     open_heap_options, interruption.slices);
    }
}

static void run_on_heap(const char *base, const char *options, test_body body) {
    (void)snprintf(open_heap_options, sizeof open_heap_options, "%s %s", base, options);
    use_kind_of_heap();
    watch_errors();
    finalized_count = 0;
    assert_equal(gc_init(), GC_OK);
    assert_equal(gc_configure(open_heap_options), GC_OK);
    body();
    const size_t problems = gc_verify();
    assert_no_errors();
    assert_equal(problems, 0);
    gc_exit();
    assert_no_errors();
    open_heap_options[0] = '\0';
}

void run_once(const char *options, test_body body) {
    run_on_heap("mode=generational", options, body);
}

void run_at_every_tenure(const char *options, test_body body) {
    for (int tenure = 1; tenure <= (heap_is_shared() ? 1 : MAX_TENURE); tenure++) {
        char base[OPTIONS_SIZE / 8];
        (void)snprintf(base, sizeof base, "tenure=%d", tenure);
        run_on_heap(base, options, body);
    }
}

void run_in_every_mode(const char *options, test_body body) {
    for (const char *const *mode = modes_of_kind(); *mode != NULL; mode++) {
        run_on_heap(*mode, options, body);
    }
}

void run_at_every_slice(const char *options, test_body body) {
    /* A slice of a shared heap is as many steps as fit in max_pause, and the least of those gives two. */
    const char *const pause = heap_is_shared() ? ",max_pause=50us" : "";
    for (const char *const *mode = modes_of_kind(); *mode != NULL; mode++) {
        char base[OPTIONS_SIZE / 4];
        (void)snprintf(base, sizeof base, "%s,auto=off,stepsize=0%s", *mode, pause);
        interruption.was_too_late = false;
        for (interruption.slices = 0; !interruption.was_too_late; interruption.slices++) {
            assert_at_most(interruption.slices, MAX_SLICES);
            run_on_heap(base, options, body);
        }
        cr_assert(interruption.slices > 3, "the major was never interrupted");
    }
}

void interrupt_major(void) {
    interruption.majors_before = gc_stats().majors;
    gc_request_major();
    for (size_t i = 0; i < interruption.slices; i++) {
        gc_step(0);
    }
    interruption.was_too_late = gc_stats().majors > interruption.majors_before;
}

void finish_major(void) {
    const size_t problems = gc_verify();
    assert_no_errors();
    assert_equal(problems, 0);
    step_until_idle();
    assert_at_least(gc_stats().majors, interruption.majors_before + 1);
    assert_equal(gc_stats().major_active, 0);
}
