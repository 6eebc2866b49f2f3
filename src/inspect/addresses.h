/* What several reports do with raw addresses. */
#ifndef GENGC_INSPECT_ADDRESSES_H
#define GENGC_INSPECT_ADDRESSES_H

#include <stdint.h>

/* For qsort and the like, on addresses, or on structs whose first member is one. */
static inline int compare_addresses(const void *left, const void *right) {
    const uintptr_t first = *(const uintptr_t *)left;
    const uintptr_t second = *(const uintptr_t *)right;
    return (first > second) - (first < second);
}

/* One byte back from a return address is inside the call, and so on its line. */
static inline uintptr_t call_before(uintptr_t return_address) {
    return return_address - 1;
}

#endif
