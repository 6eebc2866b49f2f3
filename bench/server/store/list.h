/* A doubly linked list of strings.
 *
 * Only the forward pointers are declared. A backward pointer leads to an item that the forward chain keeps
 * alive anyway, and declaring it would make a cycle, which only a major can free. */
#ifndef KV_STORE_LIST_H
#define KV_STORE_LIST_H

#include "store/value.h"

typedef struct item {
    struct item *next;
    struct item *previous; /* borrowed */
    string *text;
} item;

typedef struct {
    value header;
    item *head;
    item *tail; /* borrowed */
    size_t count;
} item_list;

typedef enum { LIST_HEAD, LIST_TAIL } list_end;

item_list *list_new(void);
/* Pushes all the texts, or none if memory runs out. */
bool list_push(item_list *items, list_end end, const slice *texts, size_t count);
/* The list must have that many. */
void list_drop(item_list *items, list_end end, size_t count);
/* Walks from the nearer end. The index must be below the count. */
const item *list_at(const item_list *items, size_t index);

#endif
