/* A module that declares a type. */
#include <gengc/gc.h>

typedef struct {
    void *child;
} parcel;
GC_TYPE(parcel, child);

__attribute__((visibility("default"))) void *wrap(void *child);

void *wrap(void *child) {
    parcel *const made = gc_make(parcel);
    gc_store(made, child, child);
    return made;
}
