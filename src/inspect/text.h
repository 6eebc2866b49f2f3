/* Writes a label or a name so that it stays text. Where a format cannot carry a byte, which is in a control
 * character or in invalid UTF-8, its reader sees \xNN. */
#ifndef GENGC_INSPECT_TEXT_H
#define GENGC_INSPECT_TEXT_H

#include <stdint.h>
#include <stdio.h>

/* All but the first are for use between double quotes. */
typedef enum { TEXT_PLAIN, TEXT_JSON, TEXT_DOT, TEXT_PROMETHEUS } text_style;

enum { SHORT_TEXT_MAX = 255 };

typedef struct {
    char text[SHORT_TEXT_MAX + sizeof "..."];
} short_text;

void text_write(FILE *out, const char *text, text_style style);
/* How many bytes that writes. */
size_t text_length(const char *text, text_style style);
/* As many whole characters as fit, and then "..." if there were more. */
short_text text_shorten(const char *text, text_style style);

/* What several reports do with raw addresses. */

/* For qsort and the like, on addresses, or on structs whose first member is one. */
static inline int compare_addresses(const void *left, const void *right) {
    const uintptr_t first = *(const uintptr_t *)left;
    const uintptr_t second = *(const uintptr_t *)right;
    return (first > second) - (first < second);
}

/* One byte back from a return address is inside the call, and so on its line. */
static inline uintptr_t call_before(uintptr_t return_address) {
    return return_address - 1;
}

#endif
