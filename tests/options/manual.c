/* docs/options.md says what the parser does. */
#include "support.h"

#include "options/settings.h"

#include <stdio.h>

static char manual[32768];

static void read_manual(void) {
    FILE *file = fopen(MANUAL, "r");
    cr_assert_not_null(file);
    cr_assert(fread(manual, 1, sizeof manual - 1, file) > 0 && feof(file));
    fclose(file);
}

/* Ends the string at *cursor where `end` is, and moves the cursor past that. */
static char *take_until(char **cursor, const char *end) {
    char *start = *cursor;
    char *found = strstr(start, end);
    cr_assert_not_null(found, "the manual lacks %s", end);
    *found = '\0';
    *cursor = found + strlen(end);
    return start;
}

TestSuite(manual, .init = read_manual);

Test(manual, has_a_row_for_each_key_with_its_default) {
    const settings defaults = settings_default();
    char all[1024];
    cr_assert_lt(settings_format(&defaults, all, sizeof all), sizeof all);
    for (char *rest = all; rest != NULL;) {
        char *item = strsep(&rest, ",");
        const char *const name = take_until(&item, "=");
        char text[64];
        char initial[32];
        snprintf(text, sizeof text, "\n| `%s` | ", name);
        const char *row = strstr(manual, text);
        cr_assert_not_null(row, "no row for %s", name);
        cr_assert_eq(sscanf(row + strlen(text), "`%31[^`]", initial), 1);
        snprintf(text, sizeof text, "%s=%s", name, initial);
        cr_expect(same_settings(parsed(text), settings_default()), "%s is not the default", text);
    }
}

Test(manual, the_spellings_mean_the_same) {
    char *cursor = manual;
    take_until(&cursor, "```text\n");
    char *lines = take_until(&cursor, "```");
    const settings first = parsed(take_until(&lines, "\n"));
    cr_assert_not(same_settings(first, settings_default()));
    do {
        const char *line = take_until(&lines, "\n");
        cr_expect(same_settings(parsed(line), first), "%s", line);
    } while (*lines != '\0');
}

Test(manual, the_refusals_are_as_printed) {
    char *cursor = manual;
    take_until(&cursor, "## Refusals");
    take_until(&cursor, "```text\n");
    char *lines = take_until(&cursor, "```");
    do {
        settings target = settings_default();
        refusal why;
        cr_assert_not(settings_parse(&target, take_until(&lines, "\n    "), &why));
        const char *printed = take_until(&lines, "\n");
        cr_expect_str_eq(why.text, printed);
    } while (*lines != '\0');
}
