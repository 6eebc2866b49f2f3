#ifndef GENGC_TESTS_OPTIONS_SUPPORT_H
#define GENGC_TESTS_OPTIONS_SUPPORT_H

#include "options/settings.h"

#include <criterion/criterion.h>
#include <string.h>

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* The defaults with `text` applied, which must be accepted. */
static inline settings parsed(const char *text) {
    settings result = settings_default();
    refusal why;
    const bool accepted = settings_parse(&result, text, &why);
    cr_assert(accepted, "%s: %s", text, why.text);
    return result;
}

static inline bool same_settings(settings left, settings right) {
    return memcmp(left.value, right.value, sizeof left.value) == 0 && strcmp(left.name, right.name) == 0;
}

#endif
