#include "protocol/request.h"

#include <ctype.h>
#include <gengc/gc.h>
#include <stdlib.h>
#include <string.h>

enum { SPARE_ARGUMENTS = BUFFER_MINIMUM / 2, SPARE_TURNS = 10000 };

/* Stands in when the heap is full, so that DEL, FLUSHALL and CONFIG SET can still make room. An allocation
 * that fails has cost a full collection, so the spare then serves many requests before the next try. */
static struct {
    slice arguments[SPARE_ARGUMENTS];
    unsigned turns_left;
} spare;

static request request_new(size_t capacity) {
    if (spare.turns_left == 0 || capacity > SPARE_ARGUMENTS) {
        slice *const arguments = gc_label(gc_malloc(capacity * sizeof(slice), NULL, NULL), "request");
        if (arguments != NULL) {
            return (request){arguments, 0, capacity};
        }
        spare.turns_left = SPARE_TURNS;
    }
    spare.turns_left--;
    return (request){spare.arguments, 0, SPARE_ARGUMENTS};
}

static void add_argument(request *parsed, slice argument) {
    if (parsed->count < parsed->capacity) {
        parsed->arguments[parsed->count] = argument;
    }
    parsed->count++;
}

/* The frame has checked every header. */
static void split_array(request *parsed, const char *next, size_t count) {
    next = (const char *)rawmemchr(next, '\n') + 1;
    for (size_t i = 0; i < count; i++) {
        size_t length = 0;
        for (next++; *next != '\r'; next++) {
            length = length * 10 + (size_t)(*next - '0');
        }
        add_argument(parsed, (slice){next + 2, length});
        next += length + 4;
    }
}

/* The inline functions below need no bounds: each stops at the '\n' that ends the line. */

static char read_quoted_byte(char **cursor, char quote) {
    static const char letters[] = "nrtba";
    static const char controls[] = "\n\r\t\b\a";
    const char *const text = *cursor;
    if (text[0] != '\\' || text[1] == '\n' || (quote == '\'' && text[1] != '\'')) {
        *cursor += 1;
        return text[0];
    }
    if (text[1] == 'x' && isxdigit((unsigned char)text[2]) && isxdigit((unsigned char)text[3])) {
        *cursor += 4;
        return (char)strtol((const char[]){text[2], text[3], '\0'}, NULL, 16);
    }
    *cursor += 2;
    const char *const letter = memchr(letters, text[1], sizeof letters - 1);
    return *(letter != NULL ? &controls[letter - letters] : &text[1]);
}

static bool read_word(char **cursor, slice *word) {
    char *const start = *cursor;
    while (**cursor == '\0' || strchr(" \t\r\n\"'", **cursor) == NULL) {
        *cursor += 1;
    }
    char *end = *cursor;
    const char quote = **cursor;
    if (quote == '"' || quote == '\'') {
        for (*cursor += 1; **cursor != quote; end++) {
            if (**cursor == '\n') {
                return false;
            }
            *end = read_quoted_byte(cursor, quote);
        }
        *cursor += 1;
    }
    *word = (slice){start, (size_t)(end - start)};
    return isspace((unsigned char)**cursor) != 0;
}

static bool split_inline(request *parsed, char *next) {
    while (*next != '\n') {
        slice word;
        if (isspace((unsigned char)*next)) {
            next++;
        } else if (read_word(&next, &word)) {
            add_argument(parsed, word);
        } else {
            return false;
        }
    }
    return true;
}

request_status request_parse(request *parsed, const frame *whole, buffer *input) {
    if (whole->discarded > 0) {
        return REQUEST_NO_MEMORY;
    }
    /* A word and the space after it take at least two bytes. */
    *parsed = request_new(whole->is_inline ? whole->scanned / 2 : whole->argument_count);
    if (!whole->is_inline) {
        split_array(parsed, buffer_front(input), whole->argument_count);
    } else if (!split_inline(parsed, buffer_front(input))) {
        return REQUEST_BAD_QUOTES;
    }
    return parsed->count <= parsed->capacity ? REQUEST_OK : REQUEST_NO_MEMORY;
}
