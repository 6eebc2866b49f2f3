/* Loads the library with dlopen, and closes it before the thread that used it runs its exit destructors. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

static void *use_library(void *worked) {
    void *library = dlopen("libgengc.so.1", RTLD_NOW);
    if (library == NULL) {
        fprintf(stderr, "%s\n", dlerror());
        return NULL;
    }
    int (*init)(void) = NULL;
    char *(*copy)(const char *, void *) = NULL;
    *(void **)&init = dlsym(library, "gc_init");
    *(void **)&copy = dlsym(library, "gc_strdup");
    *(bool *)worked = init() == 0 && copy("text", NULL) != NULL;
    dlclose(library);
    return NULL;
}

int main(void) {
    bool worked = false;
    pthread_t thread;
    if (pthread_create(&thread, NULL, use_library, &worked) == 0) {
        pthread_join(thread, NULL);
    }
    return worked ? 0 : 1;
}
