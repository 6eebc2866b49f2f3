/* The commands that show the collector: INFO, METRICS, GC, and the metrics and the heap profile over HTTP. */
#include "commands/commands.h"

#include "store/eviction.h"
#include <gengc/gc.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

typedef gc_error report_writer(const call *command, FILE *text);

/* A report is gathered outside the heap, because growing the reply would change the heap under inspection. */
static void send_report(const call *command, report_writer *write_report, void (*send)(buffer *, slice)) {
    char *bytes = NULL;
    size_t length = 0;
    FILE *const text = open_memstream(&bytes, &length);
    if (text == NULL) {
        reply_no_memory(command->out);
        return;
    }
    const gc_error error = write_report(command, text);
    if (fclose(text) != 0 || error == GC_ERR_NO_MEMORY || error == GC_ERR_IO) {
        reply_no_memory(command->out);
    } else if (error != GC_OK) {
        reply_error(command->out, "ERR %s", gc_strerror(error));
    } else {
        send(command->out, (slice){bytes, length});
    }
    free(bytes);
}

static gc_error write_info(const call *command, FILE *text) {
    size_t resident = 0;
    uv_resident_set_memory(&resident);
    fprintf(text,
            "# Server\r\ncollector:%s\r\n\r\n# Memory\r\nused_memory_rss:%zu\r\n\r\n"
            "# Stats\r\nevicted_keys:%" PRIu64 "\r\n\r\n"
            "# Keyspace\r\ndb0:keys=%zu,expires=0,avg_ttl=0\r\n\r\n# Collector\r\n",
            gc_version(), resident, evicted_keys(), command->keys->count);
    const gc_statistics statistics = gc_stats();
#define WRITE_FIELD(name) fprintf(text, "gc_" #name ":%" PRIu64 "\r\n", statistics.name)
    WRITE_FIELD(objects);
    WRITE_FIELD(bytes);
    WRITE_FIELD(young_objects);
    WRITE_FIELD(old_objects);
    WRITE_FIELD(committed_bytes);
    WRITE_FIELD(minors);
    WRITE_FIELD(majors);
    WRITE_FIELD(major_active);
    WRITE_FIELD(minor_work);
    WRITE_FIELD(major_work);
    WRITE_FIELD(promoted_objects);
    WRITE_FIELD(early_freed_objects);
    WRITE_FIELD(pending_finalizers);
    WRITE_FIELD(scope_entries);
    WRITE_FIELD(pauses);
    WRITE_FIELD(pause_total_ns);
    WRITE_FIELD(pause_max_ns);
    WRITE_FIELD(allocated_bytes);
    WRITE_FIELD(pressure_calls);
    WRITE_FIELD(pressure_excess);
    WRITE_FIELD(stranded_bytes);
    WRITE_FIELD(major_freed_objects);
    WRITE_FIELD(lock_wait_ns);
#undef WRITE_FIELD
    return ferror(text) ? GC_ERR_IO : GC_OK;
}

static gc_error write_metrics(const call *command, FILE *text) {
    (void)command;
    return gc_write_metrics(text);
}

static gc_error write_profile(const call *command, FILE *text) {
    (void)command;
    return gc_write_profile(text);
}

static gc_error write_census(const call *command, FILE *text) {
    (void)command;
    return gc_census(text);
}

static gc_error write_why(const call *command, FILE *text) {
    return gc_why(table_find(command->keys, command->arguments[2])->value, text);
}

static gc_error write_snapshot(const call *command, FILE *text) {
    return gc_snapshot(text, slice_is(command->arguments[2], "dot") ? GC_SNAPSHOT_DOT : GC_SNAPSHOT_CHROME);
}

void command_info(const call *command) {
    send_report(command, write_info, reply_bulk);
}

void command_metrics(const call *command) {
    send_report(command, write_metrics, reply_bulk);
}

void command_gc(const call *command) {
    const slice action = command->arguments[1];
    const slice last = command->arguments[command->count - 1];
    const bool alone = command->count == 2;
    if (alone && slice_is(action, "collect")) {
        gc_collect();
        reply_status(command->out, "OK");
    } else if (alone && slice_is(action, "verify")) {
        reply_integer(command->out, (int64_t)gc_verify());
    } else if (alone && slice_is(action, "census")) {
        send_report(command, write_census, reply_bulk);
    } else if (!alone && slice_is(action, "why")) {
        if (table_find(command->keys, last) != NULL) {
            send_report(command, write_why, reply_bulk);
        } else {
            reply_error(command->out, "ERR no such key");
        }
    } else if (slice_is(action, "snapshot") && (slice_is(last, "chrome") || slice_is(last, "dot"))) {
        send_report(command, write_snapshot, reply_bulk);
    } else {
        reply_error(command->out,
                    "ERR GC takes COLLECT, VERIFY, CENSUS, WHY key, SNAPSHOT CHROME or SNAPSHOT DOT");
    }
}

static void send_metrics(buffer *out, slice body) {
    buffer_append(out, slice_of("HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n"));
    buffer_append(out, body);
}

static void send_profile(buffer *out, slice body) {
    buffer_append(out, slice_of("HTTP/1.0 200 OK\r\nContent-Type: application/octet-stream\r\n\r\n"));
    buffer_append(out, body);
}

/* Tools add queries, which mean nothing here. */
static bool asks_for(const call *command, const char *path) {
    const slice target = command->arguments[1];
    const char *const query = memchr(target.bytes, '?', target.length);
    return slice_is(command->arguments[0], "GET") &&
           slice_is((slice){target.bytes, query != NULL ? (size_t)(query - target.bytes) : target.length},
                    path);
}

/* POST is recognised so that a web page cannot have the lines of its body run as commands. */
bool command_http(const call *command) {
    const slice *const words = command->arguments;
    if (command->count != 3 || !(slice_is(words[0], "GET") || slice_is(words[0], "POST")) ||
        !(slice_is(words[2], "HTTP/1.1") || slice_is(words[2], "HTTP/1.0"))) {
        return false;
    }
    if (asks_for(command, "/metrics")) {
        send_report(command, write_metrics, send_metrics);
    } else if (asks_for(command, "/debug/pprof/heap")) {
        send_report(command, write_profile, send_profile);
    } else {
        buffer_append(
            command->out,
            slice_of("HTTP/1.0 404 Not Found\r\n\r\nOnly GET /metrics and /debug/pprof/heap are served.\n"));
    }
    return true;
}
