/* The forms that an option's value can have, such as a switch or a time, and how each is read and written. */
#ifndef GENGC_OPTIONS_FORM_H
#define GENGC_OPTIONS_FORM_H

#include "options/quantity.h"
#include "options/writer.h"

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
