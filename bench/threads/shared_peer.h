/* What peer.h has, for workloads with threads. There are two more peers, both on jemalloc: PEER_COUNTS shares
 * objects by atomic counts under striped locks, and PEER_RCU by liburcu, in its fastest flavour. */
#ifndef BENCH_SHARED_PEER_H
#define BENCH_SHARED_PEER_H

#if defined(PEER_COUNTS) || defined(PEER_RCU)
#define PEER_JEMALLOC
#endif

#ifdef PEER_RCU
#define _LGPL_SOURCE
#include <urcu/urcu-qsbr.h>
#endif

/* Boehm's header then makes pthread_create register each thread. */
#define GC_THREADS
#include <pthread.h>

#include "peer.h"

static inline void request_begin(void) {
    operation_begin();
}

static inline void request_end(void) {
#if defined(PEER_GENGC)
    gc_leave();
#elif defined(PEER_RCU)
    urcu_qsbr_quiescent_state();
#endif
}

/* Each operation has dice of its own, so that its choices do not depend on how many threads there are. */
static inline dice dice_of_operation(uint64_t number) {
    const uint64_t mixed = (number + 1) * 0x9e3779b97f4a7c15U;
    return (dice){mixed ^ mixed >> 29};
}

#endif
