#include "inspect/text.h"

#include <stdbool.h>
#include <string.h>

typedef struct {
    char text[8];
} escaped;

/* The bytes of the printable character at `at`, or 0. The second byte's range rules out C1 controls, overlong
 * forms, surrogates and what lies past U+10FFFF. */
static size_t printable_length(const unsigned char *at) {
    static const struct {
        unsigned char first_max, length, second_min, second_max;
    } forms[] = {{0x1f, 0, 0, 0},       {0x7e, 1, 0, 0xff},    {0xc1, 0, 0, 0},       {0xc2, 2, 0xa0, 0xbf},
                 {0xdf, 2, 0x80, 0xbf}, {0xe0, 3, 0xa0, 0xbf}, {0xec, 3, 0x80, 0xbf}, {0xed, 3, 0x80, 0x9f},
                 {0xef, 3, 0x80, 0xbf}, {0xf0, 4, 0x90, 0xbf}, {0xf3, 4, 0x80, 0xbf}, {0xf4, 4, 0x80, 0x8f},
                 {0xff, 0, 0, 0}};
    size_t form = 0;
    while (at[0] > forms[form].first_max) {
        form++;
    }
    if (at[1] < forms[form].second_min || at[1] > forms[form].second_max) {
        return 0;
    }
    for (size_t i = 2; i < forms[form].length; i++) {
        if ((at[i] & 0xc0) != 0x80) {
            return 0;
        }
    }
    return forms[form].length;
}

/* Takes one character from `*cursor`, which is not at the end. */
static escaped escape_next(const char **cursor, text_style style) {
    const unsigned char *const at = (const unsigned char *)*cursor;
    const size_t length = printable_length(at);
    const bool quoted = style != TEXT_PLAIN;
    escaped piece = {{0}};
    *cursor += length ? length : 1;
    if (quoted && (*at == '"' || *at == '\\')) {
        piece = (escaped){{'\\', (char)*at}};
    } else if (style == TEXT_DOT && *at == '&') {
        piece = (escaped){"&amp;"};
    } else if (length) {
        memcpy(piece.text, at, length);
    } else if (style == TEXT_PROMETHEUS && *at == '\n') {
        piece = (escaped){"\\n"};
    } else if (style == TEXT_JSON && *at < 0x80) {
        snprintf(piece.text, sizeof piece.text, "\\u%04x", *at);
    } else {
        snprintf(piece.text, sizeof piece.text, "%s\\x%02x", quoted ? "\\" : "", *at);
    }
    return piece;
}

void text_write(FILE *out, const char *text, text_style style) {
    while (*text) {
        const escaped piece = escape_next(&text, style);
        fputs(piece.text, out);
    }
}

size_t text_length(const char *text, text_style style) {
    size_t length = 0;
    while (*text) {
        const escaped piece = escape_next(&text, style);
        length += strlen(piece.text);
    }
    return length;
}

short_text text_shorten(const char *text, text_style style) {
    short_text result = {{0}};
    for (size_t used = 0; *text;) {
        const escaped piece = escape_next(&text, style);
        const size_t length = strlen(piece.text);
        if (used + length > SHORT_TEXT_MAX) {
            memcpy(result.text + used, "...", sizeof "...");
            break;
        }
        memcpy(result.text + used, piece.text, length);
        used += length;
    }
    return result;
}
