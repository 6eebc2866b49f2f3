/* A running server, and the calls of the library as it makes them: each is followed by the monitor's checks.
 */
#ifndef GENGC_STEADY_SERVER_H
#define GENGC_STEADY_SERVER_H

#include "monitor.h"

typedef struct {
    witness object;
    bool is_finalizable;
} death;

typedef struct {
    uint64_t stamp;
    void *back;
    void *children[];
} branch;

enum { DEATHS_MAX = 4 };

typedef struct {
    const server_plan *plan;
    choices source;
    monitor watch;
    uint64_t serial; /* of the last stamp or key */
    size_t label_price;

    void **rows;
    struct gc_weak_table *set; /* these three last, and refer to objects of records */
    gc_weak_map *map;
    gc_ephemerons *pairs;

    size_t request_bytes; /* reachable until the request ends */
    size_t death_count;   /* a few of the records among them */
    death deaths[DEATHS_MAX];
} server;

/* Those that take `bytes` add to it what they make reachable. */
void *server_object(server *running, size_t size, void *parent, size_t *bytes);
void *server_aligned_object(server *running, size_t alignment, size_t size, void *parent, size_t *bytes);
/* The current scope holds it. */
branch *server_branch(server *running, size_t children, size_t *bytes);
void *server_resize(server *running, void *object, size_t size, size_t *bytes);
/* By doubling. */
void *server_grow(server *running, void *object, size_t size, size_t *bytes);
void *server_container(server *running, weak_style kind, void *target, void *parent, size_t *bytes);
/* An entry that refers weakly to `object`. Only a map uses `key`, and only ephemerons `value`. */
void server_put(server *running, weak_style kind, void *container, uint64_t key, void *object, void *value);
void server_link(server *running, void *parent, void *prev, void *now);
void server_assign(server *running, void **field, void *now);
void server_charge(server *running, size_t price, size_t *bytes);
void *server_any_row(server *running);

void server_begin_request(server *running);
/* The request's scope holds these bytes, and the record with this witness, until it ends. */
void server_drop(server *running, size_t bytes, death record);
void server_end_request(server *running);

#endif
