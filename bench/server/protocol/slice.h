/* A view of bytes that something else owns. */
#ifndef KV_PROTOCOL_SLICE_H
#define KV_PROTOCOL_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct { /* gengc: plain */
    const char *bytes;
    size_t length;
} slice;

enum { INTEGER_TEXT_SIZE = sizeof "-9223372036854775808" };

slice slice_of(const char *text);
/* Ignores case. */
bool slice_is(slice text, const char *word);
/* Takes only the canonical spelling, as Redis does: no plus sign, space or leading zero. */
bool slice_to_integer(slice text, int64_t *number);
/* The result lies in `storage`, and a NUL follows it. */
slice slice_from_integer(int64_t number, char storage[INTEGER_TEXT_SIZE]);

#endif
