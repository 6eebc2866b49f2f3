/* The value of one option as text: the forms that it can have, such as a switch, a size or a time, and how
 * each is read and written. Nothing here depends on the locale. */
#ifndef GENGC_OPTIONS_VALUE_H
#define GENGC_OPTIONS_VALUE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Spans of the user's text, and how words in them compare. */

typedef struct {
    const char *start;
    const char *end; /* one past the last byte, which need not be followed by a 0 */
} span;

static inline span span_of(const char *text) {
    return (span){text, text + strlen(text)};
}

static inline size_t span_length(span text) {
    return (size_t)(text.end - text.start);
}

static inline bool span_is_empty(span text) {
    return text.start == text.end;
}

/* The first byte, or 0 at the end. */
static inline char span_peek(span text) {
    return (char)(span_is_empty(text) ? '\0' : *text.start);
}

/* Steps over `prefix` if the text starts with it. */
static inline bool span_take(span *text, const char *prefix) {
    const size_t length = strlen(prefix);
    if (span_length(*text) < length || memcmp(text->start, prefix, length) != 0) {
        return false;
    }
    text->start += length;
    return true;
}

/* Steps over one blank. The two no-break spaces and the byte order mark come with text that was pasted from a
 * page or saved on Windows. */
static inline bool span_take_blank(span *text) {
    return span_take(text, " ") || span_take(text, "\t") || span_take(text, "\r") || span_take(text, "\n") ||
           span_take(text, "\xC2\xA0") || span_take(text, "\xE2\x80\xAF") || span_take(text, "\xEF\xBB\xBF");
}

static inline void span_skip_blanks(span *text) {
    while (span_take_blank(text)) {
    }
}

static inline bool ascii_is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

/* Keys, words and units are compared without regard to case, and with '-' equal to '_'. */
static inline int ascii_fold(char byte) {
    return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte == '-' ? '_' : byte;
}

/* Whether the text is one of `words`, which are in lower case and separated by '|'. */
static inline bool span_is(span text, const char *words) {
    for (;;) {
        const size_t length = strcspn(words, "|");
        size_t same = 0;
        while (same < length && same < span_length(text) && ascii_fold(text.start[same]) == words[same]) {
            same++;
        }
        if (same == length && length == span_length(text)) {
            return true;
        }
        if (words[length] == '\0') {
            return false;
        }
        words += length + 1;
    }
}

/* A writer builds a string in a fixed buffer. As with snprintf, what does not fit is dropped but counted. */
typedef struct {
    char *text;
    size_t size;
    size_t length; /* includes what was dropped, so it can exceed `size` */
} text_writer;

static inline text_writer writer_open(char *text, size_t size) {
    if (size > 0) {
        text[0] = '\0';
    }
    return (text_writer){.text = text, .size = size};
}

__attribute__((format(printf, 2, 3))) static inline void writer_printf(text_writer *out, const char *format,
                                                                       ...) {
    const size_t room = out->length < out->size ? out->size - out->length : 0;
    va_list arguments;
    va_start(arguments, format);
    out->length += (size_t)vsnprintf(room > 0 ? out->text + out->length : NULL, room, format, arguments);
    va_end(arguments);
}

/* A decimal number with a unit, such as 1.5G, 20 % or 250us. It is read with integers, because strtod rounds
 * and depends on the locale. It stands for whole + numerator / denominator. */
typedef struct {
    uint64_t whole; /* UINT64_MAX stands for any number that is too large */
    uint64_t numerator;
    uint64_t denominator;
    span unit;
} quantity;

/* Returns false if the text does not start with a number. All the text after the number is the unit. */
bool quantity_read(span text, quantity *out);

/* How many bytes or microseconds a unit stands for, or 0 if it is not a unit of that kind. */
uint64_t unit_bytes(span unit);
uint64_t unit_microseconds(span unit);

/* Finds the memory that a percent limit is a share of: the smallest of RAM and the limits of this process's
 * cgroup (v2 or v1) and its ancestors. A file that is missing or forbidden sets no limit. Any other failure
 * returns false, with the cause in errno, which may change in either case. `root` is put before /proc and
 * /sys, and is "" outside tests. */
bool machine_memory(const char *root, uint64_t *bytes);

/* Forms. */

/* What is wrong with a value, worded to follow it in a message ("is empty"), or NULL if nothing is. */
typedef const char *complaint;
#define OUT_OF_RANGE "is out of range"

typedef struct {
    int64_t number;
    bool is_threshold_size; /* true only for a threshold that is in bytes instead of percent */
    int system_error;       /* the errno behind a complaint, or 0 if the text is at fault */
} option_value;

typedef struct {
    /* The words that stand for 0, 1 and 2, as span_is takes them, or NULL. The first spelling is written. */
    const char *words[3];
    complaint (*read)(quantity number, option_value *out); /* NULL if the form has only words */
    const char *unit;        /* names the unit of the stored number in messages, or is NULL */
    const char *suffixes[6]; /* the units to write, from the stored one upward; a NULL ends them */
    int64_t step;            /* how many of one of these units make the next */
} value_form;

extern const value_form FORM_SWITCH;       /* on or off */
extern const value_form FORM_STRICTNESS;   /* off, on or strict */
extern const value_form FORM_COUNT;        /* a whole number */
extern const value_form FORM_PERCENT;      /* a whole number, with or without % */
extern const value_form FORM_THRESHOLD;    /* auto, a percent or a size */
extern const value_form FORM_SIZE;         /* off or a size */
extern const value_form FORM_LIMIT;        /* off, a size, or a percent of the machine's memory */
extern const value_form FORM_MICROSECONDS; /* a time */
extern const value_form FORM_MILLISECONDS; /* off or a time */
extern const value_form FORM_NAME;         /* text, so not for form_read and form_write */

/* Does not check the range of the option. After a complaint, only `system_error` has a meaning. May change
 * errno. */
complaint form_read(const value_form *form, span text, option_value *out);
void form_write(const value_form *form, text_writer *out, int64_t number);

#endif
