/* Finding the memory limit, in a made-up /proc and /sys. */
#include "options/machine.h"
#include "options/value.h"
#include "support.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static char root[] = "/tmp/gengc-cgroup-XXXXXX";

static void make_root(void) {
    cr_assert_not_null(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_root(void) {
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + sizeof root; (slash = strchr(slash, '/')) != NULL; *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static uint64_t ram(void) {
    struct sysinfo machine;
    cr_assert_eq(sysinfo(&machine), 0);
    return (uint64_t)machine.totalram * machine.mem_unit;
}

static machine_size found;

static bool read_machine(void) {
    return machine_memory(&(machine_reader){.root = root}, &found);
}

static uint64_t memory(void) {
    cr_assert(read_machine());
    return found.allowed;
}

/* The linker sends the library's calls of open and read here. The one that ends the countdown fails. */
static int countdown;
static int injected;

int __real_open(const char *path, int flags, ...);
ssize_t __real_read(int file, void *bytes, size_t size);

static bool fails_now(void) {
    if (countdown == 0 || --countdown > 0) {
        return false;
    }
    errno = injected;
    return true;
}

/* Heaps read the made-up files too. */
int __wrap_open(const char *path, int flags, ...) {
    char moved[PATH_MAX];
    snprintf(moved, sizeof moved, "%s%s", strstr(path, "cgroup") && !strstr(path, root) ? root : "", path);
    return fails_now() ? -1 : __real_open(moved, flags);
}

ssize_t __wrap_read(int file, void *bytes, size_t size) {
    return fails_now() ? -1 : __real_read(file, bytes, size);
}

/* Each of the three files takes an open, a read of its text and a read of its end. */
enum { CALLS_PER_FILE = 3, CALLS = 3 * CALLS_PER_FILE };

static void put_three_files(void) {
    put("proc/self/cgroup", "0::/app\n");
    put("sys/fs/cgroup/app/memory.max", "1000000\n");
    put("sys/fs/cgroup/memory.max", "2000000\n");
}

TestSuite(machine, .init = make_root, .fini = remove_root);

Test(machine, without_cgroups_it_is_ram) {
    cr_expect_eq(memory(), ram());
}

Test(machine, v2_takes_the_lowest_limit_on_the_way_up) {
    put("proc/self/cgroup", "0::/system.slice/web.slice/app.service\n");
    put("sys/fs/cgroup/system.slice/web.slice/app.service/memory.max", "max\n");
    put("sys/fs/cgroup/system.slice/other.slice/memory.max", "1000\n");
    cr_expect_eq(memory(), ram());
    put("sys/fs/cgroup/system.slice/web.slice/memory.max", "3000000\n");
    cr_expect_eq(memory(), 3000000);
    put("sys/fs/cgroup/system.slice/memory.max", "2000000\n");
    cr_expect_eq(memory(), 2000000);
    put("sys/fs/cgroup/system.slice/web.slice/app.service/memory.max", "1000000\n");
    cr_expect_eq(memory(), 1000000);
}

Test(machine, v2_follows_memory_high_too) {
    put("proc/self/cgroup", "0::/app\n");
    put("sys/fs/cgroup/app/memory.max", "3000000\n");
    put("sys/fs/cgroup/app/memory.high", "max\n");
    cr_expect_eq(memory(), 3000000);
    put("sys/fs/cgroup/memory.high", "2000000\n");
    cr_expect_eq(memory(), 2000000);
}

static void put_limit(uint64_t bytes) {
    char text[32];
    snprintf(text, sizeof text, "%llu\n", (unsigned long long)bytes);
    put("proc/self/cgroup", "0::/\n");
    put("sys/fs/cgroup/memory.max", text);
}

static void allocate_until_soft_limit_is(int64_t bytes) {
    while (gc_get_option(GC_OPT_SOFT_LIMIT) != bytes) {
        GC_SCOPE;
        gc_malloc(1000, NULL, NULL);
    }
}

Test(machine, a_percent_follows_a_resize_and_a_size_does_not, .timeout = 60) {
    put_limit(400 << 20);
    cr_assert_eq(gc_init_with("soft_limit=50%,hard_limit=75%"), GC_OK);
    put_limit(40 << 20);
    allocate_until_soft_limit_is(20 << 20);
    cr_expect(gc_get_option(GC_OPT_HARD_LIMIT) == 30 << 20 && gc_room() < 20 << 20);
    cr_expect_null(gc_malloc(32 << 20, NULL, NULL));

    gc_configure("hard_limit=35M");
    put_limit(60 << 20);
    allocate_until_soft_limit_is(30 << 20);
    cr_expect_eq(gc_get_option(GC_OPT_HARD_LIMIT), 35 << 20);
    gc_exit();
}

static void count_call(size_t excess, void *calls) {
    *(size_t *)calls += excess;
}

/* Returns the most that the heap has held. */
static uint64_t replace_cycles(void **kept, size_t count) {
    uint64_t most = 0;
    for (size_t i = 0; i < 4 * count; i++) {
        GC_SCOPE;
        void *const cycle = gc_malloc(1000, NULL, NULL);
        cr_assert(cycle != NULL && gc_link(cycle, NULL, cycle) == GC_OK);
        gc_assign(&kept[i % count], cycle);
        most = gc_stats().committed_bytes > most ? gc_stats().committed_bytes : most;
        /* Majors get only a share of the time, so the requests have to take some. */
        if (i % 256 == 0) {
            usleep(500);
        }
    }
    return most;
}

Test(machine, with_no_limit_set_a_heap_collects_harder_near_the_cgroups) {
    enum { KEPT = 30000 };
    const uint64_t others = machine_anonymous_bytes(&(machine_reader){.root = ""});
    size_t told = 0;
    put_limit(others * 10 / 9 + (52 << 20));
    cr_assert_eq(gc_init_with("major=300%"), GC_OK);
    gc_on_pressure(count_call, &told);
    cr_expect_lt(replace_cycles(gc_calloc(KEPT, sizeof(void *), GC_ROOT, NULL), KEPT), 60 << 20);
    cr_expect_not_null(gc_malloc(others + (200 << 20), GC_ROOT, NULL));
    gc_collect();
    cr_expect(told == 0 && gc_room() == PTRDIFF_MAX && gc_get_option(GC_OPT_SOFT_LIMIT) == 0);
    gc_exit();
}

Test(machine, v2_in_a_container) {
    put("proc/self/cgroup", "0::/\n");
    put("sys/fs/cgroup/memory.max", "67108864\n");
    cr_expect_eq(memory(), 67108864);
}

Test(machine, v1_follows_the_memory_controller) {
    put("proc/self/cgroup",
        "5:cpu,cpuacct:/decoy\n4:hugetlb,memory:/jobs/a:b\n1:name=systemd:/decoy\n0::/\n");
    put("sys/fs/cgroup/memory/decoy/memory.limit_in_bytes", "1000\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    cr_expect_eq(memory(), ram());
    put("sys/fs/cgroup/memory/jobs/a:b/memory.limit_in_bytes", "5000000\n");
    cr_expect_eq(memory(), 5000000);
}

Test(machine, v1_in_a_container_that_sees_only_its_own_group) {
    put("proc/self/cgroup", "9:memory:/docker/0123abcd");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "33554432\n");
    cr_expect_eq(memory(), 33554432);
}

Test(machine, a_failure_that_may_pass_is_not_taken_for_no_limit) {
    static const int failures[] = {EMFILE, ENFILE, ENOMEM, EIO, EAGAIN};
    put_three_files();
    for (size_t i = 0; i < LENGTH(failures); i++) {
        for (int call = 1; call <= CALLS; call++) {
            countdown = call;
            injected = failures[i];
            const bool is_known = read_machine();
            const int cause = errno;
            cr_expect(!is_known && cause == injected, "call %d, errno %d", call, injected);
        }
    }
    cr_expect_eq(memory(), 1000000);
}

Test(machine, an_interrupted_call_is_repeated) {
    put_three_files();
    injected = EINTR;
    for (int call = 1; call <= CALLS; call++) {
        countdown = call;
        cr_expect_eq(memory(), 1000000, "call %d", call);
        cr_expect_eq(countdown, 0);
    }
}

Test(machine, a_missing_or_forbidden_file_sets_no_limit) {
    static const int failures[] = {ENOENT, ENOTDIR, ENODEV, EACCES, EPERM};
    put_three_files();
    for (size_t i = 0; i < LENGTH(failures); i++) {
        injected = failures[i];
        for (int call = 1; call <= 2 * CALLS_PER_FILE; call++) {
            countdown = call;
            cr_expect_eq(memory(), call <= CALLS_PER_FILE ? ram() : 2000000, "call %d, errno %d", call,
                         injected);
        }
    }
}

Test(machine, a_list_of_groups_is_not_cut_short) {
    static char groups[10000];
    snprintf(groups, sizeof groups, "1:cpu:/%09000d\n0::/\n", 0);
    put("proc/self/cgroup", groups);
    cr_expect_not(read_machine());
}

Test(machine, with_no_descriptor_free_a_percent_is_refused_and_a_size_is_not) {
    struct rlimit usual;
    cr_assert_eq(getrlimit(RLIMIT_NOFILE, &usual), 0);
    settings target = settings_default();
    settings sized = target;
    refusal why;
    refusal unused;

    const int lowered = setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    const bool takes_percent = settings_parse(&target, "tenure=3,soft_limit=70%", &why);
    const bool takes_size = settings_parse(&sized, "soft_limit=70M", &unused);
    cr_assert(setrlimit(RLIMIT_NOFILE, &usual) == 0 && lowered == 0);

    cr_assert_not(takes_percent);
    char expected[sizeof why.text];
    snprintf(expected, sizeof expected,
             "option soft_limit: \"70%%\" is a share of RAM or of the cgroup's limit, which could "
             "not be read: %s; try again, or give a size",
             strerror(EMFILE));
    cr_expect_str_eq(why.text, expected);
    cr_expect(same_settings(target, settings_default()));
    cr_expect(takes_size);
    cr_expect_gt(parsed("soft_limit=70%").value[GC_OPT_SOFT_LIMIT], 0);
}
