/* The table of options, and the ways to find a row in it. */
#ifndef GENGC_OPTIONS_SETTINGS_H
#define GENGC_OPTIONS_SETTINGS_H

#include "options/value.h"

#include <gengc/gc.h>

#include <stdbool.h>

/* The highest value of the option verify. */
enum { VERIFY_STRICT = 2 };

typedef struct {
    const char *name; /* in lower case */
    const value_form *form;
    gc_option option;      /* where the number is stored; unused with FORM_NAME */
    gc_option size_option; /* with FORM_THRESHOLD, where a size is stored; `option` is for a percent */
    int64_t initial;
    int64_t min;
    int64_t max;         /* does not apply to size_option */
    const char *allowed; /* the form and the range in words, for messages */
} option_key;

extern const option_key option_keys[];
extern const size_t KEY_COUNT;

/* Both return NULL if there is no such key. */
const option_key *key_named(span name);
const option_key *key_of_option(gc_option option);
/* The key that `name` is most likely a misspelling of, or NULL if no key is close to it. */
const option_key *key_nearest(span name);

/* The values of a heap's options, and how text and numbers become them. Needs no heap and never allocates. */

enum { OPTION_COUNT = GC_OPT_HUGE_PAGES + 1, HEAP_NAME_MAX = 127, REFUSAL_SIZE = 512 };

typedef struct {
    int64_t value[OPTION_COUNT];  /* indexed by gc_option */
    char name[HEAP_NAME_MAX + 1]; /* empty until the user gives one */
} settings;

/* Why a change was refused: the key, the value and what is allowed. */
typedef struct {
    char text[REFUSAL_SIZE];
} refusal;

settings settings_default(void);
bool settings_has(gc_option option);

/* Both change `target` only when they return true, and leave errno alone. */
bool settings_set(settings *target, gc_option option, int64_t value, refusal *why);
bool settings_parse(settings *target, const char *text, refusal *why);

/* Writes text that settings_parse turns back into the same settings. Returns as snprintf does. */
size_t settings_format(const settings *source, char *text, size_t size);

#endif
