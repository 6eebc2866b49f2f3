/* The value of one option as text: the forms that it can have, such as a switch, a size or a time, and how
 * each is read and written. Nothing here depends on the locale. */
#ifndef GENGC_OPTIONS_VALUE_H
#define GENGC_OPTIONS_VALUE_H

#include "options/span.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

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

/* Forms. */

/* What is wrong with a value, worded to follow it in a message ("is empty"), or NULL if nothing is. */
typedef const char *complaint;
#define OUT_OF_RANGE "is out of range"

typedef struct {
    int64_t number;
    bool is_threshold_size; /* true only for a threshold that is in bytes instead of percent */
    uint64_t share_of;      /* for a limit in percent, the memory that it is a share of; otherwise 0 */
    int system_error;       /* the errno behind a complaint, or 0 if the text is at fault */
} option_value;

enum { FORM_WORDS = 4 };

typedef struct {
    /* The words that stand for 0, 1 and so on, as span_is takes them, or NULL. The first spelling is written.
     */
    const char *words[FORM_WORDS];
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
