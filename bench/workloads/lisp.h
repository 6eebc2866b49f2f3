/* A small tree-walking Lisp with closures, tail calls, immutable vectors and static constants. It is written
 * as for Boehm's collector, and ported the obvious way: gc_assign for each store, and a scope for each
 * function that allocates. */
#ifndef BENCH_LISP_H
#define BENCH_LISP_H

#include "peer.h"

#include <ctype.h>
#include <stdlib.h>

/* An atom holds nothing. */
#ifdef PEER_TYPED
#define NEW(type) peer_checked(gc_make(type))
#elif defined(PEER_GENGC)
#define NEW NEW_ATOM
#endif

#ifdef PEER_GENGC
#define NEW_ATOM(type) peer_checked(gc_new(type))
#define SET(field, now) gc_assign(&(field), now)
#define CALL_BEGINS() gc_enter()
#define CALL_RETURNS(result) gc_leave(gc_base(result))
#ifdef gc_scope_reset
#define CALL_GOES_ON gc_scope_reset
#else
/* `bench/run compare` may build this against a release that lacks it. */
#define CALL_GOES_ON(first, second) (gc_scope_clear(), gc_keep(gc_base(first)), gc_keep(gc_base(second)))
#endif
#else
#define NEW(type) peer_checked(GC_NEW(type))
#define NEW_ATOM NEW
#define SET(field, now) ((field) = (now))
#define CALL_BEGINS() (void)0
#define CALL_RETURNS(result) (void)0
#define CALL_GOES_ON(first, second) (void)0
#endif

typedef enum { CONSTANT, NUMBER, SYMBOL, PAIR, CLOSURE, BUILTIN, VECTOR } value_kind;

/* A pair has `first` and `rest`. A closure has its parameters and body in the first, and its environment in
 * the second, which is a list of (symbol . value). A symbol has its global value in `first`. */
typedef struct value {
    value_kind kind;
    union {
        struct value *first;
        int64_t number;
        struct value *(*builtin)(const struct value *arguments);
    };
    union {
        struct value *rest;
        const char *name;
    };
} value;
PEER_TYPE(value, first, rest);

typedef struct {
    value_kind kind;
    size_t length;
    value *items[];
} vector;
PEER_TYPE_WITH_TAIL(vector, items);

enum { SYMBOLS_MAX = 128 };

static value nil = {.kind = CONSTANT};
static value truth = {.kind = CONSTANT};
static value *symbols[SYMBOLS_MAX];
static value *quote_form, *if_form, *lambda_form, *define_form;

static inline value *make(value_kind kind, value *first, value *rest) {
    value *const made = NEW(value);
    made->kind = kind;
    SET(made->first, first);
    SET(made->rest, rest);
    return made;
}

static inline value *number(int64_t amount) {
    value *const made = NEW_ATOM(value);
    made->kind = NUMBER;
    made->number = amount;
    return made;
}

/* The name is in the program's text, which is static. It ends at a space or a bracket. */
static inline value *symbol(const char *name) {
    const size_t length = strcspn(name, " ()");
    size_t at = 0;
    for (; symbols[at]; at++) {
        if (strcspn(symbols[at]->name, " ()") == length && memcmp(symbols[at]->name, name, length) == 0) {
            return symbols[at];
        }
    }
    process_require(at + 1 < SYMBOLS_MAX, "too many symbols");
    SET(symbols[at], make(SYMBOL, &nil, NULL));
    SET(symbols[at]->name, name);
    return symbols[at];
}

/* NOLINTBEGIN(misc-no-recursion): a tree is walked. */
static inline value *read_form(const char **text) {
    *text += strspn(*text, " ");
    const char *const start = *text;
    if (*start != '(') {
        *text += strcspn(start, " ()");
        return isdigit((unsigned char)*start) ? number(strtoll(start, NULL, 10)) : symbol(start);
    }
    value *list = &nil;
    value **tail = &list;
    for (++*text; *(*text += strspn(*text, " ")) != ')'; tail = &(*tail)->rest) {
        SET(*tail, make(PAIR, read_form(text), &nil));
    }
    ++*text;
    return list;
}

static inline value *look_up(const value *name, const value *environment) {
    for (; environment != &nil; environment = environment->rest) {
        if (environment->first->first == name) {
            return environment->first->rest;
        }
    }
    return name->first;
}

static inline value *evaluate(value *form, value *environment);

static inline value *evaluate_each(const value *forms, value *environment) {
    CALL_BEGINS();
    value *list = &nil;
    for (value **tail = &list; forms != &nil; forms = forms->rest, tail = &(*tail)->rest) {
        SET(*tail, make(PAIR, evaluate(forms->first, environment), &nil));
    }
    CALL_RETURNS(list);
    return list;
}

static inline value *bind(const value *closure, const value *arguments) {
    CALL_BEGINS();
    value *environment = closure->rest;
    for (const value *names = closure->first->first; names != &nil; names = names->rest) {
        environment = make(PAIR, make(PAIR, names->first, arguments->first), environment);
        arguments = arguments->rest;
    }
    CALL_RETURNS(environment);
    return environment;
}

/* A tail call goes round the loop. */
static inline value *evaluate_call(value *form, value *environment) {
    while (form->kind == PAIR) {
        value *const head = form->first;
        value *const rest = form->rest;
        if (head == quote_form) {
            return rest->first;
        }
        if (head == lambda_form) {
            return make(CLOSURE, rest, environment);
        }
        if (head == define_form) {
            SET(rest->first->first, evaluate(rest->rest->first, environment));
            return rest->first;
        }
        if (head == if_form) {
            form = (evaluate(rest->first, environment) != &nil ? rest->rest : rest->rest->rest)->first;
            continue;
        }
        const value *const function = evaluate(head, environment);
        const value *const arguments = evaluate_each(rest, environment);
        if (function->kind == BUILTIN) {
            return function->builtin(arguments);
        }
        environment = bind(function, arguments);
        form = function->first->rest->first;
        CALL_GOES_ON(form, environment);
    }
    return form->kind == SYMBOL ? look_up(form, environment) : form;
}

static inline value *evaluate(value *form, value *environment) {
    CALL_BEGINS();
    value *const result = evaluate_call(form, environment);
    CALL_RETURNS(result);
    return result;
}
/* NOLINTEND(misc-no-recursion) */

static inline void define_builtin(const char *name, value *(*function)(const value *)) {
    value *const made = NEW_ATOM(value);
    made->kind = BUILTIN;
    made->builtin = function;
    SET(symbol(name)->first, made);
}

#endif
