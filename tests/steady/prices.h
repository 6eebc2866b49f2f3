/* The bytes that count as reachable beside each object's gc_size. They are what docs/limits.md states, and do
 * not come from the library, so memory that it wastes shows as garbage. */
#ifndef GENGC_STEADY_PRICES_H
#define GENGC_STEADY_PRICES_H

enum {
    HEADER_PRICE = 16,
    MOVED_PRICE = 64, /* for an object that is above 1 KiB or aligned, or that gc_realloc moved */
    LINKS_IN_HEADER = 3,
    LINK_PRICE = 32, /* for a parent with more links than those; a scope entry too */
    NOTE_PRICE = 32, /* a label, or a figure of external bytes */
    HANDLE_PRICE = 64,
    FINALIZER_PRICE = 112,
    WEAK_ENTRY_PRICE = 192,
    STACK_PRICE = 224
};

#endif
