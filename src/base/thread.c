#include "base/thread.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>
#include <unwind.h>

/* The end of a thread. The C library calls the destructors of keys in the order of their numbers, and goes
 * round again while any key has been set anew, up to four times. So the library's key has a high number, and
 * sets itself anew until no other has a value. Counting rounds alone would not do, since a thread may make
 * its first call from a destructor. */

#define NO_KEY ((pthread_key_t)PTHREAD_KEYS_MAX)

static _Atomic pthread_key_t lasting_key = NO_KEY;
static _Atomic pthread_key_t ignored_key = NO_KEY;
static _Thread_local void (*actions[END_STAGES])(void) TLS_MODEL;
static _Thread_local unsigned rounds TLS_MODEL;

/* A sanitizer has the first key, and stays until the last round, after which its checks no longer work on
 * this thread. */
static bool another_key_waits(void) {
    for (pthread_key_t key = tsan_acquire || asan_real_frame; key < NO_KEY; key++) {
        if (key != ignored_key && pthread_getspecific(key)) {
            return true;
        }
    }
    return false;
}

static void end_round(void *unused) {
    (void)unused;
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS && another_key_waits()) {
        pthread_setspecific(lasting_key, &rounds);
        return;
    }
    for (thread_end_stage stage = 0; stage < END_STAGES; stage++) {
        void (*const action)(void) = actions[stage];
        actions[stage] = NULL;
        if (action) {
            action();
        }
    }
}

#ifdef __GLIBC__

/* A new key gets the lowest number that is free, so the lower ones are taken for a moment. NO_KEY if none is
 * left. */
static pthread_key_t create_high_key(void) {
    enum { HIGH = PTHREAD_KEYS_MAX / 4 };
    pthread_key_t taken[HIGH + 1];
    size_t count = 0;
    while ((count == 0 || taken[count - 1] < HIGH) && pthread_key_create(&taken[count], end_round) == 0) {
        count++;
    }
    for (size_t i = 0; i + 1 < count; i++) {
        pthread_key_delete(taken[i]);
    }
    return count > 0 ? taken[count - 1] : NO_KEY;
}

#else

/* musl gives the next free number after its last, and starts again at the bottom. Later keys would therefore
 * come after any but the highest. */
static pthread_key_t create_high_key(void) {
    pthread_key_t highest = NO_KEY;
    for (pthread_key_t next; pthread_key_create(&next, end_round) == 0; highest = next) {
        if (highest != NO_KEY && next < highest) {
            pthread_key_delete(next);
            break;
        }
        if (highest != NO_KEY) {
            pthread_key_delete(highest);
        }
    }
    return highest;
}

#endif

/* It takes no lock, since fork could copy that while it is held. */
static pthread_key_t own_key(void) {
    pthread_key_t known = lasting_key;
    const pthread_key_t fresh = known == NO_KEY ? create_high_key() : NO_KEY;
    if (fresh != NO_KEY && !atomic_compare_exchange_strong(&lasting_key, &known, fresh)) {
        pthread_key_delete(fresh);
    }
    return lasting_key;
}

bool thread_on_end(thread_end_stage stage, void (*action)(void)) {
    KEEP_ERRNO;
    const pthread_key_t key = own_key();
    const bool is_set = key != NO_KEY && pthread_setspecific(key, &rounds) == 0;
    actions[stage] = is_set ? action : NULL;
    return is_set;
}

void thread_ends_ignore(pthread_key_t key) {
    ignored_key = key;
}

void thread_ends_forget(void) {
    if (lasting_key != NO_KEY) {
        pthread_key_delete(lasting_key);
    }
}

/* Machine stacks. */

/* Without a limit on its size, the main thread's stack is said to reach down to the memory of malloc, which
 * then grows into that range. */
static const size_t stack_size_max = 1024 * MIB;
/* The kernel maps nothing within twice this of the main thread's stack, whatever the limit is later set to.
 */
static const size_t guessed_size_max = 64 * MIB;

_Thread_local machine_stack *own_machine_stack TLS_MODEL;

static _Atomic uint64_t ended_count;
static unsigned forks; /* only a child changes it, while it has one thread */

void machine_stack_retain(machine_stack *stack) {
    atomic_fetch_add(&stack->users, 1);
}

void machine_stack_release(machine_stack *stack) {
    if (atomic_fetch_sub(&stack->users, 1) == 1) {
        free(stack);
    }
}

bool machine_stack_has_ended(const machine_stack *stack) {
    return atomic_load(&stack->has_ended) || stack->forks != forks;
}

uint64_t machine_stacks_ended(void) {
    return atomic_load(&ended_count);
}

void machine_stacks_note_fork(void) {
    forks++;
    atomic_fetch_add(&ended_count, 1);
    if (own_machine_stack) {
        own_machine_stack->forks = forks;
    }
}

static void end_own_stack(void) {
    machine_stack *const stack = own_machine_stack;
    own_machine_stack = NULL;
    atomic_store(&stack->has_ended, true);
    atomic_fetch_add(&ended_count, 1);
    machine_stack_release(stack);
}

static bool ask_for_bounds(machine_stack *stack) {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) {
        return false;
    }
    void *start = NULL;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &start, &size);
    pthread_attr_destroy(&attributes);
    stack->low = (uintptr_t)start + excess(size, stack_size_max);
    stack->high = (uintptr_t)start + size;
    return true;
}

/* The kernel has put the random bytes of the auxiliary vector above the main thread's frames. */
static void guess_main_bounds(machine_stack *stack) {
    struct rlimit limit = {guessed_size_max, guessed_size_max};
    getrlimit(RLIMIT_STACK, &limit);
    stack->high = getauxval(AT_RANDOM);
    stack->low = stack->high - min_size(limit.rlim_cur, guessed_size_max);
}

#ifdef __GLIBC__

static void complete_bounds(machine_stack *stack) {
    (void)stack;
}

#else

static int add_adjoining_variables(struct dl_phdr_info *file, size_t size, void *context) {
    enum { GAP_MAX = 1024 }; /* for padding, and musl's own record of the thread */
    (void)size;
    machine_stack *const stack = context;
    const uintptr_t start = (uintptr_t)file->dlpi_tls_data;
    for (const Elf64_Phdr *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum; part++) {
        if (part->p_type == PT_TLS && part->p_memsz > 0 && start - stack->high < GAP_MAX + part->p_align) {
            stack->high = start + part->p_memsz;
            return 1;
        }
    }
    return 0;
}

/* glibc gives all that a stack may grow to, and the thread-local variables above it, whose roots therefore
 * end with the thread. musl leaves those out, and gives only as much of the main stack as has been used. The
 * first thread of a process is on that stack, unless another thread has forked it. */
static void complete_bounds(machine_stack *stack) {
    machine_stack main_stack = {0};
    guess_main_bounds(&main_stack);
    if (gettid() == getpid() && machine_stack_has(&main_stack, (const void *)stack->low)) {
        stack->low = main_stack.low;
        return;
    }
    while (dl_iterate_phdr(add_adjoining_variables, stack)) {
    }
}

#endif

/* For the main thread glibc has to open a file, which it may not be able to. */
static bool find_bounds(machine_stack *stack) {
    if (ask_for_bounds(stack)) {
        complete_bounds(stack);
        return true;
    }
    guess_main_bounds(stack);
    return machine_stack_has(stack, __builtin_frame_address(0));
}

static NEVER_INLINE machine_stack *measure_stack(void) {
    KEEP_ERRNO;
    machine_stack *const stack = malloc(sizeof *stack);
    if (!stack) {
        return NULL;
    }
    *stack = (machine_stack){.users = 1, .forks = forks};
    if (!find_bounds(stack) || !thread_on_end(END_MACHINE_STACK, end_own_stack)) {
        free(stack);
        return NULL;
    }
    return stack;
}

machine_stack *machine_stack_of_thread(void) {
    if (UNLIKELY(!own_machine_stack)) {
        own_machine_stack = measure_stack();
    }
    return own_machine_stack;
}

/* Call stacks. */

#ifdef __GLIBC__

static bool can_unwind(void) {
    return true;
}

#else

/* The musl-gcc of Debian and others links an unwinder that was built for glibc. That finds unwind tables by
 * calling _dl_find_object, which musl lacks. This is the start of glibc's struct dl_find_object. */
typedef struct {
    uint64_t flags;
    uintptr_t start;
    uintptr_t end;
    void *link_map;
    uintptr_t unwind_index;
} found_file;

/* `start` comes in as the address to look for. */
static int find_in_file(struct dl_phdr_info *file, size_t size, void *context) {
    (void)size;
    found_file *const out = context;
    found_file found = {0};
    for (const Elf64_Phdr *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum; part++) {
        const uintptr_t start = file->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_GNU_EH_FRAME) {
            found.unwind_index = start;
        } else if (part->p_type == PT_LOAD && out->start - start < part->p_memsz) {
            found.start = start;
            found.end = start + part->p_memsz;
        }
    }
    if (found.end) {
        *out = found;
    }
    return found.end != 0;
}

__attribute__((weak, used)) int _dl_find_object(void *address, found_file *out) {
    *out = (found_file){.start = (uintptr_t)address};
    return dl_iterate_phdr(find_in_file, out) ? 0 : -1;
}

/* That unwinder also calls this through a weak reference, which a static link would leave NULL. */
__attribute__((used)) static int (*const needed_by_unwinder)(pthread_once_t *, void (*)(void)) = pthread_once;

/* musl-gcc links no index of the tables unless it is asked to, and without one the unwinder aborts. */
static bool can_unwind(void) {
    found_file own;
    return _dl_find_object((void *)(uintptr_t)_Unwind_Backtrace, &own) == 0 && own.unwind_index != 0;
}

#endif

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context) {
    call_stack *const out = context;
    const uintptr_t address = _Unwind_GetIP(frame);
    if (address != 0 && (out->depth > 0 || address == out->returns[0])) {
        out->returns[out->depth++] = address;
    }
    return out->depth < CALL_STACK_DEPTH_MAX ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void call_stack_read(call_stack *out, const void *site) {
    KEEP_ERRNO;
    out->depth = 0;
    out->returns[0] = (uintptr_t)site;
    if (can_unwind()) {
        _Unwind_Backtrace(add_frame, out);
    }
    out->depth = max_size(out->depth, 1);
}
