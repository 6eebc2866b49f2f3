/* Setting options by number. */
#include "support.h"

Test(numbers, each_option_takes_exactly_its_range) {
    static const int64_t ranges[OPTION_COUNT][2] = {
        [GC_OPT_MODE] = {0, 1},
        [GC_OPT_AUTO] = {0, 1},
        [GC_OPT_MINOR_PERCENT] = {0, 200},
        [GC_OPT_MINOR_BYTES] = {0, INT64_MAX},
        [GC_OPT_MAJOR_PERCENT] = {0, 1000},
        [GC_OPT_MAJOR_BYTES] = {0, INT64_MAX},
        [GC_OPT_TENURE] = {1, 7},
        [GC_OPT_EARLY_FREE] = {0, 1},
        [GC_OPT_MAX_PAUSE_US] = {50, INT64_MAX},
        [GC_OPT_CYCLE_PERCENT] = {0, 1000},
        [GC_OPT_STEPMUL] = {1, 1000},
        [GC_OPT_STEPSIZE] = {0, 60},
        [GC_OPT_SOFT_LIMIT] = {0, INT64_MAX},
        [GC_OPT_HARD_LIMIT] = {0, INT64_MAX},
        [GC_OPT_IDLE_MS] = {0, INT64_MAX},
        [GC_OPT_AUTO_FINALIZERS] = {0, 1},
        [GC_OPT_ABORT_ON_MISUSE] = {0, 1},
        [GC_OPT_LABELS] = {0, 1},
        [GC_OPT_VERIFY] = {0, 3},
        [GC_OPT_STRESS] = {0, 1},
        [GC_OPT_LOG] = {0, 1},
        [GC_OPT_SHARED] = {0, 1},
        [GC_OPT_BACKGROUND] = {0, 1},
        [GC_OPT_SAMPLE] = {0, (int64_t)1 << 40},
        [GC_OPT_HUGE_PAGES] = {0, 1},
    };
    for (gc_option option = 0; (int)option < OPTION_COUNT; option++) {
        const int64_t min = ranges[option][0];
        const int64_t max = ranges[option][1];
        settings target = settings_default();
        refusal why;
        cr_expect(settings_set(&target, option, min, &why) && target.value[option] == min, "option %d",
                  option);
        cr_expect(settings_set(&target, option, max, &why) && target.value[option] == max, "option %d",
                  option);
        const settings before = target;
        cr_expect_not(settings_set(&target, option, min - 1, &why), "option %d", option);
        cr_expect(max == INT64_MAX || !settings_set(&target, option, max + 1, &why), "option %d", option);
        cr_expect(same_settings(target, before), "option %d", option);
    }
}

Test(numbers, percent_and_bytes_clear_each_other) {
    settings target = parsed("minor=20%,major=1M");
    refusal why;
    cr_assert(settings_set(&target, GC_OPT_MINOR_BYTES, 4096, &why));
    cr_assert(settings_set(&target, GC_OPT_MAJOR_PERCENT, 70, &why));
    cr_expect_eq(target.value[GC_OPT_MINOR_PERCENT], 0);
    cr_expect_eq(target.value[GC_OPT_MAJOR_BYTES], 0);
    cr_assert(settings_set(&target, GC_OPT_MINOR_PERCENT, 0, &why));
    cr_expect(same_settings(target, parsed("minor=auto,major=70%")));
    cr_assert(settings_set(&target, GC_OPT_MAJOR_BYTES, 0, &why));
    cr_expect(same_settings(target, parsed("major=1M, Major = AUTO")));
    cr_expect_eq(target.value[GC_OPT_MAJOR_PERCENT], 0);
}

Test(numbers, a_refusal_names_the_key_the_value_and_the_range) {
    settings target = settings_default();
    refusal why;
    settings_set(&target, GC_OPT_MAJOR_PERCENT, 2000, &why);
    cr_expect_str_eq(why.text, "option major: 2000 is out of range; allowed: 0 to 1000 percent");
    settings_set(&target, GC_OPT_MAX_PAUSE_US, 10, &why);
    cr_expect_str_eq(why.text, "option max_pause: 10 is out of range; allowed: 50 or more microseconds");
    cr_expect_not(settings_set(&target, (gc_option)OPTION_COUNT, 1, &why));
    cr_expect_str_eq(why.text, "unknown option number 25 (value 1); allowed: the GC_OPT_ constants");
    cr_expect_not(settings_set(&target, (gc_option)-1, 1, &why));
}
