/* The table of sessions that requests, cycles and growth share. */
#ifndef BENCH_SESSIONS_H
#define BENCH_SESSIONS_H

#include "peer.h"

/* When true, each string starts with a pointer to its session, and is no longer free of pointers. */
#ifndef STRINGS_LINK_BACK
#define STRINGS_LINK_BACK false
#endif

enum { SESSION_STRINGS = 3, OBJECTS_PER_SESSION = 1 + SESSION_STRINGS };

typedef struct {
    uint64_t id;
    char *strings[SESSION_STRINGS];
    uint32_t lengths[SESSION_STRINGS];
    char state[20];
} session;
PEER_TYPE(session, strings);

_Static_assert(sizeof(session) == 64, "the workloads define a session as 64 bytes");

typedef struct {
    session *owner;
} string_start;
PEER_TYPE(string_start, owner);

static inline void session_add_string(session *owner, size_t index, size_t length) {
    if (!STRINGS_LINK_BACK) {
        PEER_TEXT_IN(owner, strings[index], length, owner->id);
        return;
    }
#ifdef PEER_TYPED
    string_start *const start = peer_checked(gc_make_with_bytes(string_start, length - sizeof *start));
    gc_store(owner, strings[index], (char *)start);
    gc_store(start, owner, owner);
#else
    string_start *const start = peer_new(length, owner);
    owner->strings[index] = (char *)start;
    peer_link(start, NULL, owner);
    start->owner = owner;
#endif
    text_fill((char *)(start + 1), length - sizeof *start, owner->id);
}

/* Puts a new session in a slot, in place of any that is there. */
static inline void sessions_put(session **table, size_t slot, uint64_t id, dice *random) {
    session *const replaced = table[slot];
    if (replaced != NULL) {
        peer_unlink((void *)table, replaced);
        if (PEER_FREES) {
            for (size_t index = 0; index < SESSION_STRINGS; index++) {
                peer_free(replaced->strings[index]);
            }
            peer_free(replaced);
        }
    }
    session *const fresh = PEER_NEW_AT(table, slot, session);
    PEER_CLEAR(fresh);
    fresh->id = id;
    for (size_t index = 0; index < SESSION_STRINGS; index++) {
        fresh->lengths[index] = dice_between(random, 32, 128);
        session_add_string(fresh, index, fresh->lengths[index]);
    }
}

static inline uint64_t sessions_checksum(session *const *table, size_t count) {
    const size_t start = STRINGS_LINK_BACK ? sizeof(session *) : 0;
    uint64_t checksum = 0;
    for (size_t slot = 0; slot < count; slot++) {
        const session *const held = table[slot];
        checksum = checksum_add(checksum, held->id);
        for (size_t index = 0; index < SESSION_STRINGS; index++) {
            checksum += text_digest(held->strings[index] + start, held->lengths[index] - start);
        }
    }
    return checksum;
}

#endif
