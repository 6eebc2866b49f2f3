#include "capture.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *read_back(FILE *file) {
    static char *text;
    fseek(file, 0, SEEK_END);
    const size_t length = (size_t)ftell(file);
    rewind(file);
    free(text);
    text = calloc(1, length + 1);
    assert_equal(fread(text, 1, length, file), length);
    fclose(file);
    return text;
}

const char *why(const void *object) {
    FILE *const file = tmpfile();
    assert_equal(gc_why(object, file), GC_OK);
    return read_back(file);
}

const char *census(void) {
    FILE *const file = tmpfile();
    assert_equal(gc_census(file), GC_OK);
    return read_back(file);
}

const char *snapshot(gc_snapshot_format format) {
    FILE *const file = tmpfile();
    assert_equal(gc_snapshot(file, format), GC_OK);
    return read_back(file);
}

const char *metrics(void) {
    FILE *const file = tmpfile();
    assert_equal(gc_write_metrics(file), GC_OK);
    return read_back(file);
}

const char *printed_by(FILE *stream, test_body body) {
    FILE *const file = tmpfile();
    fflush(stream);
    const int original = dup(fileno(stream));
    dup2(fileno(file), fileno(stream));
    body();
    fflush(stream);
    dup2(original, fileno(stream));
    close(original);
    return read_back(file);
}

size_t occurrences(const char *text, const char *part) {
    const size_t length = strlen(part);
    size_t count = 0;
    for (; *text; text++) {
        count += *text == *part && strncmp(text, part, length) == 0;
    }
    return count;
}

census_row row_of(const char *table, const char *label) {
    for (const char *line = table; *line; line = strchr(line, '\n') + 1) {
        char *rest = NULL;
        census_row row;
        row.objects = strtoull(line, &rest, 10);
        row.bytes = strtoull(rest, &rest, 10);
        row.external = strtoull(rest, &rest, 10);
        if (rest != line && strncmp(rest + 2, label, strlen(label)) == 0 && rest[2 + strlen(label)] == '\n') {
            return row;
        }
    }
    return (census_row){0};
}

void assert_says_at(const char *text, const char *const *parts, int line) {
    for (const char *rest = text; *parts; rest += strlen(*parts++)) {
        rest = strstr(rest, *parts);
        if (!rest) {
            cr_assert_fail("line %d: \"%s\" is missing or out of order in:\n%.2000s", line, *parts, text);
            return;
        }
    }
}
