/* A doubly linked list whose links lie inside its members. All zeros is an empty list.
 *
 * Each list has a cursor, so that one walk can stop and resume while members come and go. The walk goes from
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

static inline void list_insert_between(list *members, list_link *link, list_link *prev, list_link *next) {
    link->prev = prev;
    link->next = next;
    *(prev ? &prev->next : &members->first) = link;
    *(next ? &next->prev : &members->last) = link;
}

static inline void list_push_front(list *members, list_link *link) {
    list_insert_between(members, link, NULL, members->first);
}

static inline void list_push_back(list *members, list_link *link) {
    list_insert_between(members, link, members->last, NULL);
}

static inline void list_remove(list *members, list_link *link) {
    if (members->cursor == link) {
        members->cursor = link->next;
    }
    *(link->prev ? &link->prev->next : &members->first) = link->next;
    *(link->next ? &link->next->prev : &members->last) = link->prev;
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

static inline void list_rewind(list *members) {
    members->cursor = members->first;
}

/* Returns the member at the cursor and moves the cursor on. NULL at the end. */
static inline list_link *list_advance(list *members) {
    list_link *const link = members->cursor;
    if (link) {
        members->cursor = link->next;
    }
    return link;
}

#endif
