/* What the calls under test write, as text. Each result lasts until the next. */
#ifndef GENGC_TESTS_CAPTURE_H
#define GENGC_TESTS_CAPTURE_H

#include "support/heap_test.h"

const char *why(const void *object);
const char *census(void);
const char *snapshot(gc_snapshot_format format);
const char *metrics(void);
const char *printed_by(FILE *stream, test_body body);

size_t occurrences(const char *text, const char *part);
/* The census row of a label; all zeros if it has none. */
typedef struct {
    size_t objects;
    size_t bytes;
    size_t external;
} census_row;
census_row row_of(const char *table, const char *label);

/* The parts must come in this order. */
#define assert_says(text, ...) assert_says_at(text, (const char *const[]){__VA_ARGS__, NULL}, __LINE__)
void assert_says_at(const char *text, const char *const *parts, int line);

/* A node with one link from `parent`. */
static inline node *named(const char *label, void *parent) {
    return gc_label(node_new(parent), label);
}

#endif
