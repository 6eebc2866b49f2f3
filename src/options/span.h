/* Spans of text, and how words in them compare. Nothing here depends on the locale. */
#ifndef GENGC_OPTIONS_SPAN_H
#define GENGC_OPTIONS_SPAN_H

#include <stdbool.h>
#include <string.h>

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

#endif
