/* CONFIG GET and CONFIG SET, over the collector's options. */
#include "commands/commands.h"

#include <fnmatch.h>
#include <gengc/gc.h>
#include <string.h>

/* Option text lives on the stack, so that a limit can be raised while the heap is full. */
enum { OPTIONS_TEXT_SIZE = 2048, OPTIONS_MAX = 64, PATTERN_SIZE = 128 };

/* redis-benchmark asks for these, and warns without an answer. */
static const char REDIS_OPTIONS[] = "save=,appendonly=no,";

typedef struct {
    const char *name;
    slice value;
} option;

/* Takes name=value or name="value" from the front of the text, which it edits in place. */
static option take_option(char **text) {
    const char *const name = strsep(text, "=");
    char *const start = *text;
    char *next = start;
    size_t length = 0;
    for (bool quoted = false; *next != '\0' && (quoted || *next != ','); next++) {
        if (*next == '"') {
            quoted = !quoted;
        } else {
            next += *next == '\\' ? 1 : 0;
            start[length++] = *next;
        }
    }
    *text = *next == ',' ? next + 1 : next; /* gengc: plain */
    return (option){name, {start, length}};
}

static bool is_wanted(const call *command, const char *name) {
    for (size_t i = 2; i < command->count; i++) {
        const slice typed = command->arguments[i];
        char pattern[PATTERN_SIZE];
        snprintf(pattern, sizeof pattern, "%.*s", quoted_length(typed), typed.bytes);
        /* As in CONFIG SET, a dash is an underscore, except in a range such as [a-m]. */
        for (char *next = pattern; *next != '\0' && *next != '['; next++) {
            *next = (char)(*next == '-' ? '_' : *next);
        }
        if (strlen(pattern) == typed.length && fnmatch(pattern, name, FNM_CASEFOLD) == 0) {
            return true;
        }
    }
    return false;
}

static void config_get(const call *command) {
    char text[OPTIONS_TEXT_SIZE];
    gc_options_text(stpcpy(text, REDIS_OPTIONS), sizeof text - sizeof REDIS_OPTIONS);
    option wanted[OPTIONS_MAX];
    size_t count = 0;
    for (char *rest = text; *rest != '\0' && count < OPTIONS_MAX;) {
        wanted[count] = take_option(&rest);
        count += is_wanted(command, wanted[count].name) ? 1 : 0;
    }
    reply_map(command->out, count);
    for (size_t i = 0; i < count; i++) {
        reply_bulk(command->out, slice_of(wanted[i].name));
        reply_bulk(command->out, wanted[i].value);
    }
}

/* Writes the arguments as name="value" pairs, so that no value can pass for another option. Returns the
 * problem, or NULL. */
static const char *join_options(const call *command, char text[OPTIONS_TEXT_SIZE]) {
    char *end = text;
    for (size_t i = 2; i < command->count; i++) {
        const slice word = command->arguments[i];
        const bool is_name = i % 2 == 0;
        if ((size_t)(end - text) + 2 * word.length + sizeof "=\"" > OPTIONS_TEXT_SIZE) {
            return "the options are too long";
        }
        for (size_t at = 0; at < word.length; at++) {
            const char byte = word.bytes[at];
            if (byte == '\0' || (is_name && strchr("=:\"'", byte) != NULL)) {
                return "a name holds =, : or a quote, or an argument holds a NUL";
            }
            if (byte == '"' || byte == '\\') {
                *end++ = '\\';
            }
            *end++ = byte;
        }
        end = stpcpy(end, is_name ? "=\"" : "\",");
    }
    return NULL;
}

static _Thread_local char *kept_message; /* gengc: plain */

/* An error handler must not use the heap, so the reply is written afterwards. It is the whole process's, so
 * it may also get another thread's error meanwhile. */
static void keep_message(gc_error error, const char *message, void *context) {
    (void)context;
    if (kept_message != NULL) {
        snprintf(kept_message, OPTIONS_TEXT_SIZE, "%s", message);
    } else if (error != GC_ERR_NO_MEMORY) {
        fprintf(stderr, "gengc: %s\n", message);
    }
}

static void config_set(const call *command) {
    char text[OPTIONS_TEXT_SIZE] = "";
    char refusal[OPTIONS_TEXT_SIZE] = "refused";
    const char *problem = join_options(command, text);
    if (problem == NULL) {
        kept_message = refusal;
        gc_on_error(keep_message, NULL);
        problem = gc_configure(text) == GC_OK ? NULL : refusal;
        gc_on_error(NULL, NULL);
        kept_message = NULL;
    }
    if (problem == NULL) {
        reply_status(command->out, "OK");
    } else {
        reply_error(command->out, "ERR CONFIG SET failed - %s", problem);
    }
}

void command_config(const call *command) {
    const slice action = command->arguments[1];
    if (slice_is(action, "get")) {
        if (command->count < 3) {
            command_wrong_count(command, "config|get");
        } else {
            config_get(command);
        }
    } else if (!slice_is(action, "set")) {
        reply_error(command->out, "ERR unknown subcommand '%.*s'. Try CONFIG GET or CONFIG SET.",
                    quoted_length(action), action.bytes);
    } else if (command->count < 4) {
        command_wrong_count(command, "config|set");
    } else if (command->count % 2 != 0) {
        reply_error(command->out, "ERR syntax error");
    } else {
        config_set(command);
    }
}
