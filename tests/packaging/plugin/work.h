/* What each plugin does with its heap. */
#ifndef GENGC_TESTS_PLUGIN_WORK_H
#define GENGC_TESTS_PLUGIN_WORK_H

/* Adds `count` items to this thread's list, amid garbage of every size. Returns the length of the list, as
 * found by walking it after a collection, or -1 if something is wrong. */
long work_add(long count);

#endif
