#include "options/writer.h"

#include "base/compiler.h"

#include <stdarg.h>
#include <stdio.h>

enum { ECHO_MAX = 60 };

text_writer writer_open(char *text, size_t size) {
    if (size > 0) {
        text[0] = '\0';
    }
    return (text_writer){.text = text, .size = size};
}

void writer_printf(text_writer *out, const char *format, ...) {
    const size_t room = excess(out->size, out->length);
    va_list arguments;
    va_start(arguments, format);
    out->length += (size_t)vsnprintf(room > 0 ? out->text + out->length : NULL, room, format, arguments);
    va_end(arguments);
}

void writer_echo(text_writer *out, span text) {
    writer_printf(out, "\"");
    const size_t limit = out->length + ECHO_MAX;
    for (; !span_is_empty(text) && out->length < limit; text.start++) {
        const unsigned char byte = (unsigned char)*text.start;
        if (byte >= ' ' && byte <= '~') {
            writer_printf(out, "%c", byte);
        } else {
            writer_printf(out, "\\x%02X", byte);
        }
    }
    writer_printf(out, "%s\"", span_is_empty(text) ? "" : "...");
}
