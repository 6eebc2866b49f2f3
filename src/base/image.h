/* Where the process keeps the variables that nobody frees. */
#ifndef GENGC_BASE_IMAGE_H
#define GENGC_BASE_IMAGE_H

#include <stdbool.h>

/* Whether the address is that of a static variable, or of a local or thread-local one of the calling thread
 * or of the main thread. It may take the dynamic loader's lock. */
bool address_is_static_or_local(const void *address);

#endif
