#include "store/value.h"

#include <gengc/gc.h>
#include <string.h>

string *string_new(slice text) {
    string *const copy = gc_label(gc_malloc(sizeof(string) + text.length, NULL, NULL), "string");
    if (copy != NULL) {
        value_set(&copy->header, KIND_STRING, 0);
        copy->length = (uint32_t)text.length;
        memcpy(copy->bytes, text.bytes, text.length);
    }
    return copy;
}
