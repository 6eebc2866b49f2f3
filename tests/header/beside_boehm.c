/* Boehm's collector and gengc in one file, as in a program that is moving from one to the other. */
#ifdef BOEHM_FIRST
#include <gc.h>
#endif

#include <gengc/gc.h>

#ifndef BOEHM_FIRST
#include <gc.h>
#endif

#include "expect.h"

int main(void) {
    GC_INIT();
    EXPECT(gc_init() == GC_OK);
    int *theirs = GC_NEW(int);
    int *ours = gc_new(int);
    EXPECT(gc_link(GC_ROOT, NULL, ours) == GC_OK);
    GC_gcollect();
    gc_collect();
    EXPECT(gc_owns(ours) == 1 && GC_base(ours) == NULL);
    EXPECT(gc_owns(theirs) == 0 && GC_base(theirs) == theirs);
    gc_exit();
    return 0;
}
