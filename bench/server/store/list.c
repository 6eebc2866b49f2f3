#include "store/list.h"

#include <gengc/gc.h>

GC_TYPE(item, next, text);
GC_TYPE(item_list, head);

item_list *list_new(void) {
    item_list *const items = gc_label(gc_make(item_list), "list");
    if (items != NULL) {
        value_set(&items->header, KIND_LIST, 0);
    }
    return items;
}

/* Makes two items neighbours. NULL stands for an end of the list. */
static void join(item_list *items, item *left, item *right) {
    if (left != NULL) {
        gc_store(left, next, right);
    } else {
        gc_store(items, head, right);
    }
    if (right != NULL) {
        right->previous = left;
    } else {
        items->tail = left;
    }
}

static bool push_one(item_list *items, list_end end, slice text) {
    item *const added = gc_make(item);
    if (added == NULL) {
        return false;
    }
    gc_store(added, text, string_new(text));
    if (added->text == NULL) {
        return false;
    }
    item *const left = end == LIST_HEAD ? NULL : items->tail;
    item *const right = end == LIST_HEAD ? items->head : NULL;
    join(items, left, added);
    join(items, added, right);
    items->count++;
    return true;
}

bool list_push(item_list *items, list_end end, const slice *texts, size_t count) {
    for (size_t pushed = 0; pushed < count; pushed++) {
        if (!push_one(items, end, texts[pushed])) {
            list_drop(items, end, pushed);
            return false;
        }
    }
    return true;
}

void list_drop(item_list *items, list_end end, size_t count) {
    items->count -= count;
    for (; count > 0; count--) {
        item *const dropped = end == LIST_HEAD ? items->head : items->tail;
        join(items, dropped->previous, dropped->next);
        /* An old item may lie dead for a while. Cut loose, it neither keeps nor points to its neighbours. */
        gc_store(dropped, next, NULL);
        dropped->previous = NULL;
    }
}

const item *list_at(const item_list *items, size_t index) {
    const bool forward = index < items->count / 2;
    const item *found = forward ? items->head : items->tail;
    for (size_t steps = forward ? index : items->count - 1 - index; steps > 0; steps--) {
        found = forward ? found->next : found->previous;
    }
    return found;
}
