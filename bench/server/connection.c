#include "connection.h"

#include "session.h"
#include <errno.h>
#include <gengc/gc.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    CLIENTS_MAX = 10000,
    /* Descriptors that clients may not have: the server's own, and some for sockets not yet finalized. */
    DESCRIPTORS_KEPT = 32,
    DESCRIPTORS_OF_LOOP = 5,
    /* Connections made ahead of need, so that clients can get in and delete data when the heap is full. */
    SPARES = 4,
};

typedef struct {
    uv_poll_t watcher;
    int socket;       /* -1 in a spare; closed by the finalizer */
    int events;       /* what the watcher waits for */
    bool input_ended; /* the client will send no more */
    session *session;
    gc_handle *handle; /* libuv's pointers are not links, so this keeps the connection alive for it */
} connection;

static atomic_long vacancies;

static _Thread_local struct { /* gengc: plain, as the root links the keys, and a handle holds each spare */
    uv_poll_t listener;
    int socket;
    table *keys;
    connection *spares[SPARES];
    size_t spare_count;
} server;

/* ---- The life of a connection ---- */

static void close_socket(void *object) {
    connection *const client = object;
    if (client->socket >= 0) {
        close(client->socket);
        client->socket = -1;
    }
}

static connection *connection_new(void) {
    GC_SCOPE;
    connection *const client = gc_label(gc_calloc(1, sizeof(connection), NULL, close_socket), "connection");
    if (client == NULL) {
        return NULL;
    }
    client->socket = -1;
    gc_store(client, session, session_new(server.keys));
    client->handle = client->session != NULL ? gc_hold(client, "client") : NULL;
    return client->handle != NULL ? client : NULL;
}

static void on_closed(uv_handle_t *watcher) {
    connection *const client = watcher->data;
    /* A closed watcher still points at other connections, which may die first.
     * gengc: plain, as the link stays the same. */
    *client = (connection){.socket = client->socket, .session = client->session, .handle = client->handle};
    vacancies++;
    if (server.spare_count < SPARES) {
        close_socket(client);
        session_reset(client->session);
        server.spares[server.spare_count++] = client;
    } else {
        gc_release(client->handle);
    }
}

static void drop(connection *client) {
    /* The peer learns now. The descriptor and the buffers go when the collector finds the connection dead. */
    shutdown(client->socket, SHUT_RDWR);
    uv_close((uv_handle_t *)&client->watcher, on_closed);
}

/* ---- Moving bytes. These return false if the socket has failed. ---- */

static bool receive(connection *client) {
    buffer *const input = &client->session->input;
    const ssize_t received = recv(client->socket, buffer_back(input), buffer_room(input), 0);
    if (received < 0) {
        return errno == EAGAIN;
    }
    input->length += (size_t)received;
    client->input_ended = received == 0;
    return true;
}

static bool transmit(connection *client) {
    buffer *const output = &client->session->output;
    if (output->length == 0) {
        return true;
    }
    const ssize_t sent = send(client->socket, buffer_front(output), output->length, MSG_NOSIGNAL);
    if (sent < 0) {
        return errno == EAGAIN;
    }
    buffer_consume(output, (size_t)sent);
    if (output->length == 0 && client->session->finished) {
        /* Input is still drained, so that a client in the middle of sending gets to read its error. */
        shutdown(client->socket, SHUT_WR);
    }
    return true;
}

static void on_ready(uv_poll_t *watcher, int status, int ready) {
    connection *const client = watcher->data;
    session *const talk = client->session;
    const bool readable = (ready & UV_READABLE) != 0;
    const bool full = readable && !session_make_room(talk);
    bool healthy = status == 0 && (!readable || full || receive(client));
    if (healthy) {
        session_run(talk);
        healthy = transmit(client);
    }
    const int events = (client->input_ended || full ? 0 : UV_READABLE) |
                       (talk->output.length > 0 || talk->backlogged ? UV_WRITABLE : 0);
    if (!healthy || events == 0) {
        drop(client);
    } else if (events != client->events) {
        client->events = events;
        uv_poll_start(watcher, events, on_ready);
    }
}

/* ---- Accepting ---- */

static int accept_socket(void) {
    const int accepted = accept4(server.socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (accepted >= 0 || (errno != EMFILE && errno != ENFILE)) {
        return accepted;
    }
    /* Clients are limited to fewer than the descriptors, so dropped connections hold the rest. */
    gc_collect();
    gc_run_finalizers(0);
    return accept4(server.socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static void turn_away(int socket, const char *error) {
    send(socket, error, strlen(error), MSG_NOSIGNAL);
    close(socket);
}

static void on_client(uv_poll_t *listener, int status, int ready) {
    (void)status;
    (void)ready;
    const int socket = accept_socket();
    if (socket < 0) {
        return;
    }
    if (vacancies-- <= 0) {
        vacancies++;
        turn_away(socket, "-ERR max number of clients reached\r\n");
        return;
    }
    connection *client = connection_new();
    if (client == NULL && server.spare_count > 0) {
        client = server.spares[--server.spare_count];
    }
    if (client == NULL || uv_poll_init_socket(listener->loop, &client->watcher, socket) != 0) {
        vacancies++;
        turn_away(socket, "-OOM no memory for another client\r\n");
        if (client != NULL) {
            gc_release(client->handle);
        }
        return;
    }

    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    client->socket = socket;
    client->watcher.data = client; /* gengc: plain */
    client->events = UV_READABLE;
    uv_poll_start(&client->watcher, client->events, on_ready);
}

void connections_allow(size_t loops) {
    const long descriptors =
        sysconf(_SC_OPEN_MAX) - DESCRIPTORS_KEPT - (long)(loops - 1) * DESCRIPTORS_OF_LOOP;
    vacancies = descriptors < CLIENTS_MAX ? descriptors : CLIENTS_MAX;
}

bool connections_start(uv_loop_t *loop, int listening_socket, table *keys) {
    server.socket = listening_socket;
    server.keys = keys;
    for (; server.spare_count < SPARES; server.spare_count++) {
        server.spares[server.spare_count] = connection_new();
        if (server.spares[server.spare_count] == NULL) {
            return false;
        }
    }
    return uv_poll_init_socket(loop, &server.listener, listening_socket) == 0 &&
           uv_poll_start(&server.listener, UV_READABLE, on_client) == 0;
}

static void drop_if_client(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (handle->type == UV_POLL && !uv_is_closing(handle)) {
        drop(handle->data);
    }
}

void connections_stop(void) {
    uv_close((uv_handle_t *)&server.listener, NULL);
    uv_walk(server.listener.loop, drop_if_client, NULL);
    uv_run(server.listener.loop, UV_RUN_NOWAIT);
    while (server.spare_count > 0) {
        gc_release(server.spares[--server.spare_count]->handle);
    }
}
