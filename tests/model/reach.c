#include "reach.h"

#include "entries.h"

#include <stdlib.h>

/* A breadth-first search. It can be given more starting points after it has come to rest. */
typedef struct {
    moment stamp;
    vector found;
    size_t scanned;
    vector tables; /* the ephemeron tables among the scanned */
} search;

static void visit(search *s, object *next) {
    if (next->visited != s->stamp) {
        next->visited = s->stamp;
        vector_push(&s->found, next);
    }
}

static void visit_all(search *s, const vector *objects) {
    for (size_t i = 0; i < objects->count; i++) {
        visit(s, objects->items[i]);
    }
}

static void visit_ephemeron_values(search *s, const object *table) {
    for (size_t i = 0; i < table->entries.count; i++) {
        const entry *const pair = table->entries.items[i];
        if (pair->target->visited == s->stamp) {
            pair->dependent->linked = true;
            visit(s, pair->dependent);
        }
    }
}

static void visit_fields(search *s, const object *owner) {
    for (size_t i = 0; i < owner->field_count; i++) {
        if (owner->fields[i].target != NULL) {
            owner->fields[i].target->linked = true;
            visit(s, owner->fields[i].target);
        }
    }
}

static void spread(search *s) {
    while (s->scanned < s->found.count) {
        while (s->scanned < s->found.count) {
            object *const parent = s->found.items[s->scanned++];
            for (size_t i = 0; i < parent->links.count; i++) {
                object *const child = parent->links.items[i];
                child->linked = true;
                visit(s, child);
            }
            visit_fields(s, parent);
            if (parent->kind == EPHEMERONS) {
                vector_push(&s->tables, parent);
            }
        }
        for (size_t i = 0; i < s->tables.count; i++) {
            visit_ephemeron_values(s, s->tables.items[i]);
        }
    }
}

static search search_from_roots(model *m) {
    search s = {.stamp = ++m->clock};
    visit_all(&s, &m->root.links);
    visit_all(&s, &m->arguments);
    visit_fields(&s, &m->outside[0]);
    visit_fields(&s, &m->outside[1]);
    for (size_t i = 0; i < m->handles.count; i++) {
        visit(&s, ((handle *)m->handles.items[i])->target);
    }
    for (size_t i = 0; i < m->stacks.count; i++) {
        const scope_stack *const stack = m->stacks.items[i];
        for (size_t depth = 0; depth < stack->scopes.count; depth++) {
            const scope *const open = stack->scopes.items[depth];
            visit_all(&s, &open->held);
            visit_all(&s, &open->escaping);
        }
    }
    for (size_t i = 0; i < m->present.count; i++) {
        object *const each = m->present.items[i];
        each->linked = false;
        if (each->frozen || each == m->finalizing) {
            visit(&s, each);
        }
    }
    spread(&s);
    return s;
}

static void search_end(search *s) {
    vector_free(&s->found);
    vector_free(&s->tables);
}

static void update_entries(object *container) {
    for (size_t i = container->entries.count; i-- > 0;) {
        entry *const each = container->entries.items[i];
        if (each->target->state == RECLAIMED) {
            free(vector_take(&container->entries, i));
        } else if (each->target->state != REACHABLE) {
            entry_doubt(each);
        } else if (container->kind == EPHEMERONS) {
            each->least = 1;
        }
    }
}

static void forget_reclaimed(vector *objects) {
    size_t kept = 0;
    for (size_t i = 0; i < objects->count; i++) {
        if (((object *)objects->items[i])->state != RECLAIMED) {
            objects->items[kept++] = objects->items[i];
        }
    }
    objects->count = kept;
}

void reach_update(model *m) {
    forget_reclaimed(&m->present);
    m->effort += m->present.count;
    search s = search_from_roots(m);
    m->reachable.count = 0;
    vector_append(&m->reachable, &s.found);
    for (size_t i = 0; i < m->present.count; i++) {
        object *const each = m->present.items[i];
        each->state = DEAD;
        if (each->visited != s.stamp && each->finalizer.function != NULL) {
            visit(&s, each);
            if (each->finalizer.suspect == 0) {
                each->finalizer.suspect = s.stamp;
            }
        }
    }
    spread(&s);
    for (size_t i = 0; i < s.found.count; i++) {
        object *const each = s.found.items[i];
        REQUIRE(m, each->state != RECLAIMED, "#%u is reclaimed, but a live object holds it", each->serial);
        each->state = i < m->reachable.count ? REACHABLE : RETAINED;
    }
    search_end(&s);
    for (size_t i = 0; i < m->present.count; i++) {
        update_entries(m->present.items[i]);
    }
}

moment reach_revivable(model *m) {
    search s = search_from_roots(m);
    for (size_t i = 0; i < m->present.count; i++) {
        object *const each = m->present.items[i];
        if (each->state == RETAINED) {
            visit(&s, each);
        }
        for (size_t k = 0; k < each->entries.count; k++) {
            visit(&s, ((entry *)each->entries.items[k])->target);
        }
    }
    spread(&s);
    search_end(&s);
    return s.stamp;
}

void reach_doom(model *m, bool spare_old) {
    forget_reclaimed(&m->present);
    search s = search_from_roots(m);
    for (size_t i = 0; i < m->present.count; i++) {
        object *const each = m->present.items[i];
        if (each->state == RETAINED || (spare_old && (each->seen_old || each->may_have_stuck))) {
            visit(&s, each);
        }
    }
    spread(&s);
    for (size_t i = 0; i < m->present.count; i++) {
        object *const each = m->present.items[i];
        each->doomed = each->visited != s.stamp;
    }
    search_end(&s);
}
