/* Builds text in a fixed buffer. As with snprintf, what does not fit is dropped but counted. */
#ifndef GENGC_OPTIONS_WRITER_H
#define GENGC_OPTIONS_WRITER_H

#include "options/span.h"

typedef struct {
    char *text;
    size_t size;
    size_t length;
} text_writer;

text_writer writer_open(char *text, size_t size);
void writer_printf(text_writer *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Echoes the user's text in a message: in quotes, shortened, and as one line of printable ASCII. */
void writer_echo(text_writer *out, span text);

#endif
