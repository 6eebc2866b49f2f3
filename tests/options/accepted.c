/* Text that is accepted, and what it means. */
#include "options/machine.h"
#include "support.h"

#include "options/value.h"

#include <errno.h>

Test(accepted, each_spelling_sets_its_option) {
    static const struct {
        const char *text;
        gc_option option;
        int64_t value;
    } cases[] = {
        {"mode=incremental", GC_OPT_MODE, GC_INCREMENTAL},
        {"mode=incremental,mode=Generational", GC_OPT_MODE, GC_GENERATIONAL},
        {"auto=off", GC_OPT_AUTO, 0},
        {"auto=FALSE", GC_OPT_AUTO, 0},
        {"auto=No", GC_OPT_AUTO, 0},
        {"auto=0", GC_OPT_AUTO, 0},
        {"labels=ON", GC_OPT_LABELS, 1},
        {"verify=True", GC_OPT_VERIFY, 1},
        {"Verify = STRICT", GC_OPT_VERIFY, 2},
        {"verify=Surplus", GC_OPT_VERIFY, 3},
        {"stress=yes", GC_OPT_STRESS, 1},
        {"log=1", GC_OPT_LOG, 1},
        {"Early-Free=off", GC_OPT_EARLY_FREE, 0},
        {"finalizers=manual", GC_OPT_AUTO_FINALIZERS, 0},
        {"misuse=abort", GC_OPT_ABORT_ON_MISUSE, 1},
        {"minor=1%", GC_OPT_MINOR_PERCENT, 1},
        {"minor=200.0%", GC_OPT_MINOR_PERCENT, 200},
        {"minor=1B", GC_OPT_MINOR_BYTES, 1},
        {"minor=64k", GC_OPT_MINOR_BYTES, 64 * KIB},
        {"minor=64Ki", GC_OPT_MINOR_BYTES, 64 * KIB},
        {"minor=64KiB", GC_OPT_MINOR_BYTES, 64 * KIB},
        {"minor=64 kB", GC_OPT_MINOR_BYTES, 64 * KIB},
        {"minor=.5m", GC_OPT_MINOR_BYTES, 512 * KIB},
        {"minor=0.1K", GC_OPT_MINOR_BYTES, 102},
        {"minor=1M,minor=AUTO", GC_OPT_MINOR_BYTES, 0},
        {"minor=9%,minor=auto", GC_OPT_MINOR_PERCENT, 0},
        {"minor=9%,minor=1M", GC_OPT_MINOR_PERCENT, 0},
        {"major=1000%", GC_OPT_MAJOR_PERCENT, 1000},
        {"major=1.5G", GC_OPT_MAJOR_BYTES, 1536 * MIB},
        {"major=1G", GC_OPT_MAJOR_PERCENT, 0},
        {"major=1G,major=10%", GC_OPT_MAJOR_BYTES, 0},
        {"tenure=+07", GC_OPT_TENURE, 7},
        {"max_pause=50us", GC_OPT_MAX_PAUSE_US, 50},
        {"max_pause=250\xC2\xB5s", GC_OPT_MAX_PAUSE_US, 250},
        {"max-pause=0.35MS", GC_OPT_MAX_PAUSE_US, 350},
        {"max_pause=2 s", GC_OPT_MAX_PAUSE_US, 2000000},
        {"cycle=0%", GC_OPT_CYCLE_PERCENT, 0},
        {"cycle=150", GC_OPT_CYCLE_PERCENT, 150},
        {"stepmul=1000", GC_OPT_STEPMUL, 1000},
        {"stepsize=0", GC_OPT_STEPSIZE, 0},
        {"stepsize=60", GC_OPT_STEPSIZE, 60},
        {"soft_limit=1048576", GC_OPT_SOFT_LIMIT, MIB},
        {"soft_limit=2TB", GC_OPT_SOFT_LIMIT, 2048 * GIB},
        {"soft_limit=1G,soft_limit=off", GC_OPT_SOFT_LIMIT, 0},
        {"soft_limit=1G,soft_limit=false", GC_OPT_SOFT_LIMIT, 0},
        {"hard_limit=1G,hard_limit=0", GC_OPT_HARD_LIMIT, 0},
        {"hard_limit=1G,hard_limit=0M", GC_OPT_HARD_LIMIT, 0},
        {"hard_limit=9223372036854775807", GC_OPT_HARD_LIMIT, INT64_MAX},
        {"hard_limit=1.50000000000000000000000001G", GC_OPT_HARD_LIMIT, 1536 * MIB},
        {"sample=512K", GC_OPT_SAMPLE, 512 * KIB},
        {"Sample = 0.5 MiB", GC_OPT_SAMPLE, 512 * KIB},
        {"sample=4096", GC_OPT_SAMPLE, 4096},
        {"sample=1K,sample=off", GC_OPT_SAMPLE, 0},
        {"idle=off", GC_OPT_IDLE_MS, 0},
        {"idle=0s", GC_OPT_IDLE_MS, 0},
        {"idle=2000us", GC_OPT_IDLE_MS, 2},
        {"idle=1.5m", GC_OPT_IDLE_MS, 90000},
        {"idle=1h", GC_OPT_IDLE_MS, 3600000},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        cr_expect_eq(parsed(cases[i].text).value[cases[i].option], cases[i].value, "%s", cases[i].text);
    }
}

Test(accepted, layout_does_not_matter) {
    settings expected = settings_default();
    expected.value[GC_OPT_MINOR_PERCENT] = 20;
    expected.value[GC_OPT_TENURE] = 3;
    expected.value[GC_OPT_MAX_PAUSE_US] = 2000;
    static const char *const layouts[] = {
        "minor=20%,tenure=3,max_pause=2ms",
        "minor=20%;tenure=3;max_pause=2ms;",
        "  minor=20% tenure=3\tmax_pause=2ms  ",
        "minor = 20 %, tenure =3 ,, max_pause= 2 ms,",
        "\xEF\xBB\xBFminor=20%\r\ntenure=3\r\n\r\nmax_pause=2ms\r\n",
        "minor=20\xC2\xA0%,\xC2\xA0tenure=3,max_pause=2\xE2\x80\xAFms",
        "\"minor=20%,tenure=3,max_pause=2ms\"",
        " ' minor=20% tenure=3 max_pause=2ms; '\n",
        "minor=\"20%\" tenure='3' max_pause=\"2 ms\"",
        "\"minor='20%' tenure=3 max_pause=\"2ms\"\"",
        "minor: 20%\ntenure: 3\nmax-pause: 2ms\n",
        "# log=on\nminor=20% # it's tuned, tenure=5\ntenure=3\nmax_pause=2ms #",
        "MINOR=20%,Tenure=3,MAX-PAUSE=2MS",
    };
    for (size_t i = 0; i < LENGTH(layouts); i++) {
        cr_expect(same_settings(parsed(layouts[i]), expected), "%s", layouts[i]);
    }
}

Test(accepted, empty_text_changes_nothing) {
    static const char *const empty[] = {NULL, "", " \n", ",;", "\"\"", "' '"};
    for (size_t i = 0; i < LENGTH(empty); i++) {
        cr_expect(same_settings(parsed(empty[i]), settings_default()), "case %zu", i);
    }
}

Test(accepted, a_name_keeps_its_bytes) {
    static const char *const cases[][2] = {
        {"name=Worker-1,tenure=2", "Worker-1"},
        {"name=shard#2", "shard#2"},
        {"name=db:6379 tenure=2", "db:6379"},
        {"name=a\"b\\\\c\xFF", "a\"b\\\\c\xFF"},
        {"name=\"front end, a=b;\n\"", "front end, a=b;\n"},
        {"name='say \"hi\"'", "say \"hi\""},
        {"name=\"a\\\"b\\\\c\\d\"", "a\"b\\c\\d"},
        {"name=longer,name=x", "x"},
        {"name=x,name=''", ""},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const settings result = parsed(cases[i][0]);
        cr_expect_str_eq(result.name, cases[i][1]);
    }
}

Test(accepted, a_percent_limit_is_a_share_of_the_machine) {
    machine_size machine;
    cr_assert(machine_memory(&(machine_reader){.root = ""}, &machine));
    const int64_t memory = (int64_t)machine.allowed;
    const settings result = parsed("soft_limit=12.5%,hard_limit=100%");
    cr_expect_eq(result.value[GC_OPT_SOFT_LIMIT], memory / 8);
    cr_expect_eq(result.value[GC_OPT_HARD_LIMIT], memory);

    settings target = settings_default();
    refusal why;
    errno = EDOM;
    settings_parse(&target, "soft_limit=50%", &why);
    const int after = errno;
    cr_expect_eq(after, EDOM, "looking for cgroup files changed errno");
}
