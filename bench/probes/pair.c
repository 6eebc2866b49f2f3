/* Runs a workload twice at once, on two threads with a heap each or in two processes, and prints the time of
 * the slower. */
#include "meter.h"
#include "process.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 2 };

typedef enum { THREADS, PROCESSES } arrangement;

typedef struct {
    double scale;
    uint64_t elapsed_ns;
    uint64_t checksum;
} job;

static void *work(void *argument) {
    job *const mine = argument;
    meter run = meter_start(mine->scale, NULL);
    mine->checksum = workload_run(&run).checksum;
    mine->elapsed_ns = run.elapsed_ns;
    return NULL;
}

static void work_on_threads(job *jobs) {
    pthread_t threads[WORKERS];
    for (size_t index = 0; index < WORKERS; index++) {
        process_require(pthread_create(&threads[index], NULL, work, &jobs[index]) == 0,
                        "cannot start a thread");
    }
    for (size_t index = 0; index < WORKERS; index++) {
        pthread_join(threads[index], NULL);
    }
}

static void work_in_processes(job *jobs) {
    for (size_t index = 0; index < WORKERS; index++) {
        const pid_t child = fork();
        process_require(child >= 0, "cannot fork");
        if (child == 0) {
            work(&jobs[index]);
            _exit(0);
        }
    }
    for (size_t index = 0; index < WORKERS; index++) {
        int status = 0;
        process_require(wait(&status) > 0 && status == 0, "a worker failed");
    }
}

int main(int argc, char **argv) {
    static const char usage[] = "arguments: SCALE threads|processes";
    static const char *const arrangements[] = {"threads", "processes", NULL};
    process_require(argc == 3, usage);
    job *const jobs =
        mmap(NULL, WORKERS * sizeof *jobs, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    process_require(jobs != MAP_FAILED, "out of memory");
    jobs[0] = jobs[1] = (job){.scale = process_parse_scale(argv[1])};

    if (process_parse_choice(argv[2], arrangements, usage) == THREADS) {
        work_on_threads(jobs);
    } else {
        work_in_processes(jobs);
    }
    process_require(jobs[0].checksum == jobs[1].checksum, "the workers' checksums differ");
    const job *const slower = &jobs[jobs[1].elapsed_ns > jobs[0].elapsed_ns];
    printf("{\"seconds\": %.6f}\n", process_seconds(slower->elapsed_ns));
    return 0;
}
