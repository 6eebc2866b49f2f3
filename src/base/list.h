/* A doubly linked list whose links lie inside its items. All zeros is an empty list.
 *
 * Each list has a cursor, so that one walk can stop and resume while items come and go. The walk goes from
 * first to last, so it never meets what is pushed at the front meanwhile. */
#ifndef GENGC_BASE_LIST_H
#define GENGC_BASE_LIST_H

#include <stddef.h>

typedef struct list_link {
    struct list_link *next;
    struct list_link *prev;
} list_link;

typedef struct {
    list_link *first;
    list_link *last;
    list_link *cursor;
} list;

static inline void list_insert_between(list *items, list_link *link, list_link *prev, list_link *next) {
    link->prev = prev;
    link->next = next;
    *(prev ? &prev->next : &items->first) = link;
    *(next ? &next->prev : &items->last) = link;
}

static inline void list_push_front(list *items, list_link *link) {
    list_insert_between(items, link, NULL, items->first);
}

static inline void list_push_back(list *items, list_link *link) {
    list_insert_between(items, link, items->last, NULL);
}

static inline void list_remove(list *items, list_link *link) {
    if (items->cursor == link) {
        items->cursor = link->next;
    }
    *(link->prev ? &link->prev->next : &items->first) = link->next;
    *(link->next ? &link->next->prev : &items->last) = link->prev;
}

/* Moves all of `source`, in order, to the front of `target`. */
static inline void list_splice_front(list *target, list *source) {
    if (!source->first) {
        return;
    }
    source->last->next = target->first;
    *(target->first ? &target->first->prev : &target->last) = source->last;
    target->first = source->first;
    *source = (list){0};
}

static inline void list_rewind(list *items) {
    items->cursor = items->first;
}

/* Returns the item at the cursor and moves the cursor on. NULL at the end. */
static inline list_link *list_advance(list *items) {
    list_link *const link = items->cursor;
    if (link) {
        items->cursor = link->next;
    }
    return link;
}

#endif
