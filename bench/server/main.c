/* gengc-kv: a key-value server that speaks the Redis protocol. This is its start and its end. */
#include "connection.h"
#include "loop.h"
#include "store/eviction.h"
#include "store/hash.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_PORT = 6380, THREADS_MAX = 64, EXIT_USAGE = 2 };

static const char USAGE[] =
    "usage: gengc-kv [--port N] [--threads N]\n"
    "Serves on 127.0.0.1. The port is 0 to 65535 (default 6380); 0 picks a free one.\n"
    "The threads are 1 to 64 (default 1); each has an event loop, and all serve one store.\n"
    "GENGC_OPTIONS sets the collector's options.\n";

static int64_t port = DEFAULT_PORT;
static int64_t threads = 1;
static loop loops[THREADS_MAX];

/* Takes `name N` or `name=N` from the front of the words. False if it is not there. */
static bool take_number(char ***words, const char *name, int64_t *number) {
    const char *const word = **words;
    if (strncmp(word, name, strlen(name)) != 0) {
        return false;
    }
    const char *const rest = word + strlen(name);
    const char *const text = *rest == '=' ? rest + 1 : *rest == '\0' ? (*words)[1] : NULL;
    if (text == NULL || !slice_to_integer(slice_of(text), number)) {
        return false;
    }
    *words += *rest == '=' ? 1 : 2;
    return true;
}

static bool read_arguments(char **words) {
    while (*words != NULL) {
        if (!take_number(&words, "--port", &port) && !take_number(&words, "--threads", &threads)) {
            return false;
        }
    }
    return port >= 0 && port <= UINT16_MAX && threads >= 1 && threads <= THREADS_MAX;
}

/* Port 0 is replaced by the one that the system chose. The kernel spreads clients over
 * the sockets that share a port. */
static int listen_on_loopback(bool shares_port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEPORT, &(int){shares_port}, sizeof(int)) != 0 ||
        bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        fprintf(stderr, "gengc-kv: cannot listen on 127.0.0.1:%d: %s\n", (int)port, strerror(errno));
        exit(EXIT_FAILURE);
    }
    port = ntohs(address.sin_port);
    return listener;
}

static _Noreturn void fail_to_start(void) {
    perror("gengc-kv: cannot start");
    _exit(EXIT_FAILURE);
}

static void announce_when_all_are_ready(void) {
    static atomic_int ready;
    if (++ready == threads) {
        printf("listening on 127.0.0.1:%d\n", (int)port);
        fflush(stdout);
    }
}

static void *run_loop(void *running) {
    if (!loop_run(running, announce_when_all_are_ready)) {
        fail_to_start();
    }
    return NULL;
}

static void on_signal(uv_signal_t *watcher, int number) {
    (void)watcher;
    (void)number;
    for (int64_t i = 0; i < threads; i++) {
        loop_stop(&loops[i]);
    }
}

static void stop_on(uv_signal_t *watcher, int number) {
    uv_signal_init(&loops[0].events, watcher);
    uv_signal_start(watcher, on_signal, number);
}

static void serve(void) {
    /* A socket that does not share shows whether another server has the port. */
    if (threads > 1) {
        close(listen_on_loopback(false));
    }
    table *const keys = gc_label(table_new(KIND_HASH), "keys");
    gc_link(GC_ROOT, NULL, keys);
    if (keys == NULL || !hash_seed() || (threads > 1 && gc_set_option(GC_OPT_SHARED, 1) != GC_OK)) {
        fail_to_start();
    }
    keys->has_readers = threads > 1;
    eviction_start();
    connections_allow((size_t)threads);
    for (int64_t i = 0; i < threads; i++) {
        if (!loop_init(&loops[i], listen_on_loopback(threads > 1), keys)) {
            fail_to_start();
        }
    }
    static uv_signal_t interrupt;
    static uv_signal_t terminate;
    stop_on(&interrupt, SIGINT);
    stop_on(&terminate, SIGTERM);
    for (int64_t i = 1; i < threads; i++) {
        if ((errno = pthread_create(&loops[i].thread, NULL, run_loop, &loops[i])) != 0) {
            fail_to_start();
        }
    }
    run_loop(&loops[0]);
    for (int64_t i = 1; i < threads; i++) {
        pthread_join(loops[i].thread, NULL);
    }
}

int main(int argc, char **argv) {
    if (argc > 1 && !read_arguments(argv + 1)) {
        const bool asked = strcmp(argv[1], "--help") == 0;
        fputs(USAGE, asked ? stdout : stderr);
        return asked ? EXIT_SUCCESS : EXIT_USAGE;
    }
    /* The default error handler prints what is wrong with GENGC_OPTIONS. */
    const bool has_heap = gc_init() == GC_OK;
    if (has_heap) {
        serve();
    }
    gc_exit();
    return has_heap ? EXIT_SUCCESS : EXIT_FAILURE;
}
