#include "inspect/protobuf.h"

#include "inspect/text.h"

#include <assert.h>
#include <string.h>

enum { WIRE_VARINT = 0, WIRE_LENGTH = 2 };

static void add_varint(message *to, uint64_t number) {
    do {
        assert(to->length < sizeof to->bytes);
        to->bytes[to->length++] = (uint8_t)(number % 128 | (number >= 128 ? 128 : 0));
        number /= 128;
    } while (number > 0);
}

static void add_field(message *to, field_number field, unsigned wire_type, uint64_t number) {
    add_varint(to, field << 3 | wire_type);
    add_varint(to, number);
}

static void write_field(FILE *out, field_number field, unsigned wire_type, uint64_t number) {
    message start;
    start.length = 0;
    add_field(&start, field, wire_type, number);
    fwrite(start.bytes, 1, start.length, out);
}

void message_add_number(message *to, field_number field, uint64_t number) {
    add_field(to, field, WIRE_VARINT, number);
}

void message_add_message(message *to, field_number field, const message *inner) {
    add_field(to, field, WIRE_LENGTH, inner->length);
    assert(to->length + inner->length <= sizeof to->bytes);
    memcpy(to->bytes + to->length, inner->bytes, inner->length);
    to->length += inner->length;
}

void write_number_field(FILE *out, field_number field, uint64_t number) {
    write_field(out, field, WIRE_VARINT, number);
}

void write_message_field(FILE *out, field_number field, const message *inner) {
    write_field(out, field, WIRE_LENGTH, inner->length);
    fwrite(inner->bytes, 1, inner->length, out);
}

void write_string_field(FILE *out, field_number field, const char *text) {
    write_field(out, field, WIRE_LENGTH, text_length(text, TEXT_PLAIN));
    text_write(out, text, TEXT_PLAIN);
}
