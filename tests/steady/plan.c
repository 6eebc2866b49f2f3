#include "plan.h"

#include "prices.h"
#include "support/process.h"

#include <string.h>

/* A number from 1 to 2^bits, small ones being as likely as large ones. */
static size_t some(choices *source, size_t bits) {
    return 1 + choose_magnitude(source, bits);
}

static size_t sometimes(choices *source, size_t odds, size_t value) {
    return choose_one_in(source, odds) ? value : 0;
}

/* All objects of a record, only its head, or some. */
static size_t choose_every(choices *source, size_t odds, size_t objects) {
    const size_t steps[] = {1, objects, some(source, 6)};
    return sometimes(source, odds, CHOOSE_FROM(source, steps));
}

static size_t picked(const record_shape *shape, size_t every) {
    return every ? (shape->objects + every - 1) / every : 0;
}

static size_t estimated_bytes(const record_shape *shape) {
    const size_t row_price = shape->rows <= ROWS_KEPT ? LINK_PRICE : WEAK_ENTRY_PRICE;
    return shape->objects * (HEADER_PRICE + (shape->least_size + shape->most_size) / 2) +
           picked(shape, shape->finalizer_every) * FINALIZER_PRICE +
           picked(shape, shape->weak_every) * WEAK_ENTRY_PRICE +
           picked(shape, shape->rows_every) * shape->rows_each * row_price + shape->external_bytes;
}

static record_shape choose_any_shape(choices *source, bool has_rows) {
    static const size_t size_bits[] = {3, 5, 5, 7, 7, 10, 14, 20};
    record_shape shape = {.objects = some(source, 15)};
    const size_t fan_outs[] = {1, shape.objects, some(source, 6), some(source, 13)};
    shape.fan_out = CHOOSE_FROM(source, fan_outs);
    shape.most_size = sizeof(uint64_t) + choose_magnitude(source, CHOOSE_FROM(source, size_bits));
    shape.least_size = choose_one_in(source, 2) ? shape.most_size : sizeof(uint64_t);
    shape.cycles = (cycle_style)sometimes(source, 2, HEAD_LINKS_ITSELF + choose_below(source, 2));
    shape.finalizer_every = choose_every(source, 5, shape.objects);
    shape.realloc_every = choose_every(source, 6, shape.objects);
    shape.weak_every = choose_every(source, 3, shape.objects);
    shape.weak = (weak_style)choose_below(source, WEAK_STYLES);
    shape.rows_every = choose_every(source, has_rows ? 2 : 0, shape.objects);
    shape.rows_each = some(source, 13);
    shape.rows = (row_style)sometimes(source, 2, choose_below(source, ROW_STYLES));
    shape.external_bytes = sometimes(source, 12, some(source, 20));
    return shape;
}

static tenant_plan choose_tenant(choices *source, size_t scale, bool has_rows) {
    tenant_plan tenant = {.holder = (holder_kind)choose_below(source, HOLDER_KINDS)};
    do {
        tenant.record = choose_any_shape(source, has_rows);
    } while (estimated_bytes(&tenant.record) > 2 * MIB * scale);
    tenant.capacity = 1 + scale * 32 * KIB * some(source, 7) / estimated_bytes(&tenant.record);
    tenant.objects_per_turn = choose_one_in(source, 2) ? tenant.record.objects : some(source, 6);
    tenant.decorates_later = choose_one_in(source, 3);
    return tenant;
}

static void choose_options(choices *source, server_plan *plan) {
    static const char *const changes[] = {"mode=incremental",  "mode=incremental,cycle=100%",
                                          "tenure=2",          "tenure=7",
                                          "early_free=off",    "max_pause=100us",
                                          "max_pause=250us",   "max_pause=5ms",
                                          "minor=16K",         "minor=4M",
                                          "minor=20%",         "major=20%",
                                          "major=50%",         "major=200%",
                                          "major=1M",          "stepmul=50",
                                          "stepmul=400",       "stepsize=10",
                                          "finalizers=manual", "labels=on"};
    if (choose_one_in(source, 2)) {
        return;
    }
    for (size_t count = some(source, 2); count > 0; count--) {
        const size_t length = strlen(plan->options);
        (void)snprintf(plan->options + length, sizeof plan->options - length, "%s%s", length ? "," : "",
                       CHOOSE_FROM(source, changes));
    }
}

server_plan plan_choose(choices *source, size_t scale) {
    server_plan plan = {0};
    choose_options(source, &plan);
    plan.soft_limit_percent = sometimes(source, 10, 100 + choose_below(source, 200));
    plan.hard_limit_percent = sometimes(source, 5, 100 + choose_below(source, 200));
    plan.rows = choose_one_in(source, 4) ? 0 : scale * 1000 * some(source, 7);
    plan.tenant_count = choose_one_in(source, 2) ? 1 : 1 + choose_below(source, TENANTS_MAX - 1);
    for (size_t i = 0; i < plan.tenant_count; i++) {
        plan.tenants[i] = choose_tenant(source, scale, plan.rows > 0);
    }
    plan.turns_per_request = choose_one_in(source, 2) ? 1 : some(source, 12);
    plan.interlude_calls = sometimes(source, plan.rows ? 2 : 0, 1000 * some(source, 8));
    plan.interlude = (interlude_kind)choose_below(source, INTERLUDE_KINDS);
    plan.step_odds = sometimes(source, 8, some(source, 8));
    plan.requests_majors = choose_one_in(source, 4);
    plan.collects = choose_one_in(source, 16);
    return plan;
}

void plan_add_buffers(server_plan *plan, choices *source, size_t scale) {
    if (choose_one_in(source, 2)) {
        return;
    }
    const size_t bits = 10 + choose_below(source, 15);
    record_shape shape = {.objects = bits > 20 ? 1 : some(source, 3), .fan_out = 1};
    shape.most_size = ((size_t)1 << (bits - 1)) + choose_below(source, (size_t)1 << (bits - 1));
    shape.least_size = choose_one_in(source, 3) ? shape.most_size : sizeof(uint64_t);
    shape.size_bits = sometimes(source, 3, bits);
    shape.alignment_bits = sometimes(source, 6, choose_below(source, bits - 3));
    shape.cycles = (cycle_style)sometimes(source, 4, HEAD_LINKS_ITSELF);
    shape.realloc_every = choose_every(source, 3, shape.objects);
    shape.is_shrunk = choose_one_in(source, 3);
    plan->tenants[plan->tenant_count++] =
        (tenant_plan){.record = shape,
                      .holder = (holder_kind)choose_below(source, HOLDER_KINDS),
                      .objects_per_turn = shape.objects,
                      .capacity = 1 + scale * 512 * KIB * some(source, 6) / estimated_bytes(&shape)};
}

void plan_add_types(server_plan *plan, choices *source) {
    for (size_t i = 0; i < plan->tenant_count; i++) {
        plan->tenants[i].record.typed_every = choose_one_in(source, 2) ? 1 : 2 + choose_below(source, 3);
    }
}

static void print_tenant(const tenant_plan *tenant, FILE *out) {
    static const char *const holders[HOLDER_KINDS] = {
        "a table",  "a ring",  "a queue", "a doubly linked queue",
        "the root", "handles", "stacks",  "ephemerons"};
    static const char *const cycles[] = {"acyclic", "head links itself", "children link back"};
    static const char *const weak[WEAK_STYLES] = {"weak ref", "weak set", "weak map", "ephemeron key"};
    static const char *const rows[ROW_STYLES] = {"linked", "kept", "in a set", "in a map", "in ephemerons"};
    const record_shape *const shape = &tenant->record;
    (void)fprintf(out, "  %zu records held by %s, %zu objects a turn%s: %zu objects of %zu to %zu bytes, ",
                  tenant->capacity, holders[tenant->holder], tenant->objects_per_turn,
                  tenant->decorates_later ? " (decorated later)" : "", shape->objects, shape->least_size,
                  shape->most_size);
    (void)fprintf(out, "fan-out %zu, %s, %zu external bytes\n", shape->fan_out, cycles[shape->cycles],
                  shape->external_bytes);
    (void)fprintf(out, "    sizes of up to %zu bits, aligned to 2^%zu, %s by realloc, typed every %zu\n",
                  shape->size_bits, shape->alignment_bits, shape->is_shrunk ? "shrunk" : "grown",
                  shape->typed_every);
    (void)fprintf(out, "    finalizer every %zu, realloc every %zu, %s every %zu, %zu rows %s every %zu\n",
                  shape->finalizer_every, shape->realloc_every, weak[shape->weak], shape->weak_every,
                  shape->rows_each, rows[shape->rows], shape->rows_every);
}

void plan_print(const server_plan *plan, FILE *out) {
    static const char *const interludes[INTERLUDE_KINDS] = {
        "rewiring", "keeping", "holding", "parking", "arming", "putting weakly", "iterating"};
    (void)fprintf(out,
                  "  options \"%s\", soft limit %zu%%, hard limit %zu%%, %zu rows, %zu turns a request\n",
                  plan->options, plan->soft_limit_percent, plan->hard_limit_percent, plan->rows,
                  plan->turns_per_request);
    (void)fprintf(out, "  interludes of %zu calls %s, steps one in %zu%s%s\n", plan->interlude_calls,
                  interludes[plan->interlude], plan->step_odds,
                  plan->requests_majors ? ", requests majors" : "", plan->collects ? ", collects" : "");
    for (size_t i = 0; i < plan->tenant_count; i++) {
        print_tenant(&plan->tenants[i], out);
    }
}
