/* Splits a whole frame into arguments. */
#ifndef KV_PROTOCOL_REQUEST_H
#define KV_PROTOCOL_REQUEST_H

#include "protocol/frame.h"

typedef struct {      /* gengc: plain */
    slice *arguments; /* valid until the scope ends; each points into the input */
    size_t count;
    size_t capacity;
} request;

typedef enum { REQUEST_OK, REQUEST_NO_MEMORY, REQUEST_BAD_QUOTES } request_status;

/* Undoes the quoting of an inline request in place. */
request_status request_parse(request *parsed, const frame *whole, buffer *input);

#endif
