/* gengc-kv: a key-value server that speaks the Redis protocol. This is its start and its event loop. */
#include "connection.h"
#include "store/hash.h"
#include <errno.h>
#include <gengc/gc.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PORT = 6380, EXIT_USAGE = 2, STEP_BUDGET_US = 200 };

static const char USAGE[] = "usage: gengc-kv [--port N]\n"
                            "Serves on 127.0.0.1. N is 0 to 65535 (default 6380); 0 picks a free port.\n"
                            "GENGC_OPTIONS sets the collector's options.\n";

/* ---- The collector's share of the event loop ---- */

static uv_prepare_t before_waiting;
static uv_timer_t collector_timer;

static void on_collector_due(uv_timer_t *timer) {
    (void)timer;
    gc_step(STEP_BUDGET_US);
}

static void on_before_waiting(uv_prepare_t *prepare) {
    (void)prepare;
    const int milliseconds = gc_timeout();
    if (milliseconds < 0) {
        uv_timer_stop(&collector_timer);
    } else {
        uv_timer_start(&collector_timer, on_collector_due, (uint64_t)milliseconds, 0);
    }
}

static void schedule_collector(uv_loop_t *loop) {
    uv_timer_init(loop, &collector_timer);
    uv_prepare_init(loop, &before_waiting);
    uv_prepare_start(&before_waiting, on_before_waiting);
}

/* ---- Starting and stopping ---- */

static void on_signal(uv_signal_t *watcher, int number) {
    (void)number;
    uv_stop(watcher->loop);
}

static void stop_on(uv_loop_t *loop, uv_signal_t *watcher, int number) {
    uv_signal_init(loop, watcher);
    uv_signal_start(watcher, on_signal, number);
}

static bool read_port(int argc, char **argv, uint16_t *port) {
    static const char joined[] = "--port=";
    int64_t number = DEFAULT_PORT;
    const char *text = "";
    if (argc == 3 && strcmp(argv[1], "--port") == 0) {
        text = argv[2];
    } else if (argc == 2 && strncmp(argv[1], joined, strlen(joined)) == 0) {
        text = argv[1] + strlen(joined);
    }
    if (argc > 1 && (!slice_to_integer(slice_of(text), &number) || number < 0 || number > UINT16_MAX)) {
        return false;
    }
    *port = (uint16_t)number;
    return true;
}

/* Returns the socket, or -1. Port 0 is replaced by the one that the system chose. */
static int listen_on_loopback(uint16_t *port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        return -1;
    }
    *port = ntohs(address.sin_port);
    return listener;
}

static int serve(uint16_t port) {
    const int listener = listen_on_loopback(&port);
    if (listener < 0) {
        fprintf(stderr, "gengc-kv: cannot listen on 127.0.0.1:%u: %s\n", port, strerror(errno));
        return EXIT_FAILURE;
    }
    uv_loop_t *const loop = uv_default_loop();
    table *const keys = gc_label(table_new(KIND_HASH, GC_ROOT), "keys");
    if (loop == NULL || keys == NULL || !hash_seed() || !connections_start(loop, listener, keys)) {
        perror("gengc-kv: cannot start");
        return EXIT_FAILURE;
    }
    static uv_signal_t interrupt;
    static uv_signal_t terminate;
    stop_on(loop, &interrupt, SIGINT);
    stop_on(loop, &terminate, SIGTERM);
    schedule_collector(loop);
    printf("listening on 127.0.0.1:%u\n", port);
    fflush(stdout);
    uv_run(loop, UV_RUN_DEFAULT);
    connections_stop();
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    uint16_t port = 0;
    if (!read_port(argc, argv, &port)) {
        const bool asked = strcmp(argv[1], "--help") == 0;
        fputs(USAGE, asked ? stdout : stderr);
        return asked ? EXIT_SUCCESS : EXIT_USAGE;
    }
    /* The default error handler prints what is wrong with GENGC_OPTIONS. */
    const int status = gc_init() == GC_OK ? serve(port) : EXIT_FAILURE;
    gc_exit();
    return status;
}
