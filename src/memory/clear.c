#include "memory/clear.h"

#include "memory/cell.h"
#include "memory/poison.h"
#include "memory/system.h"

#include <string.h>

/* Fewer pages in a row than this are not worth a system call. */
enum { DISCARDED_PAGES_MIN = 16 };

/* Reading a page that was never touched leaves it without memory of its own. */
static bool clear_if_written(char *page) {
    if (page[0] == 0 && memcmp(page, page + 1, PAGE_BYTES - 1) == 0) {
        return false;
    }
    memset(page, 0, PAGE_BYTES);
    return true;
}

/* Pages that the last user wrote to will probably be written again, so they stay. But reading an untouched
 * page costs a fault. So after a stretch of those, a longer one is discarded unread, and each is twice the
 * last. */
void clear_pages(char *start, size_t size) {
    poison_allow(start, size);
    const size_t page_size = system_page_size();
    const size_t least = DISCARDED_PAGES_MIN * page_size;
    const char *const end = start + size;
    size_t unwritten = 0;
    for (char *at = start; at < end;) {
        const size_t skipped = min_size(unwritten, round_down((size_t)(end - at), page_size));
        if (skipped >= least && (uintptr_t)at % page_size == 0) {
            const bool is_discarded = system_discard(at, skipped);
            at += is_discarded ? skipped : 0;
            unwritten = is_discarded ? unwritten + skipped : 0;
        }
        if (at < end) {
            unwritten = clear_if_written(at) ? 0 : unwritten + PAGE_BYTES;
            at += PAGE_BYTES;
        }
    }
}
