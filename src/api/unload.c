#include "api/unload.h"

#ifdef GENGC_PLUGIN

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

/* Destructors and atexit handlers both run in either case. Their order tells the two apart:
 *
 *   exit     atexit handlers, destructors, destructors with a priority
 *   dlclose  destructors, atexit handlers, destructors with a priority */
static _Atomic(void (*)(void)) action;
static bool handlers_have_run;
static bool is_unloading;

static void note_handlers(void) {
    handlers_have_run = true;
}

__attribute__((destructor)) static void note_destructors(void) {
    is_unloading = !handlers_have_run;
}

__attribute__((destructor(101))) static void release_last(void) {
    if (is_unloading && atomic_load(&action)) {
        atomic_load (&action)();
    }
}

void on_unload(void (*release)(void)) {
    if (!atomic_exchange(&action, release)) {
        (void)atexit(note_handlers);
    }
}

#else

void on_unload(void (*release)(void)) {
    (void)release;
}

#endif
