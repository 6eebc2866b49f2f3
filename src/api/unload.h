/* Tells when dlclose is about to unmap the library. Only the one for plugins can be unmapped. */
#ifndef GENGC_API_UNLOAD_H
#define GENGC_API_UNLOAD_H

/* `release` runs after the plugin's own destructors. It does not run when the process exits, since other
 * threads may still be using their heaps then. Any thread may repeat this call, with the same function. */
void on_unload(void (*release)(void));

#endif
