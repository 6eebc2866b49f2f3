/* Usage: PROGRAM [PREFIX...]           runs the cases whose names start so, or all
 *        PROGRAM --here NAME VARIANT   runs one in this process, as for a debugger or strace
 *
 * WATCHDOG in the environment is the seconds after which a case counts as hung. */
#include "cases.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CASES_MAX = 256, WATCHDOG_SECONDS = 60, SHOWN_BYTES = 1500 };

typedef struct {
    const char *name;
    void (*body)(const char *variant);
    const char *variant;
} test_case;

static test_case cases[CASES_MAX];
static size_t case_count;

/* Shared with the child. Its status is not enough, since that is also 0 if its only thread is cancelled. */
static bool *has_passed;

void add_case(const char *name, void (*body)(const char *variant), const char *const *variants,
              size_t count) {
    for (size_t i = 0; i < count; i++) {
        require(case_count < CASES_MAX);
        cases[case_count++] = (test_case){name, body, variants[i]};
    }
}

static void pass(void) {
    *has_passed = true;
}

void pass_at_exit(void) {
    require(atexit(pass) == 0);
}

static char *read_all(int file) {
    struct stat status;
    require(fstat(file, &status) == 0);
    char *const text = calloc((size_t)status.st_size + 1, 1);
    require(text && pread(file, text, (size_t)status.st_size, 0) == status.st_size);
    return text;
}

bool has_printed(const char *text) {
    require(fflush(NULL) == 0);
    char *const printed = read_all(STDERR_FILENO);
    const bool has = strstr(printed, text) != NULL;
    free(printed);
    return has;
}

static pid_t start_child(const test_case *chosen, int output) {
    const pid_t child = fork();
    require(child >= 0);
    if (child == 0) {
        require(setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
        require(dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0);
        chosen->body(chosen->variant);
        pass();
        _exit(0);
    }
    return child;
}

/* The watchdog is outside the child, whose last thread may block every signal. */
static bool ends_in_time(pid_t child, int *status) {
    const char *const seconds = getenv("WATCHDOG");
    const time_t deadline = time(NULL) + (seconds ? strtol(seconds, NULL, 10) : WATCHDOG_SECONDS);
    while (waitpid(child, status, WNOHANG) != child) {
        if (time(NULL) > deadline) {
            require(kill(-child, SIGKILL) == 0 && waitpid(child, status, 0) == child);
            return false;
        }
        usleep(2000);
    }
    return true;
}

static const char *failure_of(pid_t child) {
    int status = 0;
    if (!ends_in_time(child, &status)) {
        return "it hung";
    }
    if (WIFSIGNALED(status)) {
        return strsignal(WTERMSIG(status));
    }
    if (WEXITSTATUS(status) != 0) {
        return "its status is not 0";
    }
    return *has_passed ? NULL : "it ended early";
}

static bool passes(const test_case *chosen) {
    const int output = memfd_create("output", 0);
    require(output >= 0 && fcntl(output, F_SETFL, O_APPEND) == 0 && fflush(stdout) == 0);
    *has_passed = false;
    const char *const failure = failure_of(start_child(chosen, output));
    if (failure) {
        char *const printed = read_all(output);
        const size_t length = strlen(printed);
        printf("FAILED %s '%s': %s\n%s\n", chosen->name, chosen->variant, failure,
               printed + (length > SHOWN_BYTES ? length - SHOWN_BYTES : 0));
        free(printed);
    } else {
        printf("passed %s '%s'\n", chosen->name, chosen->variant);
    }
    require(close(output) == 0);
    return !failure;
}

static int run_here(const char *name, const char *variant) {
    for (size_t i = 0; i < case_count; i++) {
        if (strcmp(cases[i].name, name) == 0) {
            cases[i].body(variant);
            return 0;
        }
    }
    fprintf(stderr, "there is no case %s\n", name);
    return 2;
}

static bool is_chosen(const char *name, int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strncmp(name, argv[i], strlen(argv[i])) == 0) {
            return true;
        }
    }
    return argc == 1;
}

int run_cases(int argc, char **argv) {
    has_passed = mmap(NULL, sizeof *has_passed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(has_passed != MAP_FAILED);
    if (argc == 4 && strcmp(argv[1], "--here") == 0) {
        return run_here(argv[2], argv[3]);
    }
    size_t ran = 0;
    size_t passed = 0;
    for (size_t i = 0; i < case_count; i++) {
        if (is_chosen(cases[i].name, argc, argv)) {
            ran++;
            passed += passes(&cases[i]);
        }
    }
    printf("%zu of %zu passed\n", passed, ran);
    return ran == 0 || passed < ran;
}

pthread_t start_thread(void *(*body)(void *argument), void *argument) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

void *join_thread(pthread_t thread) {
    void *result = NULL;
    require(pthread_join(thread, &result) == 0);
    return result;
}

void await(sem_t *posted) {
    int state = 0;
    require(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state) == 0);
    while (sem_wait(posted) != 0) {
        require(errno == EINTR);
    }
    require(pthread_setcancelstate(state, &state) == 0);
}

static bool is_asleep(pid_t thread) {
    char text[512];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
    /* fopen would take the lock of the list of streams, which the thread may hold. */
    const int file = open(text, O_RDONLY);
    const ssize_t length = read(file, text, sizeof text - 1);
    require(length > 0 && close(file) == 0);
    text[length] = '\0';
    return strstr(text, ") S ") || strstr(text, ") Z ");
}

/* It looks several times, so as not to take a short wait on the way for the one that is meant. */
void await_sleep_of(pid_t thread) {
    for (int in_a_row = 0; in_a_row < 5; usleep(1000)) {
        in_a_row = is_asleep(thread) ? in_a_row + 1 : 0;
    }
}

static void set_flag(void *object) {
    **(bool **)object = true;
}

void *new_watched(bool *is_gone) {
    bool **const object = gc_malloc(sizeof *object, NULL, NULL);
    require(object != NULL);
    *is_gone = false;
    *object = is_gone;
    require(gc_set_destructor(object, set_flag) == GC_OK);
    return object;
}

typedef struct cycle {
    struct cycle *self;
} cycle;

void churn(void) {
    enum { KEPT = 4096 };
    GC_SCOPE;
    cycle **const kept = gc_calloc(KEPT, sizeof *kept, NULL, NULL);
    for (size_t i = 0; i < 100000; i++) {
        gc_enter();
        cycle *const made = gc_calloc(1, 300, NULL, NULL);
        gc_store(made, self, made);
        gc_assign(&kept[i % KEPT], made);
        gc_leave();
    }
}

void exit_heap(void) {
    require(gc_heap_current() != NULL && gc_verify() == 0);
    gc_exit();
    require(gc_heap_current() == NULL);
}
