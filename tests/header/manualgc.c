/* A program in manualgc's style: only its calls, with 0 for null and at the end of gc_leave. */
#include "gc.h"

#include "expect.h"

struct item {
    struct item *next;
};

static int finalized;

static void count(void *object) {
    (void)object;
    finalized++;
}

static struct item *new_item(void *parent) {
    struct item *item = gc_malloc(sizeof *item, parent, count);
    item->next = 0;
    return item;
}

/* Such a program may use an object that nothing holds, up to its next gc_collect. */
static void nothing_goes_before_gc_collect(void) {
    gc_enter();
    char *unheld = gc_malloc(1, 0, 0);
    *unheld = 'x';
    new_item(0);
    gc_leave(0);
    for (int i = 0; i < 20000; i++) {
        gc_enter();
        *(char *)gc_malloc(i % 2 == 0 ? 1 : 1000, 0, 0) = 'y';
        gc_leave(0);
    }
    EXPECT(*unheld == 'x' && finalized == 0);
    gc_collect();
    EXPECT(finalized == 1);
}

static void links_resizing_and_weak_tables(void) {
    struct gc_weak_table *seen = gc_weak_table(0);
    gc_enter();
    struct item *head = new_item(0);
    head->next = new_item(head);
    gc_link(seen, 0, head->next);
    gc_link(seen, 0, new_item(0));
    struct item **list = gc_realloc(0, sizeof *list, 0);
    list[0] = head;
    gc_link(list, 0, head);
    list = gc_realloc(list, 1000 * sizeof *list, 0);
    struct item **copy = gc_clone(list, sizeof *list);
    gc_leave(copy, seen, 0);

    gc_dryrun();
    EXPECT(finalized == 1);
    gc_collect();
    int position = 0;
    EXPECT(finalized == 2 && gc_weak_next(seen, &position) == copy[0]->next);
    EXPECT(gc_weak_next(seen, &position) == 0);
}

int main(void) {
    gc_init();
    nothing_goes_before_gc_collect();
    links_resizing_and_weak_tables();
    gc_exit();
    EXPECT(finalized == 4);
    return 0;
}
