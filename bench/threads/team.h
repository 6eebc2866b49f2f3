/* Runs a workload on several threads that share one heap, and prints its figures as a line of JSON. The work
 * is the same however many threads there are. */
#ifndef BENCH_TEAM_H
#define BENCH_TEAM_H

#include <stddef.h>
#include <stdint.h>

enum { TEAM_THREADS_MAX = 256 };

typedef struct {
    size_t index;
    uint64_t first; /* its operations are numbered from here */
    uint64_t end;
    uint64_t pair_end; /* of the next thread's */
} team_part;

/* Each workload defines these three. The sum of team_work depends neither on the peer nor on timing. */
extern const uint64_t team_operations;
void team_prepare(size_t threads);
uint64_t team_work(team_part part);

#endif
