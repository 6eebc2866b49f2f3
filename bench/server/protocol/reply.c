#include "protocol/reply.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_line(buffer *out, char type, const char *text) {
    buffer_append(out, (slice){&type, 1});
    buffer_append(out, slice_of(text));
    buffer_append(out, slice_of("\r\n"));
}

static void append_number(buffer *out, char type, int64_t number) {
    char digits[INTEGER_TEXT_SIZE];
    append_line(out, type, slice_from_integer(number, digits).bytes);
}

void reply_status(buffer *out, const char *status) {
    append_line(out, '+', status);
}

void reply_error(buffer *out, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *end = strpbrk(message, "\r\n"); end != NULL; end = strpbrk(end, "\r\n")) {
        *end = ' ';
    }
    append_line(out, '-', message);
}

void reply_no_memory(buffer *out) {
    out->failed = true;
}

void reply_out_of_memory_from(buffer *out, size_t kept) {
    static const char error[] = "-OOM command not allowed: out of memory or past hard_limit\r\n";
    _Static_assert(sizeof error <= OUT_OF_MEMORY_ROOM, "a transaction promises only this much");
    buffer_truncate(out, kept);
    buffer_append(out, slice_of(error));
}

void reply_integer(buffer *out, int64_t number) {
    append_number(out, ':', number);
}

void reply_bulk(buffer *out, slice text) {
    append_number(out, '$', (int64_t)text.length);
    /* One reservation, so that the line end does not double a buffer that a large value just filled. */
    out->failed = out->failed || !buffer_reserve(out, text.length + 2);
    buffer_append(out, text);
    buffer_append(out, slice_of("\r\n"));
}

void reply_null(buffer *out) {
    append_line(out, out->is_resp3 ? '_' : '$', out->is_resp3 ? "" : "-1");
}

void reply_array(buffer *out, size_t count) {
    append_number(out, '*', (int64_t)count);
}

void reply_map(buffer *out, size_t count) {
    append_number(out, out->is_resp3 ? '%' : '*', (int64_t)(out->is_resp3 ? count : 2 * count));
}

void reply_null_array(buffer *out) {
    append_line(out, out->is_resp3 ? '_' : '*', out->is_resp3 ? "" : "-1");
}
