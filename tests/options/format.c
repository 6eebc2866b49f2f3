/* Writing settings as text. */
#include "support.h"

static const char EVERY_KEY[] =
    "mode=incremental,auto=off,minor=1025B,major=70%,tenure=5,early_free=off,max_pause=1500us,cycle=0%,"
    "stepmul=400,stepsize=0,soft_limit=1536M,hard_limit=2048T,huge_pages=on,idle=90s,"
    "shared=on,background=on,finalizers=manual,misuse=abort,"
    "labels=on,sample=512K,verify=on,stress=on,log=on,name=\"a \\\"b\\\", \\\\\n\"";

Test(format, writes_back_what_was_read) {
    const settings source = parsed(EVERY_KEY);
    char text[1024];
    cr_expect_eq(settings_format(&source, text, sizeof text), strlen(EVERY_KEY));
    cr_expect_str_eq(text, EVERY_KEY);
}

Test(format, the_text_of_the_defaults_undoes_every_change) {
    const settings defaults = settings_default();
    char text[1024];
    settings_format(&defaults, text, sizeof text);
    settings target = parsed(EVERY_KEY);
    refusal why;
    cr_assert(settings_parse(&target, text, &why));
    cr_expect(same_settings(target, defaults));
}

Test(format, a_short_buffer_gets_a_terminated_start) {
    const settings source = parsed(EVERY_KEY);
    cr_expect_eq(settings_format(&source, NULL, 0), strlen(EVERY_KEY));
    for (size_t size = 1; size <= sizeof EVERY_KEY; size++) {
        char text[sizeof EVERY_KEY + 1];
        memset(text, '#', sizeof text);
        cr_assert_eq(settings_format(&source, text, size), strlen(EVERY_KEY));
        cr_assert(memcmp(text, EVERY_KEY, size - 1) == 0 && text[size - 1] == '\0' && text[size] == '#');
    }
}
