/* Builds a string in a fixed buffer. As with snprintf, what does not fit is dropped but counted. */
#ifndef GENGC_OPTIONS_WRITER_H
#define GENGC_OPTIONS_WRITER_H

#include <stdarg.h>
#include <stdio.h>

typedef struct {
    char *text;
    size_t size;
    size_t length; /* includes what was dropped, so it can exceed `size` */
} text_writer;

static inline text_writer writer_open(char *text, size_t size) {
    if (size > 0) {
        text[0] = '\0';
    }
    return (text_writer){.text = text, .size = size};
}

__attribute__((format(printf, 2, 3))) static inline void writer_printf(text_writer *out, const char *format,
                                                                       ...) {
    const size_t room = out->length < out->size ? out->size - out->length : 0;
    va_list arguments;
    va_start(arguments, format);
    out->length += (size_t)vsnprintf(room > 0 ? out->text + out->length : NULL, room, format, arguments);
    va_end(arguments);
}

#endif
