/* The library under seccomp filters. To see which call a filter killed, run the case under strace -f. */
#include "cases.h"
#include "errands.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RULES_MAX = 128 };

typedef struct {
    struct sock_filter code[2 * RULES_MAX + 2];
    unsigned short length;
} filter;

static filter filter_new(void) {
    return (filter){{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))}, 1};
}

/* A name that this architecture does not have needs no rule. */
static void filter_add(filter *rules, const char *name, unsigned action) {
    static const struct {
        const char *name;
        unsigned number;
    } calls[] = {
#include "system_call_numbers.inc"
    };
    for (size_t i = 0; i < LENGTH(calls); i++) {
        if (strcmp(calls[i].name, name) == 0) {
            require(rules->length < 2 * RULES_MAX);
            rules->code[rules->length++] =
                (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1);
            rules->code[rules->length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
        }
    }
}

/* It applies to every thread. Returns what seccomp does. */
static int filter_install(filter *rules, unsigned otherwise, unsigned long flags) {
    rules->code[rules->length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, otherwise);
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    const long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                flags | SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH,
                                &(struct sock_fprog){rules->length, rules->code});
    require(result >= 0);
    return (int)result;
}

/* The words in backquotes in the first column of the table. */
static void allow_what_the_manual_lists(filter *rules) {
    FILE *const manual = fopen(MANUAL, "r");
    require(manual != NULL);
    bool is_in_section = false;
    for (char line[1024]; fgets(line, sizeof line, manual);) {
        if (line[0] == '#') {
            is_in_section = strcmp(line, "## System calls\n") == 0;
        } else if (is_in_section && strncmp(line, "| `", 3) == 0) {
            char *rest = line + 1;
            char *names = strsep(&rest, "|");
            while (strsep(&names, "`") && names) {
                filter_add(rules, strsep(&names, "`"), SECCOMP_RET_ALLOW);
            }
        }
    }
    require(fclose(manual) == 0);
}

static void allow_only_the_manual_and(const char *const *own, size_t count) {
    filter rules = filter_new();
    allow_what_the_manual_lists(&rules);
    for (size_t i = 0; i < count; i++) {
        filter_add(&rules, own[i], SECCOMP_RET_ALLOW);
    }
    filter_install(&rules, SECCOMP_RET_KILL_PROCESS, 0);
}

#define CALLS_OF_THE_TEST "wait4", "exit_group"
#define CALLS_OF_THE_LOADER                                                                                  \
    "execve", "access", "faccessat", "pread64", "arch_prctl", "set_tid_address", "uname", "getcwd"

CASE(filter_allows_every_call_of_the_library, ALL_HEAPS) {
    static const char *const own[] = {CALLS_OF_THE_TEST};
    errands_prepare();
    if (!getenv("IS_FILTERED")) {
        allow_only_the_manual_and(own, LENGTH(own));
    }
    for (size_t i = 0; i < errand_count; i++) {
        fprintf(stderr, "%s\n", errands[i].name);
        errand_run(&errands[i], variant);
    }
}

/* As under systemd. This also covers what runs before main. */
CASE(filter_allows_the_start_of_the_program, "background=on") {
    static const char *const own[] = {CALLS_OF_THE_TEST, CALLS_OF_THE_LOADER};
    require(setenv("IS_FILTERED", "1", 1) == 0);
    const pid_t child = fork();
    if (child == 0) {
        allow_only_the_manual_and(own, LENGTH(own));
        execl("/proc/self/exe", "filtered", "--here", "filter_allows_every_call_of_the_library", variant,
              NULL);
        _exit(1);
    }
    int status = 0;
    require(waitpid(child, &status, 0) == child && status == 0);
}

CASE(filter_kills_for_a_call_that_is_not_listed, "") {
    static const char *const own[] = {CALLS_OF_THE_TEST};
    const pid_t child = fork();
    if (child == 0) {
        allow_only_the_manual_and(own, LENGTH(own));
        syscall(SYS_mincore, NULL, 0, NULL);
        _exit(0);
    }
    int status = 0;
    require(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
}

static atomic_int refusals;

/* A trap could not count the calls of the library's thread, which blocks signals. */
static void *refuse_and_count(void *listener) {
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(*(int *)listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
            refusals++;
            ioctl(*(int *)listener, SECCOMP_IOCTL_NOTIF_SEND,
                  &(struct seccomp_notif_resp){.id = call.id, .error = -EPERM});
        }
    }
    return NULL;
}

static void refuse_membarrier(void) {
    static int listener;
    filter rules = filter_new();
    filter_add(&rules, "membarrier", SECCOMP_RET_USER_NOTIF);
    listener = filter_install(&rules, SECCOMP_RET_ALLOW, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    start_thread(refuse_and_count, &listener);
}

enum { MAILBOXES = 16, SENDERS = 2, ROUNDS = 50 };

typedef struct {
    atomic_bool is_destroyed;
    unsigned mailbox;
} letter;

static letter **mailboxes;
static atomic_bool stops;
static atomic_uint sent;
static sem_t is_ready;
static sem_t may_end;

static void destroy_letter(void *object) {
    ((letter *)object)->is_destroyed = true;
}

static void *send_letters(void *heap) {
    gc_heap_use(heap);
    sem_post(&is_ready);
    while (!stops || sent < MAILBOXES) {
        GC_SCOPE;
        letter *const made = gc_new(letter);
        made->mailbox = sent++ % MAILBOXES;
        require(gc_set_destructor(made, destroy_letter) == GC_OK);
        const letter *const old = gc_exchange(mailboxes, &mailboxes[made->mailbox], made);
        if (made->mailbox == 0) {
            usleep(100);
        }
        require(!made->is_destroyed && (!old || (!old->is_destroyed && old->mailbox == made->mailbox)));
    }
    return NULL;
}

/* It makes no call after the refusal, so others have to collect for it. */
static void *sleep_holding_one_object(void *heap) {
    bool is_gone = false;
    gc_heap_use(heap);
    gc_enter();
    void *const held = new_watched(&is_gone);
    require(gc_strdup("garbage", NULL) != NULL);
    gc_leave(held);
    sem_post(&is_ready);
    await(&may_end);
    require(!is_gone && gc_set_destructor(held, NULL) == GC_OK);
    return NULL;
}

static void exchange_letters(const char *options, void (*once_started)(void)) {
    require(gc_init_with(options) == GC_OK && sem_init(&is_ready, 0, 0) == 0 &&
            sem_init(&may_end, 0, 0) == 0);
    mailboxes = gc_calloc(MAILBOXES, sizeof *mailboxes, GC_ROOT, NULL);
    const pthread_t sleeper = start_thread(sleep_holding_one_object, gc_heap_current());
    await(&is_ready);
    pthread_t senders[SENDERS];
    for (size_t i = 0; i < SENDERS; i++) {
        senders[i] = start_thread(send_letters, gc_heap_current());
        await(&is_ready);
    }
    if (once_started) {
        once_started();
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (const unsigned before = sent; sent - before < MAILBOXES;) {
            usleep(100);
        }
        gc_collect();
    }
    stops = true;
    for (size_t i = 0; i < SENDERS; i++) {
        join_thread(senders[i]);
    }
    gc_collect();
    require(gc_stats().objects == 1 + MAILBOXES + 1);
    sem_post(&may_end);
    join_thread(sleeper);
    exit_heap();
}

CASE(membarrier_is_given_up_after_one_refusal, SHARED_HEAPS) {
    const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    const bool is_offered = commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    exchange_letters(variant, refuse_membarrier);
    require(refusals == is_offered);
}

CASE(membarrier_may_be_refused_from_the_start, SHARED_HEAPS) {
    refuse_membarrier();
    exchange_letters(variant, NULL);
    require(refusals == 1);
}
