/* Defaults, and setting one option by number. */
#include "options/settings.h"

#include "options/keys.h"
#include "options/writer.h"

#include <inttypes.h>

settings settings_default(void) {
    settings defaults = {0};
    for (const option_key *key = option_keys; key < option_keys + KEY_COUNT; key++) {
        if (key->form != FORM_NAME) {
            defaults.value[key->option] = key->initial;
        }
    }
    return defaults;
}

static const char *unit_of(const option_key *key, gc_option option) {
    switch (key->form) {
    case FORM_THRESHOLD:
        return option == key->option ? " percent" : " bytes";
    case FORM_PERCENT:
        return " percent";
    case FORM_LIMIT:
        return " bytes";
    case FORM_MICROSECONDS:
        return " microseconds";
    case FORM_MILLISECONDS:
        return " milliseconds";
    default:
        return "";
    }
}

bool settings_set(settings *target, gc_option option, int64_t value, refusal *why) {
    text_writer out = writer_open(why->text, sizeof why->text);
    const option_key *key = key_of_option(option);
    if (key == NULL) {
        writer_printf(&out, "unknown option number %d (value %" PRId64 "); allowed: 0 to %d", (int)option,
                      value, OPTION_COUNT - 1);
        return false;
    }
    const int64_t max = option == key->option ? key->max : INT64_MAX;
    if (value < key->min || value > max) {
        writer_printf(&out, "option %s: %" PRId64 " is out of range; allowed: %" PRId64, key->name, value,
                      key->min);
        if (max == INT64_MAX) {
            writer_printf(&out, " or more%s", unit_of(key, option));
        } else {
            writer_printf(&out, " to %" PRId64 "%s", max, unit_of(key, option));
        }
        return false;
    }
    if (key->form == FORM_THRESHOLD) {
        target->value[key->option] = 0;
        target->value[key->bytes_option] = 0;
    }
    target->value[option] = value;
    return true;
}
