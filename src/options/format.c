/* Writes settings as the text that would set them. */
#include "options/keys.h"
#include "options/writer.h"

#include <inttypes.h>

/* Uses the largest of `units`, each `step` times the one before, that keeps the value whole. */
static void write_scaled(text_writer *out, int64_t value, const char *const *units, int64_t step) {
    for (; units[1] != NULL && value % step == 0; units++) {
        value /= step;
    }
    writer_printf(out, "%" PRId64 "%s", value, *units);
}

static void write_amount(text_writer *out, value_form form, int64_t value) {
    static const char *const sizes[] = {"B", "K", "M", "G", "T", NULL};
    static const char *const times[] = {"us", "ms", "s", NULL};
    if (value == 0) {
        writer_printf(out, "%s", form == FORM_THRESHOLD ? "auto" : "off");
    } else if (form == FORM_THRESHOLD || form == FORM_LIMIT) {
        write_scaled(out, value, sizes, 1024);
    } else {
        write_scaled(out, value, form == FORM_MICROSECONDS ? times : times + 1, 1000);
    }
}

static void write_name(text_writer *out, const char *name) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    const char *quote = name[0] != '\0' && name[strspn(name, plain)] == '\0' ? "" : "\"";
    writer_printf(out, "%s", quote);
    for (; *name != '\0'; name++) {
        writer_printf(out, "%s%c", *name == '"' || *name == '\\' ? "\\" : "", *name);
    }
    writer_printf(out, "%s", quote);
}

static void write_value(text_writer *out, const settings *source, const option_key *key) {
    const int64_t value = source->value[key->option];
    if (key->form == FORM_NAME) {
        write_name(out, source->name);
    } else if (key->form == FORM_SWITCH || key->form == FORM_CHOICE) {
        writer_printf(out, "%s", key->words[value]);
    } else if (key->form == FORM_COUNT) {
        writer_printf(out, "%" PRId64, value);
    } else if (key->form == FORM_PERCENT || (key->form == FORM_THRESHOLD && value != 0)) {
        writer_printf(out, "%" PRId64 "%%", value);
    } else {
        write_amount(out, key->form, key->form == FORM_THRESHOLD ? source->value[key->bytes_option] : value);
    }
}

size_t settings_format(const settings *source, char *text, size_t size) {
    text_writer out = writer_open(text, size);
    for (size_t i = 0; i < KEY_COUNT; i++) {
        writer_printf(&out, "%s%s=", i == 0 ? "" : ",", option_keys[i].name);
        write_value(&out, source, &option_keys[i]);
    }
    return out.length;
}
