/* Finding the memory limit, in a made-up /proc and /sys. */
#include "options/machine_memory.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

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

TestSuite(machine, .init = make_root, .fini = remove_root);

Test(machine, without_cgroups_it_is_ram) {
    cr_expect_eq(machine_memory(root), ram());
}

Test(machine, v2_takes_the_lowest_limit_on_the_way_up) {
    put("proc/self/cgroup", "0::/system.slice/web.slice/app.service\n");
    put("sys/fs/cgroup/system.slice/web.slice/app.service/memory.max", "max\n");
    put("sys/fs/cgroup/system.slice/other.slice/memory.max", "1000\n");
    cr_expect_eq(machine_memory(root), ram());
    put("sys/fs/cgroup/system.slice/web.slice/memory.max", "3000000\n");
    cr_expect_eq(machine_memory(root), 3000000);
    put("sys/fs/cgroup/system.slice/memory.max", "2000000\n");
    cr_expect_eq(machine_memory(root), 2000000);
    put("sys/fs/cgroup/system.slice/web.slice/app.service/memory.max", "1000000\n");
    cr_expect_eq(machine_memory(root), 1000000);
}

Test(machine, v2_in_a_container) {
    put("proc/self/cgroup", "0::/\n");
    put("sys/fs/cgroup/memory.max", "67108864\n");
    cr_expect_eq(machine_memory(root), 67108864);
}

Test(machine, v1_follows_the_memory_controller) {
    put("proc/self/cgroup",
        "5:cpu,cpuacct:/decoy\n4:hugetlb,memory:/jobs/a:b\n1:name=systemd:/decoy\n0::/\n");
    put("sys/fs/cgroup/memory/decoy/memory.limit_in_bytes", "1000\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    cr_expect_eq(machine_memory(root), ram());
    put("sys/fs/cgroup/memory/jobs/a:b/memory.limit_in_bytes", "5000000\n");
    cr_expect_eq(machine_memory(root), 5000000);
}

Test(machine, v1_in_a_container_that_sees_only_its_own_group) {
    put("proc/self/cgroup", "9:memory:/docker/0123abcd");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "33554432\n");
    cr_expect_eq(machine_memory(root), 33554432);
}
