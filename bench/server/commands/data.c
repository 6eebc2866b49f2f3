/* The commands that read and change keys. */
#include "commands/commands.h"

#include "store/list.h"
#include <gengc/gc.h>

/* ---- Shared steps. Those that return false or NULL have replied. ---- */

/* Sets *found to the value of the command's key, or to NULL if there is none. */
static bool look_up(const call *command, value_kind kind, value **found) {
    /* gengc: plain, as the scope or the table holds it for the caller. */
    *found = (command->has_store ? table_value_of : table_read)(command->keys, command->arguments[1]);
    if (*found != NULL && kind_of(*found) != kind) {
        reply_error(command->out, "WRONGTYPE Operation against a key holding the wrong kind of value");
        return false;
    }
    if (*found != NULL) {
        value_note_read(*found);
    }
    return true;
}

/* The container at the command's key. A new one comes with a *draft, to be inserted once it is filled. */
static value *open_container(const call *command, value_kind kind, entry **draft) {
    value *found = NULL;
    *draft = NULL; /* gengc: plain */
    if (!look_up(command, kind, &found)) {
        return NULL;
    }
    if (found != NULL) {
        return found;
    }
    *draft = table_draft(command->keys, command->arguments[1]); /* gengc: plain, as the scope holds it */
    if (*draft != NULL) {
        found = kind == KIND_LIST ? (value *)list_new() : (value *)table_new(kind);
        gc_store(*draft, value, found);
    }
    if (found == NULL) {
        reply_no_memory(command->out);
    }
    return found;
}

/* Stores all the members of a set, or all the key and value pairs of any other table, or nothing. */
static bool put_all(const call *command, table *map, const slice *texts, size_t count) {
    const size_t step = kind_of(&map->header) == KIND_SET ? 1 : 2;
    entry *drafts = NULL;
    for (size_t end = count; end > 0; end -= step) {
        entry *const draft = table_draft(map, texts[end - step]);
        if (draft != NULL && step == 2) {
            gc_store(draft, value, (value *)string_new(texts[end - 1]));
        }
        if (draft == NULL || (step == 2 && draft->value == NULL)) {
            reply_no_memory(command->out);
            return false;
        }
        gc_store(draft, next, drafts);
        drafts = draft;
    }
    const bool are_several = count > step;
    if (are_several) {
        table_begin_change(map);
    }
    while (drafts != NULL) {
        entry *const draft = drafts;
        drafts = draft->next;
        gc_store(draft, next, NULL);
        table_insert(map, draft);
    }
    if (are_several) {
        table_end_change(map);
    }
    return true;
}

static void reply_string(buffer *out, const value *text) {
    if (text != NULL) {
        reply_bulk(out, string_text((const string *)text));
    } else {
        reply_null(out);
    }
}

/* ---- Strings and keys ---- */

void command_get(const call *command) {
    value *found = NULL;
    if (look_up(command, KIND_STRING, &found)) {
        reply_string(command->out, found);
    }
}

typedef struct {
    bool if_absent;
    bool if_present;
    bool reply_old;
} set_options;

static bool read_set_options(const call *command, set_options *options) {
    for (size_t i = 3; i < command->count; i++) {
        const slice word = command->arguments[i];
        if (slice_is(word, "nx") && !options->if_present) {
            options->if_absent = true;
        } else if (slice_is(word, "xx") && !options->if_absent) {
            options->if_present = true;
        } else if (slice_is(word, "get")) {
            options->reply_old = true;
        } else if (!slice_is(word, "keepttl")) {
            const bool expiry = slice_is(word, "ex") || slice_is(word, "px") || slice_is(word, "exat") ||
                                slice_is(word, "pxat");
            reply_error(command->out, "ERR %s",
                        expiry && i + 1 < command->count ? "keys cannot expire in this server"
                                                         : "syntax error");
            return false;
        }
    }
    return true;
}

void command_set(const call *command) {
    set_options options = {0};
    value *old = NULL;
    if (!read_set_options(command, &options) || (options.reply_old && !look_up(command, KIND_STRING, &old))) {
        return;
    }
    const bool skipped = (options.if_absent || options.if_present) &&
                         (table_find(command->keys, command->arguments[1]) != NULL) == options.if_absent;
    if (options.reply_old || skipped) {
        reply_string(command->out, old);
    } else {
        reply_status(command->out, "OK");
    }
    if (!skipped && !command->out->failed) {
        put_all(command, command->keys, &command->arguments[1], 2);
    }
}

void command_mset(const call *command) {
    if (command->count % 2 == 0) {
        command_wrong_count(command, "mset");
    } else if (put_all(command, command->keys, &command->arguments[1], command->count - 1)) {
        reply_status(command->out, "OK");
    }
}

static void increment(const call *command, int64_t by) {
    value *found = NULL;
    int64_t number = 0;
    if (!look_up(command, KIND_STRING, &found)) {
        return;
    }
    if (found != NULL && !slice_to_integer(string_text((const string *)found), &number)) {
        reply_error(command->out, NOT_AN_INTEGER);
    } else if (__builtin_add_overflow(number, by, &number)) {
        reply_error(command->out, "ERR increment or decrement would overflow");
    } else {
        char digits[INTEGER_TEXT_SIZE];
        const slice pair[] = {command->arguments[1], slice_from_integer(number, digits)};
        if (put_all(command, command->keys, pair, 2)) {
            reply_integer(command->out, number);
        }
    }
}

void command_incr(const call *command) {
    increment(command, 1);
}

void command_incrby(const call *command) {
    int64_t by = 0;
    if (slice_to_integer(command->arguments[2], &by)) {
        increment(command, by);
    } else {
        reply_error(command->out, NOT_AN_INTEGER);
    }
}

void command_del(const call *command) {
    int64_t removed = 0;
    table_begin_change(command->keys);
    for (size_t i = 1; i < command->count; i++) {
        removed += table_remove(command->keys, command->arguments[i]) ? 1 : 0;
    }
    table_end_change(command->keys);
    reply_integer(command->out, removed);
}

void command_dbsize(const call *command) {
    reply_integer(command->out, (int64_t)command->keys->count);
}

void command_flushall(const call *command) {
    const slice last = command->arguments[command->count - 1];
    if (command->count > 2 || (command->count == 2 && !slice_is(last, "sync") && !slice_is(last, "async"))) {
        reply_error(command->out, "ERR syntax error");
        return;
    }
    table_clear(command->keys);
    /* Most of the heap has just died, and no allocation may follow to tell the collector so. */
    gc_request_major();
    reply_status(command->out, "OK");
}

/* ---- Hashes and sets ---- */

static void add_to_table(const call *command, value_kind kind) {
    entry *draft = NULL;
    table *const map = (table *)open_container(command, kind, &draft);
    const size_t before = map != NULL ? map->count : 0;
    if (map != NULL && put_all(command, map, &command->arguments[2], command->count - 2)) {
        if (draft != NULL) {
            table_insert(command->keys, draft);
        }
        reply_integer(command->out, (int64_t)(map->count - before));
    }
}

void command_hset(const call *command) {
    if (command->count % 2 != 0) {
        command_wrong_count(command, "hset");
    } else {
        add_to_table(command, KIND_HASH);
    }
}

void command_sadd(const call *command) {
    add_to_table(command, KIND_SET);
}

void command_hget(const call *command) {
    value *found = NULL;
    if (look_up(command, KIND_HASH, &found)) {
        const entry *const field =
            found != NULL ? table_find((const table *)found, command->arguments[2]) : NULL;
        reply_string(command->out, field != NULL ? field->value : NULL);
    }
}

/* ---- Lists ---- */

static void push(const call *command, list_end end) {
    entry *draft = NULL;
    item_list *const items = (item_list *)open_container(command, KIND_LIST, &draft);
    if (items == NULL) {
        return;
    }
    if (!list_push(items, end, &command->arguments[2], command->count - 2)) {
        reply_no_memory(command->out);
        return;
    }
    if (draft != NULL) {
        table_insert(command->keys, draft);
    }
    reply_integer(command->out, (int64_t)items->count);
}

static void reply_items(buffer *out, const item *first, list_end from, size_t count) {
    for (const item *each = first; count > 0; count--) {
        reply_bulk(out, string_text(each->text));
        each = from == LIST_HEAD ? each->next : each->previous;
    }
}

static void pop(const call *command, list_end end) {
    const bool counted = command->count == 3;
    int64_t wanted = 1;
    value *found = NULL;
    if (counted && (!slice_to_integer(command->arguments[2], &wanted) || wanted < 0)) {
        reply_error(command->out, "ERR value is out of range, must be positive");
        return;
    }
    if (!look_up(command, KIND_LIST, &found)) {
        return;
    }
    if (found == NULL) {
        (counted ? reply_null_array : reply_null)(command->out);
        return;
    }
    item_list *const items = (item_list *)found;
    const size_t count = (uint64_t)wanted < items->count ? (size_t)wanted : items->count;
    if (counted) {
        reply_array(command->out, count);
    }
    reply_items(command->out, end == LIST_HEAD ? items->head : items->tail, end, count);
    if (command->out->failed) {
        return;
    }
    if (count < items->count) {
        list_drop(items, end, count);
    } else {
        table_remove(command->keys, command->arguments[1]);
    }
}

void command_lpush(const call *command) {
    push(command, LIST_HEAD);
}

void command_rpush(const call *command) {
    push(command, LIST_TAIL);
}

void command_lpop(const call *command) {
    pop(command, LIST_HEAD);
}

void command_rpop(const call *command) {
    pop(command, LIST_TAIL);
}

void command_lrange(const call *command) {
    int64_t first = 0;
    int64_t last = 0;
    value *found = NULL;
    if (!slice_to_integer(command->arguments[2], &first) || !slice_to_integer(command->arguments[3], &last)) {
        reply_error(command->out, NOT_AN_INTEGER);
        return;
    }
    if (!look_up(command, KIND_LIST, &found)) {
        return;
    }
    const item_list *const items = (const item_list *)found;
    const int64_t length = items != NULL ? (int64_t)items->count : 0;
    first += first < 0 ? length : 0;
    last += last < 0 ? length : 0;
    first = first < 0 ? 0 : first;
    last = last >= length ? length - 1 : last;
    const size_t count = first <= last ? (size_t)(last - first + 1) : 0;
    reply_array(command->out, count);
    if (count > 0) {
        reply_items(command->out, list_at(items, (size_t)first), LIST_HEAD, count);
    }
}
