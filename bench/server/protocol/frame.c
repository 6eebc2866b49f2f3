#include "protocol/frame.h"

#include <stdio.h>
#include <string.h>

/* Each step of the scan returns true if the next can follow. */

static bool refuse(frame *current, const char *problem) {
    snprintf(current->problem, sizeof current->problem, "%s", problem);
    current->state = FRAME_BAD;
    return false;
}

/* The line includes its line end. */
static bool take_line(frame *current, slice rest, const char *too_long, slice *line) {
    const char *const end =
        memchr(rest.bytes, '\n', rest.length < LINE_BYTES_MAX ? rest.length : LINE_BYTES_MAX);
    if (end == NULL) {
        return rest.length < LINE_BYTES_MAX ? false : refuse(current, too_long);
    }
    *line = (slice){rest.bytes, (size_t)(end - rest.bytes) + 1};
    current->scanned += line->length;
    return true;
}

/* Reads a line such as "$12\r\n". */
static bool header_number(slice line, int64_t *number) {
    return line.length > 3 && line.bytes[line.length - 2] == '\r' &&
           slice_to_integer((slice){line.bytes + 1, line.length - 3}, number);
}

static bool scan_start(frame *current, slice rest) {
    slice line;
    int64_t count = 0;
    current->is_inline = rest.bytes[0] != '*';
    if (!take_line(current, rest,
                   current->is_inline ? "too big inline request" : "too big mbulk count string", &line)) {
        return false;
    }
    if (!current->is_inline && !header_number(line, &count)) {
        return refuse(current, "invalid multibulk length");
    }
    if (count > REQUEST_ARGUMENTS_MAX) {
        return refuse(current, "more than 1048576 arguments");
    }
    current->argument_count = count > 0 ? (size_t)count : 0;
    current->state = count > 0 ? FRAME_HEADER : FRAME_WHOLE;
    return true;
}

static bool scan_header(frame *current, slice rest) {
    slice line;
    int64_t length = 0;
    if (!take_line(current, rest, "too big bulk count string", &line)) {
        return false;
    }
    if (line.bytes[0] != '$') {
        char problem[] = "expected '$', got '?'";
        *strchr(problem, '?') = line.bytes[0];
        return refuse(current, problem);
    }
    if (!header_number(line, &length) || length < 0) {
        return refuse(current, "invalid bulk length");
    }
    if (current->discarded + current->scanned + (uint64_t)length + 2 > REQUEST_BYTES_MAX) {
        return refuse(current, "request larger than 64 MiB");
    }
    current->body_left = (size_t)length;
    current->state = FRAME_BODY;
    return true;
}

static bool scan_body(frame *current, slice rest) {
    const size_t arrived = rest.length < current->body_left ? rest.length : current->body_left;
    current->scanned += arrived;
    current->body_left -= arrived;
    current->state = current->body_left > 0 ? FRAME_BODY : FRAME_BODY_END;
    return true;
}

static bool scan_body_end(frame *current, slice rest) {
    if (rest.length < 2) {
        return false;
    }
    if (memcmp(rest.bytes, "\r\n", 2) != 0) {
        return refuse(current, "expected CRLF after a bulk string");
    }
    current->scanned += 2;
    current->arguments_seen++;
    current->state = current->arguments_seen < current->argument_count ? FRAME_HEADER : FRAME_WHOLE;
    return true;
}

static bool scan_step(frame *current, slice rest) {
    switch (current->state) {
    case FRAME_START:
        return scan_start(current, rest);
    case FRAME_HEADER:
        return scan_header(current, rest);
    case FRAME_BODY:
        return scan_body(current, rest);
    case FRAME_BODY_END:
        return scan_body_end(current, rest);
    default:
        return false;
    }
}

void frame_scan(frame *current, const buffer *input) {
    bool going = true;
    while (going && current->scanned < input->length) {
        going = scan_step(current,
                          (slice){buffer_front(input) + current->scanned, input->length - current->scanned});
    }
}

void frame_discard(frame *current, buffer *input) {
    buffer_consume(input, current->scanned);
    current->discarded += current->scanned;
    current->scanned = 0;
}
