#include "memory/clear.h"

#include "memory/cell.h"
#include "memory/poison.h"
#include "memory/system.h"

#include <string.h>

enum {
    /* The kernel is asked about this many pages at a time. */
    WINDOW_PAGES = 1024,
    /* Fewer pages in a row than this are not worth a system call. */
    DISCARDED_PAGES_MIN = 16
};

/* Reading a page that was never touched leaves it without memory of its own. */
static bool clear_if_written(char *page, size_t size) {
    if (page[0] == 0 && memcmp(page, page + 1, size - 1) == 0) {
        return false;
    }
    memset(page, 0, size);
    return true;
}

static void clear_each_written(char *start, const char *end) {
    for (char *page = start; page < end; page += PAGE_BYTES) {
        clear_if_written(page, PAGE_BYTES);
    }
}

/* A page that is not resident may have been swapped out, so it cannot simply be skipped. */
static void clear_unused(char *start, const char *end) {
    const size_t size = (size_t)(end - start);
    if (size < DISCARDED_PAGES_MIN * system_page_size() || !system_discard(start, size)) {
        clear_each_written(start, end);
    }
}

/* Pages that the last user wrote to will probably be written again, so they stay. The others are discarded.
 */
static void clear_window(char *start, size_t pages, size_t page_size) {
    unsigned char resident[WINDOW_PAGES];
    char *const end = start + pages * page_size;
    if (!system_find_resident(start, pages * page_size, resident)) {
        clear_each_written(start, end);
        return;
    }
    char *unused = start;
    for (size_t i = 0; i < pages; i++) {
        char *const page = start + i * page_size;
        if ((resident[i] & 1) && clear_if_written(page, page_size)) {
            clear_unused(unused, page);
            unused = page + page_size;
        }
    }
    clear_unused(unused, end);
}

void clear_pages(char *start, size_t size) {
    poison_allow(start, size);
    const size_t page_size = system_page_size();
    char *const end = start + size;
    char *at = (char *)round_up((uintptr_t)start, page_size);
    if (size < (size_t)4 * DISCARDED_PAGES_MIN * page_size) {
        clear_each_written(start, end);
        return;
    }
    clear_each_written(start, at);
    for (size_t pages; (pages = min_size((size_t)(end - at) / page_size, WINDOW_PAGES)) > 0;
         at += pages * page_size) {
        clear_window(at, pages, page_size);
    }
    clear_each_written(at, end);
}
