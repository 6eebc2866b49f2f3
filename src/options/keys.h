/* The table of options, and the ways to find a row in it. */
#ifndef GENGC_OPTIONS_KEYS_H
#define GENGC_OPTIONS_KEYS_H

#include "options/form.h"

#include <gengc/gc.h>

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

#endif
