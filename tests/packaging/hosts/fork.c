/* Unless all of jemalloc's locks are held across a fork, a child soon inherits one of them held, and hangs.
 */
#include <gengc/gc.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FRESH_PROCESSES = 300, FORKS = 100, HEAPS_IN_CHILD = 16, LARGE = 1 << 20, HUNG_AFTER_S = 20 };

static atomic_bool done;

static bool use_a_new_heap(void) {
    const bool worked = gc_init() == GC_OK && gc_malloc(LARGE, NULL, NULL) != NULL;
    gc_exit();
    return worked;
}

static void *churn(void *unused) {
    while (!done) {
        use_a_new_heap();
    }
    return unused;
}

/* Heaps share a few arenas in turn, so several heaps meet the one that was locked. */
static int child(void) {
    alarm(HUNG_AFTER_S);
    for (int i = 0; i < HEAPS_IN_CHILD; i++) {
        if (!use_a_new_heap()) {
            return 1;
        }
    }
    return 0;
}

static int fork_beside_a_thread(int forks) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, churn, NULL) != 0) {
        return 1;
    }
    int status = 0;
    for (int i = 0; i < forks && status == 0; i++) {
        const pid_t pid = fork();
        if (pid == 0) {
            _exit(child());
        }
        if (pid < 0 || waitpid(pid, &status, 0) != pid) {
            status = -1;
        }
    }
    done = true;
    pthread_join(thread, NULL);
    return status != 0;
}

/* One of those locks is taken only as jemalloc first uses a range of addresses, so that needs many processes.
 */
int main(void) {
    int status = 0;
    for (int i = 0; i < FRESH_PROCESSES && status == 0; i++) {
        const pid_t pid = fork();
        if (pid == 0) {
            _exit(fork_beside_a_thread(2));
        }
        if (pid < 0 || waitpid(pid, &status, 0) != pid) {
            status = -1;
        }
    }
    return status != 0 || fork_beside_a_thread(FORKS);
}
