#include "protocol/slice.h"

#include <string.h>
#include <strings.h>

slice slice_of(const char *text) {
    return (slice){text, strlen(text)};
}

bool slice_is(slice text, const char *word) {
    return text.length == strlen(word) && strncasecmp(text.bytes, word, text.length) == 0;
}

bool slice_to_integer(slice text, int64_t *number) {
    const bool negative = text.length > 0 && text.bytes[0] == '-';
    const size_t first = negative ? 1 : 0;
    if (text.length == first || (text.bytes[first] == '0' && text.length > 1)) {
        return false;
    }
    *number = 0;
    for (size_t i = first; i < text.length; i++) {
        const int digit = text.bytes[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, negative ? -digit : digit, number)) {
            return false;
        }
    }
    return true;
}

slice slice_from_integer(int64_t number, char storage[INTEGER_TEXT_SIZE]) {
    char *const end = storage + INTEGER_TEXT_SIZE - 1;
    char *first = end;
    *end = '\0';
    uint64_t rest = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0) {
        *--first = '-';
    }
    return (slice){first, (size_t)(end - first)};
}
