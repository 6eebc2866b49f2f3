/* Accepts clients, and moves bytes between each one's socket and its session. */
#ifndef KV_CONNECTION_H
#define KV_CONNECTION_H

#include "store/table.h"
#include <uv.h>

/* Comes first, and sets how many clients all loops together may have. */
void connections_allow(size_t loops);

/* The other two are for the loop of the calling thread. */

/* Serves `keys` to the clients of a listening, non-blocking socket. False without memory. */
bool connections_start(uv_loop_t *loop, int listening_socket, table *keys);
/* Stops accepting and drops every client. */
void connections_stop(void);

#endif
