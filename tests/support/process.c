#include "process.h"

#include "require.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t read_kib_field(const char *path, const char *field) {
    FILE *file = fopen(path, "r");
    require(file != NULL);
    char line[256];
    do {
        require(fgets(line, sizeof line, file) != NULL);
    } while (strncmp(line, field, strlen(field)) != 0);
    require(fclose(file) == 0);
    return strtoull(line + strlen(field), NULL, 10) * KIB;
}

size_t resident_bytes(void) {
    return read_kib_field("/proc/self/smaps_rollup", "Rss:");
}

size_t private_dirty_bytes(void) {
    return read_kib_field("/proc/self/smaps_rollup", "Private_Dirty:");
}

size_t address_space_bytes(void) {
    return read_kib_field("/proc/self/status", "VmSize:");
}

size_t anonymous_bytes(void) {
    return read_kib_field("/proc/self/smaps_rollup", "Anonymous:");
}

size_t peak_resident_bytes(void) {
    return read_kib_field("/proc/self/status", "VmHWM:");
}

void forget_peak(void) {
    FILE *file = fopen("/proc/self/clear_refs", "w");
    require(file != NULL && fputs("5", file) >= 0 && fclose(file) == 0);
}

size_t page_faults(void) {
    struct rusage usage;
    require(getrusage(RUSAGE_SELF, &usage) == 0);
    return (size_t)usage.ru_minflt;
}

bool succeeds_in_child(void (*body)(void)) {
    const pid_t child = fork();
    require(child >= 0);
    if (child == 0) {
        alarm(60);
        body();
        _exit(0);
    }
    int status = 0;
    require(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

static void *call_body(void *argument) {
    void (*const *body)(void) = argument;
    (*body)();
    return NULL;
}

void run_on_small_stack(size_t stack_bytes, void (*body)(void)) {
    pthread_attr_t attributes;
    pthread_t thread;
    require(pthread_attr_init(&attributes) == 0);
    require(pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
    require(pthread_create(&thread, &attributes, call_body, &body) == 0);
    require(pthread_join(thread, NULL) == 0);
    require(pthread_attr_destroy(&attributes) == 0);
}
