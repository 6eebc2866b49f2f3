/* Any text is either refused with a whole, printable message and no change, or gives settings that are in
 * range and survive being written and read again. */
#include "options/settings.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static bool same(const settings *left, const settings *right) {
    return memcmp(left->value, right->value, sizeof left->value) == 0 && strcmp(left->name, right->name) == 0;
}

static void check_refusal(const refusal *why) {
    assert(strstr(why->text, "allowed: ") != NULL);
    assert(strlen(why->text) < sizeof why->text - 1);
    for (const char *byte = why->text; *byte != '\0'; byte++) {
        assert(*byte >= ' ' && *byte <= '~');
    }
}

static void check_round_trip(const settings *source) {
    char text[1024];
    const size_t length = settings_format(source, text, sizeof text);
    assert(length == strlen(text));
    settings copy = settings_default();
    refusal why;
    const bool accepted = settings_parse(&copy, text, &why);
    assert(accepted && same(&copy, source));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    const settings defaults = settings_default();
    settings target = defaults;
    refusal why;
    if (settings_parse(&target, text, &why)) {
        check_round_trip(&target);
    } else {
        assert(same(&target, &defaults));
        check_refusal(&why);
    }
    free(text);
    return 0;
}
