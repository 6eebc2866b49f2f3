/* Sets and prints the stored values, as the table in keys.c directs. settings_parse is in parse.c. */
#include "options/settings.h"

#include "options/keys.h"

#include <assert.h>
#include <inttypes.h>

settings settings_default(void) {
    settings defaults = {0};
    for (const option_key *key = option_keys; key < option_keys + KEY_COUNT; key++) {
        if (key->form != &FORM_NAME) {
            assert((int)key->option < OPTION_COUNT);
            assert(key->min <= key->initial && key->initial <= key->max);
            defaults.value[key->option] = key->initial;
        }
    }
    return defaults;
}

bool settings_has(gc_option option) {
    return key_of_option(option) != NULL;
}

bool settings_set(settings *target, gc_option option, int64_t value, refusal *why) {
    text_writer out = writer_open(why->text, sizeof why->text);
    const option_key *key = key_of_option(option);
    if (key == NULL) {
        writer_printf(&out, "unknown option number %d (value %" PRId64 "); allowed: the GC_OPT_ constants",
                      (int)option, value);
        return false;
    }
    const bool is_threshold_size = option != key->option;
    const int64_t max = is_threshold_size ? INT64_MAX : key->max;
    const char *unit = is_threshold_size ? "bytes" : key->form->unit;
    if (value < key->min || value > max) {
        writer_printf(&out, "option %s: %" PRId64 " " OUT_OF_RANGE "; allowed: %" PRId64, key->name, value,
                      key->min);
        if (max == INT64_MAX) {
            writer_printf(&out, " or more");
        } else {
            writer_printf(&out, " to %" PRId64, max);
        }
        if (unit != NULL) {
            writer_printf(&out, " %s", unit);
        }
        return false;
    }
    if (key->form == &FORM_THRESHOLD) { /* it holds a percent or a size, never both */
        target->value[key->option] = 0;
        target->value[key->size_option] = 0;
    }
    target->value[option] = value;
    return true;
}

/* Quotes a name that is empty or holds any byte outside `plain`, so that it is parsed back unchanged. */
static void write_name(text_writer *out, const char *name) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    const char *quote = name[0] != '\0' && name[strspn(name, plain)] == '\0' ? "" : "\"";
    writer_printf(out, "%s", quote);
    for (; *name != '\0'; name++) {
        writer_printf(out, "%s%c", *name == '"' || *name == '\\' ? "\\" : "", *name);
    }
    writer_printf(out, "%s", quote);
}

size_t settings_format(const settings *source, char *text, size_t size) {
    text_writer out = writer_open(text, size);
    for (const option_key *key = option_keys; key < option_keys + KEY_COUNT; key++) {
        writer_printf(&out, "%s%s=", key == option_keys ? "" : ",", key->name);
        if (key->form == &FORM_NAME) {
            write_name(&out, source->name);
        } else if (key->form == &FORM_THRESHOLD && source->value[key->size_option] != 0) {
            assert(source->value[key->option] == 0);
            form_write(&FORM_SIZE, &out, source->value[key->size_option]);
        } else {
            form_write(key->form, &out, source->value[key->option]);
        }
    }
    return out.length;
}
