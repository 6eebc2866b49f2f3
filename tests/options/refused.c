/* Text that is refused, and what the message says. */
#include "support.h"

#include <stdio.h>

/* Every refusal also leaves the target as it was. */
static refusal refused(const char *text) {
    settings target = settings_default();
    refusal why;
    cr_assert_not(settings_parse(&target, text, &why), "accepted: %s", text);
    cr_assert(same_settings(target, settings_default()), "partly applied: %s", text);
    return why;
}

Test(refused, the_message_names_key_value_cause_and_range) {
    const refusal why = refused("tenure=3,Minor=300%,log=on");
    cr_expect_str_eq(
        why.text,
        "option minor: \"300%\" is out of range; allowed: auto, 1% to 200%, or a size such as 512K");
}

Test(refused, each_fault_gets_its_cause) {
    static const char *const cases[][2] = {
        {"minor=20", "\"20\" is ambiguous"},
        {"major=100 tenure=2", "\"100\" is ambiguous"},
        {"minor=0", "ambiguous"},
        {"max_pause=500", "ambiguous without a unit"},
        {"idle=10", "ambiguous without a unit"},
        {"hard_limit=1,5G", "\"1,5G\" is ambiguous"},
        {"hard_limit=1,000,000 B", "\"1,000,000 B\" is ambiguous"},
        {"hard_limit=1 000", "unknown option \"000\""},
        {"minor=0%", "out of range"},
        {"minor=0K", "out of range"},
        {"minor=201%", "out of range"},
        {"minor=-5%", "out of range"},
        {"major=1001%", "out of range"},
        {"tenure=0", "out of range"},
        {"tenure=8", "out of range"},
        {"tenure=18446744073709551617", "out of range"},
        {"max_pause=49us", "out of range"},
        {"cycle=1001%", "out of range"},
        {"stepmul=0", "out of range"},
        {"stepsize=61", "out of range"},
        {"soft_limit=0%", "out of range"},
        {"soft_limit=100.1%", "out of range"},
        {"soft_limit=101%", "out of range"},
        {"soft_limit=0.0001K", "out of range"},
        {"sample=2T", "out of range"},
        {"sample=on", "such as 512K"},
        {"sample=5%", "unknown unit"},
        {"hard_limit=8E", "out of range"},
        {"hard_limit=9223372036854775808", "out of range"},
        {"idle=99999999999999999999999us", "out of range"},
        {"minor=12.5%", "not a whole number"},
        {"tenure=2.0000000000000000000000001", "not a whole number"},
        {"hard_limit=1.5", "not a whole number of bytes"},
        {"idle=500us", "not a whole number of milliseconds"},
        {"max_pause=50.5us", "not a whole number of microseconds"},
        {"minor=5ms", "unknown unit"},
        {"minor=1e3K", "unknown unit"},
        {"hard_limit=0x10", "unknown unit"},
        {"max_pause=5K", "unknown unit"},
        {"major=automatic", "not understood"},
        {"minor=off", "not understood"},
        {"minor=.K", "not understood"},
        {"max_pause=off", "not understood"},
        {"tenure=2K", "not understood"},
        {"mode=gen", "allowed: generational or incremental"},
        {"verify=4", "allowed: on, off, strict or surplus"},
        {"stress=2", "allowed: on or off"},
        {"verify=''", "not understood"},
        {"verify", "write verify=VALUE"},
        {"minor 20%", "write minor=VALUE"},
        {"minor=,tenure=2", "is empty"},
        {"name=", "is empty"},
        {"name= tenure=2", "a value or a separator is missing"},
        {"minor=20%major=50%", "a value or a separator is missing"},
        {"name=\"open", "no closing quote"},
        {"name=\"open\\\"", "no closing quote"},
        {"name='a'b", "text after its closing quote"},
        {"name=two words", "unknown option \"words\""},
        {"\"tenure=2", "unknown option"},
        {"\"", "unknown option"},
        {"=5", "unknown option \"\" with the value \"5\"; allowed: mode, auto"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const refusal why = refused(cases[i][0]);
        cr_expect_not_null(strstr(why.text, cases[i][1]), "%s: %s", cases[i][0], why.text);
    }
}

Test(refused, an_unknown_key_gets_the_nearest) {
    static const char *const cases[][2] = {
        {"minro", "minor"},
        {"MAJRO", "major"},
        {"mayor", "major"},
        {"maxpause", "max_pause"},
        {"pause", "max_pause"},
        {"max_pause_us", "max_pause"},
        {"hardlimit", "hard_limit"},
        {"soft", "soft_limit"},
        {"--tenure", "tenure"},
        {"finalisers", "finalizers"},
        {"step_size", "stepsize"},
        {"minor_percent", "minor"},
        {"logs", "log"},
        {"label", "labels"},
        {"verfy", "verify"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char text[64];
        char expected[128];
        snprintf(text, sizeof text, "%s=7", cases[i][0]);
        snprintf(expected, sizeof expected, "\"%s\" with the value \"7\"; did you mean %s?", cases[i][0],
                 cases[i][1]);
        const refusal why = refused(text);
        cr_expect_not_null(strstr(why.text, expected), "%s", why.text);
    }
}

Test(refused, a_key_far_from_every_real_one_gets_no_guess) {
    static const char *const texts[] = {
        "banana=7",    "x=7",       "colour=7", "threads=7",
        "heap_size=7", "gogc=7",    "Xmx=7",    "debug=7",
        "port=7",      "timeout=7", "foo=7",    "a_very_long_key_that_is_nothing_like_any=7"};
    for (size_t i = 0; i < LENGTH(texts); i++) {
        const refusal why = refused(texts[i]);
        cr_expect(strstr(why.text, "did you mean") == NULL && strstr(why.text, "allowed: mode, auto") != NULL,
                  "%s", why.text);
    }
}

Test(refused, a_name_is_never_cut_short) {
    char text[HEAP_NAME_MAX + 8] = "name=";
    memset(text + strlen(text), 'n', HEAP_NAME_MAX);
    const settings longest = parsed(text);
    cr_expect_eq(strlen(longest.name), HEAP_NAME_MAX);
    text[strlen(text)] = 'n';
    const refusal why = refused(text);
    cr_expect_not_null(strstr(why.text, "is too long; allowed: up to 127 bytes"));
}

Test(refused, long_or_binary_text_leaves_the_message_whole_and_on_one_line) {
    static char text[100000];
    memset(text, '\x1B', sizeof text - 1);
    text[sizeof text / 2] = '=';
    const refusal why = refused(text);
    cr_expect_null(strchr(why.text, '\x1B'));
    cr_expect_not_null(strstr(why.text, "\\x1B...\""));
    cr_expect_not_null(strstr(why.text, "log, name"));
}
