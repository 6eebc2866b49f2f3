/* Writes the wire format of Protocol Buffers, as far as a profile needs it. The outermost message goes
 * straight to the stream. Those inside it are short, and are built in a buffer. */
#ifndef GENGC_INSPECT_PROTOBUF_H
#define GENGC_INSPECT_PROTOBUF_H

#include <stdint.h>
#include <stdio.h>

typedef unsigned field_number;

/* All zeros is an empty one. The largest is a sample of the deepest call stack. */
typedef struct {
    size_t length;
    uint8_t bytes[1024];
} message;

void message_add_number(message *to, field_number field, uint64_t number);
void message_add_message(message *to, field_number field, const message *inner);

void write_number_field(FILE *out, field_number field, uint64_t number);
void write_message_field(FILE *out, field_number field, const message *inner);
/* A string has to be UTF-8, so it is written as TEXT_PLAIN. */
void write_string_field(FILE *out, field_number field, const char *text);

#endif
