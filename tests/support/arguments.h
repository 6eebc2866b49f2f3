/* The arguments of the seeded test programs. */
#ifndef GENGC_TESTS_ARGUMENTS_H
#define GENGC_TESTS_ARGUMENTS_H

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Leaves the number alone if there is no text. */
static inline bool parse_number(const char *text, uint64_t *number) {
    if (text == NULL) {
        return true;
    }
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)text[0]) && *end == '\0' && errno == 0;
}

#endif
