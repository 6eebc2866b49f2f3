/* The beginnings and ends of sharing: of a heap, of each thread's part in it, and at a fork.
 *
 * A thread is attached to a shared heap when it first makes that current, and is detached when it ends. Its
 * attachment belongs to the thread, and may outlive the heap. No heap's lock is held at any of these calls.
 */
#ifndef GENGC_THREADS_ATTACH_H
#define GENGC_THREADS_ATTACH_H

#include "threads/epochs.h"

/* Makes a heap shared, and leaves its lock held. With `is_current` the calling thread is attached, and takes
 * over the current stack. No node is young. False, with nothing changed, without memory. */
bool sharing_start(gc_heap *heap, const sharing_hooks *hooks, bool is_current);
/* Gives the heap one user again, for its end. False, with nothing changed, if another thread has it current,
 * or is a guest that holds something, unless it is to end `regardless`. It waits for the calls of guests. */
bool sharing_end(gc_heap *heap, bool regardless);

/* The calling thread's part of a heap that it makes current. NULL after a report. */
thread_state *attachment_enter(gc_heap *heap);
/* The thread no longer has that heap current. */
void attachment_leave(thread_state *thread);
/* For when the library is unloaded. No heap is shared. */
void attachments_free_all(void);

/* The locks of all shared heaps are held across a fork. The child keeps only the thread that has forked. */
void sharing_before_fork(void);
void sharing_after_fork(bool is_child);

/* ---- The default heap. A thread that has never chosen a heap joins that one, as a guest.
 *
 * The heap may end under a guest that holds nothing, and nobody can change that thread's current_thread. So a
 * guest keeps the heap's shell: the struct itself, with none of the memory that it managed. The guest was
 * stopped for the end, so each handshake reads the last epoch there and fails, and guest_begin_call then
 * tells it what has happened. Outside a handshake or such a call, a guest may read only the heap's atomic
 * fields. */

typedef enum {
    SHELL_OPEN,
    SHELL_CLOSING, /* a thread is finding out whether it may end the heap, and guests wait for the outcome */
    SHELL_EMPTY
} shell_phase;

typedef struct {
    gc_heap *heap;
    void (*free)(gc_heap *heap);
    atomic_size_t keepers; /* the heap itself is one */
    _Atomic shell_phase phase;
} heap_shell;

void shell_release(heap_shell *shell);
/* Makes a shared heap the default, unless there is one. The caller has it current, and may have its lock. */
void shell_offer_as_default(heap_shell *shell);

/* The calling thread's part of the heap that it has joined as a guest, even if it has chosen one since. */
extern HIDDEN _Thread_local thread_state *guest_thread TLS_MODEL;

/* A thread that has chosen joins no heap, and what it holds as a guest no longer counts. */
void thread_set_chosen(bool has_chosen);
bool thread_has_chosen(void);

/* NULL if the thread has chosen or joined already, if there is no default heap, or after a report. It does
 * not change errno. */
thread_state *guest_join(void);
/* The heap cannot end between these two, which may nest. False if it has ended. */
bool guest_begin_call(void);
void guest_end_call(void);
bool guest_heap_has_ended(void);
/* Frees the thread's part of a heap that has ended, which is no longer current_thread. */
void guest_depart(void);

#endif
