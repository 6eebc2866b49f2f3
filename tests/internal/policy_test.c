/* The policy, from options and counters alone. */
#include "schedule/policy.h"

#include "base/compiler.h"
#include "support/require.h"

#include <criterion/criterion.h>

/* Valid until the next call. */
static const settings *with(const char *text) {
    static settings options;
    refusal why;
    options = settings_default();
    cr_assert(settings_parse(&options, text, &why), "%s", why.text);
    return &options;
}

Test(policy, given_minor_threshold_is_obeyed) {
    require(policy_minor(with("minor=1K"), 100 * MIB, SIZE_MAX).forced == KIB);
    require(policy_minor(with("minor=1K"), 100 * MIB, SIZE_MAX).at_scope_end == KIB);
    require(policy_minor(with("minor=20%"), 100 * MIB, SIZE_MAX).forced == 20 * MIB);
    require(policy_minor(with("minor=20%"), KIB, SIZE_MAX).forced == MINOR_FLOOR_BYTES);
}

Test(policy, garbage_that_is_taken_for_live_data_shrinks_at_any_percent) {
    static const char *const thresholds[] = {"major=auto", "major=100%", "major=400%", "major=1000%"};
    for (size_t i = 0; i < sizeof thresholds / sizeof *thresholds; i++) {
        const settings *const options = with(thresholds[i]);
        const size_t growth = policy_major_growth(options, policy_least_live(options, 400 * MIB), 0);
        require(growth >= 40 * MIB && growth <= 100 * MIB);
    }
}

Test(policy, a_percent_minor_does_not_grow_with_a_heap_that_is_due_for_a_major) {
    require(policy_minor(with("minor=20%"), 1000 * MIB, 100 * MIB).forced == 20 * MIB);
}

Test(policy, automatic_minor_follows_the_pause_and_not_the_heap) {
    const minor_thresholds usual = policy_minor(with("max_pause=1ms"), MIB, SIZE_MAX);
    require(usual.at_scope_end < usual.forced);
    require(policy_minor(with("max_pause=1ms"), 10000 * MIB, SIZE_MAX).forced == usual.forced);
    require(policy_minor(with("max_pause=500us"), MIB, SIZE_MAX).forced == usual.forced / 2);
    require(policy_minor(with("max_pause=1s"), MIB, SIZE_MAX).forced ==
            policy_minor(with("max_pause=9s"), MIB, SIZE_MAX).forced);
}

Test(policy, major_threshold) {
    require(policy_major_growth(with("major=50%"), 100 * MIB, 0) == 50 * MIB);
    require(policy_major_growth(with("major=50%"), KIB, 0) == MAJOR_FLOOR_BYTES);
    require(policy_major_growth(with("major=1K"), 100 * MIB, 0) == KIB);
    require(policy_major_growth(with("mode=incremental,cycle=300%,major=1K"), 100 * MIB, 0) == 200 * MIB);
}

Test(policy, only_an_automatic_major_is_patient) {
    require(policy_major_is_auto(with("")) && !policy_major_is_auto(with("major=50%")));
    require(policy_total_growth(with("major=auto"), 100 * MIB, 0) == 50 * MIB);
    require(policy_total_growth(with("major=auto"), KIB, 0) == AUTO_MAJOR_FLOOR_BYTES);
    require(policy_patient_growth(with("major=auto"), 100 * MIB, 0) == 100 * MIB);
    require(policy_patient_growth(with("major=50%"), 100 * MIB, 0) == 50 * MIB);
    require(policy_patient_growth(with("major=auto,hard_limit=128M"), 100 * MIB, 100 * MIB) < 28 * MIB);
}

Test(policy, hard_limit_brings_the_major_forward_but_never_to_zero) {
    const settings *const options = with("major=100%,hard_limit=128M");
    require(policy_major_growth(options, 100 * MIB, 100 * MIB) < 28 * MIB);
    require(policy_major_growth(options, 100 * MIB, 200 * MIB) >= MIB);
}

Test(policy, only_an_incremental_cycle_never_waits) {
    require(policy_majors_are_continuous(with("mode=incremental,cycle=100%")));
    require(!policy_majors_are_continuous(with("mode=incremental,cycle=101%")));
    require(!policy_majors_are_continuous(with("mode=generational,cycle=0%")));
}

Test(policy, pace_ends_the_major_in_its_window_with_slices_that_fit_the_pause) {
    const char *const choices[] = {"",
                                   "max_pause=50us",
                                   "stepmul=1",
                                   "stepmul=1000",
                                   "soft_limit=1M",
                                   "mode=incremental,cycle=0%",
                                   "stepsize=0",
                                   "major=1K"};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        const settings *const options = with(choices[i]);
        for (size_t live = KIB; live < MIB * MIB; live *= 7) {
            for (size_t work = 1; work < live / 8; work *= 5) {
                const major_pace pace = policy_major_pace(options, live, live, work);
                require(pace.work_per_byte * (double)pace.window >= 0.999 * (double)work);
                require(pace.interval >= 1 && pace.slice_max <= policy_slice(options));
                require(pace.interval == 1 ||
                        pace.work_per_byte * (double)pace.interval <= 1.001 * (double)pace.slice_max);
            }
        }
    }
}

Test(policy, stepmul_scales_the_pace) {
    const size_t window = policy_major_pace(with("stepmul=100"), 64 * MIB, 0, 10 * MIB).window;
    require(window <= 32 * MIB);
    require(policy_major_pace(with("stepmul=200"), 64 * MIB, 0, 10 * MIB).window == window / 2);
}

Test(policy, step_grows_with_stepsize_and_never_overflows) {
    settings options = *with("max_pause=60s");
    size_t previous = 1;
    for (int64_t stepsize = 0; stepsize <= 60; stepsize++) {
        options.value[GC_OPT_STEPSIZE] = stepsize;
        require(policy_major_work_in_spare_time(&options) >= previous);
        previous = policy_major_work_in_spare_time(&options);
    }
    require(policy_major_pace(&options, MIB, MIB, MIB).slice_max > MIB * MIB);
}

Test(policy, soft_limit_presses_near_it_and_for_under_half_the_time) {
    require(!policy_is_near_soft_limit(with("soft_limit=off"), 1000 * MIB));
    require(!policy_is_near_soft_limit(with("soft_limit=100M"), 50 * MIB));
    require(policy_is_near_soft_limit(with("soft_limit=100M"), 99 * MIB));
    require(policy_has_time_to_collect(10, 100) && !policy_has_time_to_collect(50, 100));
}
