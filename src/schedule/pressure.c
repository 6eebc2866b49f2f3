#include "schedule/pressure.h"

#include "collect/cycle.h"
#include "schedule/trigger.h"

/* Shares of the limit. Together they keep a cache within an eighth above it. */
enum {
    /* The handler is asked to get this far below the limit, and is due once half of that has been taken. */
    HEADROOM_DIVISOR = 32,
    /* Another major comes when the heap has grown by this much since the last. */
    MAJOR_STEP_DIVISOR = 32,
    /* Or when this much is likely to be in dead cycles. */
    CYCLES_DIVISOR = 16,
    /* A major that frees less was fruitless. */
    FRUITLESS_DIVISOR = 64,
    /* Or when this much has turned old. That doubles with each fruitless one, while no dead cycle is seen. */
    GAP_DIVISOR = 4,
    GAP_DOUBLINGS_MAX = 4,
    LEEWAY_DIVISOR = 128
};

static size_t soft_limit_of(const gc_heap *heap) {
    return (size_t)option_of(heap, GC_OPT_SOFT_LIMIT);
}

static bool evicts(const pressure_state *pressure) {
    return pressure->relief.handler || atomic_load_explicit(&pressure->is_room_read, memory_order_relaxed);
}

static size_t with_major_step(size_t bytes, size_t limit) {
    return bytes + max_size(bytes, limit) / MAJOR_STEP_DIVISOR;
}

/* ---- The machine. */

static void read_machine(pressure_state *pressure, gc_heap *heap) {
    KEEP_ERRNO;
    NO_CANCELLATION;
    machine_size machine;
    pressure->limited_at_read = pages_limited(&heap->graph.space.pages);
    if (!machine_memory(&pressure->reader, &machine)) {
        return;
    }
    pressure->machine_allows = machine.allowed;
    pressure->is_in_cgroup |= machine.allowed < machine.ram;
    /* A tenth is left for what the kernel charges the cgroup besides, and for a major to end in. */
    const size_t others = machine.allowed < machine.ram
                              ? excess(machine_anonymous_bytes(&pressure->reader), pressure->limited_at_read)
                              : 0;
    const size_t left =
        max_size(excess(machine.allowed - machine.allowed / 10, others), machine.allowed / 16);
    heap_follow_machine(heap, machine.allowed, machine.allowed < machine.ram ? left : 0);
}

void pressure_start(pressure_state *pressure, gc_heap *heap) {
    pressure->reader.root = "";
    pressure->cycles = (cycle_estimate){.garbage_rate = 1, .started = pressure->machine_read = clock_now()};
    read_machine(pressure, heap);
}

/* The rest of the process may grow as fast as the heap does, so growth brings the next reading forward. */
bool pressure_follow_machine(pressure_state *pressure, gc_heap *heap, nanoseconds now) {
    const nanoseconds interval = 500 * MILLISECOND;
    const bool has_limit = soft_limit_of(heap) || option_of(heap, GC_OPT_HARD_LIMIT);
    if (!(has_limit ? settings_have_share(&heap->options) : pressure->is_in_cgroup) ||
        (now - pressure->machine_read < interval &&
         excess(pages_limited(&heap->graph.space.pages), pressure->limited_at_read) <=
             pressure->machine_allows / 16)) {
        return false;
    }
    pressure->machine_read = now;
    read_machine(pressure, heap);
    return true;
}

/* ---- Room. */

/* The bytes of free cells that do not count as room. Growth writes off some of those that are free just then.
 * Clearly over the limit it writes off those that are freed later too, and enough to stop a cache that evicts
 * only useless cells within another 32nd. Without free cells, growth shows nothing. */
static size_t useless_bytes(pressure_state *pressure, const space_state *space, size_t limit) {
    enum { WRITE_OFF = 8, WRITE_OFF_WHEN_OVER = 32, LATER_PER_WRITTEN_OFF = 4 };
    const size_t in_use = pages_limited_in_use(&space->pages);
    const size_t tolerance = limit / HEADROOM_DIVISOR;
    /* Buffers come and go, which is no growth. */
    const size_t height = min_size(max_size(pressure->height, in_use), in_use + tolerance);
    pressure->written_off =
        min_size(excess(pressure->written_off + WRITE_OFF * height, WRITE_OFF * pressure->height),
                 min_size(pressure->free_cell_bytes, space->free_cell_bytes));
    pressure->free_cell_bytes = space->free_cell_bytes;
    pressure->height = height;
    const size_t later = min_size(WRITE_OFF_WHEN_OVER * excess(in_use, limit + tolerance),
                                  LATER_PER_WRITTEN_OFF * pressure->written_off);
    return min_size(pressure->written_off + later, space->free_cell_bytes);
}

void pressure_measure(pressure_state *pressure, gc_heap *heap) {
    const space_state *const space = &heap->graph.space;
    const size_t limit = policy_lowest_limit(&heap->options);
    if (!limit) {
        return;
    }
    const size_t in_use = pages_limited_in_use(&space->pages);
    const size_t free_bytes =
        space->free_cell_bytes + (is_shared(heap) ? 0 : nursery_free_bytes(&heap->mutator.nursery));

    const size_t needed = pressure->needed = in_use - free_bytes + useless_bytes(pressure, space, limit);
    pressure->leeway = max_size(excess(limit, in_use) / 16,
                                max_size(max_size(limit, in_use) / LEEWAY_DIVISOR, MINOR_FLOOR_BYTES));
    pressure->cycles.due_bytes =
        min_size(pressure->cycles.due_bytes, with_major_step(max_size(needed, limit), limit));
    /* A cache that evicts large entries for small ones would be empty before its allocation brought a
     * collection. */
    const usage_state *const usage = &heap->graph.usage;
    if (pressure->freed_bytes - pressure->freed_bytes_seen >= pressure->leeway / 2) {
        const uint64_t objects = usage->early_freed_objects + usage->swept_objects;
        pressure->freed_size = (pressure->freed_bytes - pressure->freed_bytes_seen) /
                               (objects - pressure->freed_objects_seen + 1);
        pressure->freed_bytes_seen = pressure->freed_bytes;
        pressure->freed_objects_seen = objects;
    }
    pressure->dropped_bytes =
        needed > limit && evicts(pressure)
            ? max_size(usage->old_bytes / (usage->old_objects + 1), pressure->freed_size)
            : 0;
    const ptrdiff_t room =
        soft_limit_of(heap) ? (ptrdiff_t)soft_limit_of(heap) - (ptrdiff_t)needed : PTRDIFF_MAX;
    if (room != atomic_load_explicit(&pressure->room, memory_order_relaxed)) {
        atomic_store_explicit(&pressure->room, room, memory_order_relaxed);
    }
}

/* Growth while there was no limit says nothing of the cells that are free now. */
void pressure_note_options(pressure_state *pressure, gc_heap *heap) {
    pressure->relief.wants_verdict = true;
    if (pressure->needed == 0) {
        pressure->height = pages_limited_in_use(&heap->graph.space.pages);
    }
    if (!policy_lowest_limit(&heap->options)) {
        pressure->needed = pressure->written_off = pressure->dropped_bytes = 0;
        pressure->leeway = WORK_UNBOUNDED;
        atomic_store_explicit(&pressure->room, PTRDIFF_MAX, memory_order_relaxed);
    }
    pressure_measure(pressure, heap);
}

bool pressure_is_near_limit(const pressure_state *pressure, const gc_heap *heap) {
    return policy_is_near_soft_limit(&heap->options, pressure->needed);
}

/* ---- Dead cycles. */

static uint64_t old_clock(const pressure_state *pressure, const gc_heap *heap) {
    return pressure->freed_bytes + total_of(old_size_of(heap));
}

static bool may_have_cycles(const gc_heap *heap) {
    const graph_state *const graph = &heap->graph;
    return graph_has_suspects(graph) ||
           (major_is_under_way(&graph->marks) && !graph->candidates.snapshot_was_clean);
}

/* The first sign of cycles makes the last major's rate worthless. */
static double garbage_rate(const cycle_estimate *cycles) {
    return cycles->has_seen_cycle && !cycles->had_seen_cycle ? 1 : cycles->garbage_rate;
}

static size_t likely_in_cycles(const pressure_state *pressure, const gc_heap *heap) {
    const size_t promoted = excess(old_clock(pressure, heap), pressure->cycles.clock_at_last);
    return may_have_cycles(heap) ? (size_t)(garbage_rate(&pressure->cycles) * (double)promoted) : 0;
}

static void sample_suspects(pressure_state *pressure, gc_heap *heap) {
    cycle_estimate *const cycles = &pressure->cycles;
    const uint64_t clock = old_clock(pressure, heap);
    if (!cycles->has_seen_cycle && (excess(clock, cycles->clock_at_sample) >= pressure->leeway ||
                                    pressure->relief.phase == RELIEF_UNDER_WAY)) {
        cycles->clock_at_sample = clock;
        cycles->has_seen_cycle = suspects_show_dead_cycle(heap);
    }
}

/* A program that evicts has to wait for the majors that this takes, unless it is plainly not keeping up. Any
 * other may simply have more data than fits, and gives the collector only a share of its time. */
static bool has_time_for_major(const pressure_state *pressure, const gc_heap *heap, bool has_grown) {
    const cycle_estimate *const cycles = &pressure->cycles;
    return (has_grown && evicts(pressure) && !cycles->is_hopeless) ||
           policy_has_time_to_collect(heap->statistics->counted.totals.pause_total_ns -
                                          cycles->paused_ns_at_start,
                                      clock_now() - cycles->started);
}

size_t pressure_bytes_per_suspect(const pressure_state *pressure) {
    return pressure->dropped_bytes
               ? (size_t)(pressure->cycles.garbage_rate * (double)pressure->dropped_bytes / 2)
               : 0;
}

bool pressure_wants_major(const pressure_state *pressure, const gc_heap *heap) {
    const cycle_estimate *const cycles = &pressure->cycles;
    if (!pressure_is_near_limit(pressure, heap) || !graph_has_suspects(&heap->graph) ||
        major_is_under_way(&heap->graph.marks)) {
        return false;
    }
    const size_t limit = policy_soft_limit(&heap->options);
    const size_t promoted = excess(old_clock(pressure, heap), cycles->clock_at_last);
    const size_t dropped_in_cycles =
        min_size(heap->graph.candidates.suspects, UINT32_MAX) * pressure_bytes_per_suspect(pressure);
    const bool is_well_over = pressure->needed >= limit + limit / CYCLES_DIVISOR && !cycles->is_hopeless;
    const bool has_grown =
        total_of(old_size_of(heap)) >= cycles->due_bytes ||
        (is_well_over && promoted >= limit / CYCLES_DIVISOR) ||
        max_size(likely_in_cycles(pressure, heap), dropped_in_cycles) >= limit / CYCLES_DIVISOR ||
        promoted >> (cycles->has_seen_cycle ? 0 : cycles->fruitless) >= limit / GAP_DIVISOR;
    const bool is_awaited =
        pressure->needed > limit && pressure_awaits_collection(pressure, heap) &&
        pressure->relief.phase != RELIEF_UNDER_WAY &&
        statistics_allocated(heap) - cycles->allocated_at_start >= limit / FRUITLESS_DIVISOR;
    return (has_grown || is_awaited) && has_time_for_major(pressure, heap, has_grown);
}

/* ---- The handler. */

static void give_verdict(relief_watch *relief, gc_heap *heap, size_t bytes) {
    relief->verdict = relief->handler ? max_size(bytes, relief->refused) : 0;
    finalizers_request_pressure_call(&heap->finalizers, relief->verdict > 0 ? relief->call_handler : NULL);
}

void pressure_set_handler(pressure_state *pressure, gc_heap *heap, pressure_handler handler, void *context,
                          pressure_callback call_handler) {
    relief_watch *const relief = &pressure->relief;
    relief->handler = handler;
    relief->context = context;
    relief->call_handler = call_handler;
    relief->wants_verdict = true;
    relief->refused = handler ? relief->refused : 0;
    give_verdict(relief, heap, relief->verdict);
}

/* What has to go, if `garbage` of the heap is dead already. Where dropping takes a major, there has to be
 * room for what comes during that too. */
static size_t excess_less(const pressure_state *pressure, const gc_heap *heap, size_t garbage) {
    const size_t limit = soft_limit_of(heap);
    const size_t headroom = limit / HEADROOM_DIVISOR;
    const size_t for_majors =
        (size_t)(pressure->cycles.garbage_rate * (double)limit / (double)CYCLES_DIVISOR);
    const size_t over = excess(excess(pressure->needed, garbage), limit - headroom - for_majors);

    return limit && pressure->relief.handler && over > headroom / 2 ? over : 0;
}

/* Whether the graph has lost all that the handler has dropped, and its finalizers have run. */
static bool relief_is_heard(const relief_watch *relief, const gc_heap *heap) {
    const finalizer_state *const finalizers = &heap->finalizers;
    return !(relief->phase == RELIEF_RUNNING && finalizer_is_running(finalizers)) &&
           (!is_shared(heap) || heap->graph.epochs.ended >= relief->awaited_epoch) &&
           (finalizers->waiting == 0 || finalizers->finalized >= relief->awaited_runs);
}

/* Returns whether what the handler has dropped has had its chance to be freed. */
static bool relief_is_over(pressure_state *pressure, const gc_heap *heap, bool is_after_major) {
    relief_watch *const relief = &pressure->relief;
    const finalizer_state *const finalizers = &heap->finalizers;
    const bool has_run_finalizers = relief->awaited_runs > 0;
    relief->awaited_runs = relief->may_await_finalizers && finalizers->waiting > 0
                               ? finalizers->finalized + finalizers->waiting
                               : 0;
    relief->may_await_finalizers = false;
    if (has_run_finalizers && is_shared(heap) && !is_after_major) {
        relief->awaited_epoch = heap->graph.epochs.open;
        return false;
    }
    if (relief->awaited_runs > 0) {
        return false;
    }
    const bool is_seen =
        relief->phase == RELIEF_NONE ||
        (relief->phase != RELIEF_UNSEEN && pressure->freed_bytes - relief->freed_at_call >= relief->told / 2);
    relief->phase = is_after_major || is_seen || !may_have_cycles(heap) ? RELIEF_NONE : RELIEF_UNSEEN;
    return relief->phase == RELIEF_NONE;
}

static void judge(pressure_state *pressure, gc_heap *heap, bool is_after_major, size_t garbage) {
    relief_watch *const relief = &pressure->relief;
    const bool is_over = relief_is_over(pressure, heap, is_after_major);
    relief->wants_verdict = !is_over;
    give_verdict(relief, heap,
                 is_over ? excess_less(pressure, heap, garbage + likely_in_cycles(pressure, heap)) : 0);
}

void pressure_after_cleanup(pressure_state *pressure, gc_heap *heap) {
    relief_watch *const relief = &pressure->relief;
    if (!policy_soft_limit(&heap->options) || cleanup_is_waiting(heap)) {
        return;
    }
    pressure_measure(pressure, heap);
    if (pressure_is_near_limit(pressure, heap)) {
        sample_suspects(pressure, heap);
    }
    if (relief->handler && relief_is_heard(relief, heap)) {
        /* An idle heap gets its major, if the verdict may be wrong for want of one. */
        const bool wanted_verdict = relief->wants_verdict;
        judge(pressure, heap, false, max_size(heap->finalizers.waiting_bytes, pressure->cycles.revived));
        relief->wants_verdict |= wanted_verdict && likely_in_cycles(pressure, heap) >= pressure->leeway;
    }
}

void pressure_major_started(pressure_state *pressure, gc_heap *heap) {
    cycle_estimate *const cycles = &pressure->cycles;
    pressure->relief.major_counts = relief_is_heard(&pressure->relief, heap);
    cycles->clock_at_start = old_clock(pressure, heap);
    cycles->allocated_at_start = statistics_allocated(heap);
    cycles->paused_ns_at_start = heap->statistics->counted.totals.pause_total_ns;
    cycles->started = clock_now();
}

void pressure_major_ended(pressure_state *pressure, gc_heap *heap, size_t freed, size_t revived) {
    cycle_estimate *const cycles = &pressure->cycles;
    const size_t limit = policy_soft_limit(&heap->options);
    const size_t garbage = freed + revived;
    const bool are_new = cycles->has_seen_cycle && !cycles->had_seen_cycle;
    const size_t promoted =
        excess(cycles->clock_at_start, are_new ? cycles->clock_at_sample : cycles->clock_at_last);
    pressure->freed_bytes += freed;
    pressure_measure(pressure, heap);
    /* A little garbage is no high rate, unless it is all that has come since the first cycle. */
    const size_t least_promoted = are_new ? 0 : limit / FRUITLESS_DIVISOR;
    const double rate = (double)garbage / (double)max_size(max_size(promoted, garbage), least_promoted + 1);
    /* A handler drops cycles in bursts, and a major may fall between two. */
    const double earlier = cycles->has_seen_cycle || cycles->had_seen_cycle ? cycles->garbage_rate / 2 : 0;
    cycles->garbage_rate = rate > earlier ? rate : earlier;
    cycles->clock_at_last = cycles->clock_at_start;
    cycles->revived = revived;
    cycles->fruitless = garbage < limit / FRUITLESS_DIVISOR && pressure_is_near_limit(pressure, heap)
                            ? (unsigned)min_size(cycles->fruitless + 1, GAP_DOUBLINGS_MAX)
                            : 0;
    cycles->had_seen_cycle = cycles->has_seen_cycle;
    cycles->has_seen_cycle = false;
    /* It has not looked at young objects, nor at what came after its start. */
    const size_t doubtful = excess(heap_size_of(heap).bytes, heap->graph.usage.old_bytes) + revived;
    const size_t dead = revived + likely_in_cycles(pressure, heap);
    const size_t live = excess(total_of(old_size_of(heap)), dead);
    const size_t due =
        max_size(with_major_step(live, limit), live + excess(limit + dead, pressure->needed) / 2);
    /* A cache's size goes up and down, so after a fruitless major only a new height counts. */
    cycles->due_bytes = cycles->fruitless ? max_size(due, cycles->due_bytes) : due;
    cycles->is_hopeless = excess(pressure->needed, dead) > limit + limit / 4;
    if (pressure->relief.handler && pressure->relief.major_counts) {
        judge(pressure, heap, true, doubtful);
    }
}

/* Objects stop a sixteenth short of the limit, and as much again is asked for. No amount of dropping makes
 * room for an object that is larger than the limit. */
void pressure_note_refusal(pressure_state *pressure, gc_heap *heap, size_t size) {
    relief_watch *const relief = &pressure->relief;
    const size_t held = pages_limited(&heap->graph.space.pages);
    const size_t limit =
        option_of(heap, GC_OPT_HARD_LIMIT) ? (size_t)option_of(heap, GC_OPT_HARD_LIMIT) : held;
    pressure_measure(pressure, heap);
    const size_t wanted = excess(held + (size <= limit ? size : 0), limit) + limit / 8;
    relief->refused = relief->handler ? max_size(relief->refused, wanted) : 0;
    give_verdict(relief, heap, excess_less(pressure, heap, heap->finalizers.waiting_bytes));
}

/* What has been allocated since the verdict may be garbage, so the excess can only have fallen. */
size_t pressure_begin_relief(pressure_state *pressure, gc_heap *heap) {
    relief_watch *const relief = &pressure->relief;
    pressure_measure(pressure, heap);
    const size_t over = max_size(min_size(relief->verdict, excess_less(pressure, heap, 0)), relief->refused);
    relief->refused = 0;
    give_verdict(relief, heap, 0);
    if (over > 0) {
        relief->phase = RELIEF_RUNNING;
        relief->told = over;
        relief->freed_at_call = pressure->freed_bytes;
        relief->major_counts = false;
        relief->may_await_finalizers = true;
        relief->awaited_runs = 0;
    }
    return over;
}

void pressure_end_relief(pressure_state *pressure, const gc_heap *heap) {
    pressure->relief.phase = RELIEF_UNDER_WAY;
    pressure->relief.major_counts = false;
    pressure->relief.awaited_epoch = heap->graph.epochs.open;
}

bool pressure_awaits_collection(const pressure_state *pressure, const gc_heap *heap) {
    return pressure->relief.wants_verdict && pressure->relief.verdict == 0 &&
           excess_less(pressure, heap, 0) > 0;
}

bool pressure_hurries_idle_majors(const pressure_state *pressure, const gc_heap *heap) {
    return evicts(pressure) ? pressure_awaits_collection(pressure, heap)
                            : pressure_is_near_limit(pressure, heap);
}

bool pressure_is_overrun(const pressure_state *pressure, const gc_heap *heap, size_t leeways) {
    const size_t limit = policy_lowest_limit(&heap->options);
    return pressure->dropped_bytes > 0 && pressure->needed > limit + leeways * pressure->leeway &&
           pressure->needed < 2 * limit;
}

bool pressure_awaits_handler(const pressure_state *pressure, const gc_heap *heap, size_t leeways) {
    const relief_watch *const relief = &pressure->relief;
    return (relief->verdict > 0 ||
            (relief->phase == RELIEF_RUNNING && finalizer_is_running(&heap->finalizers))) &&
           (relief->refused > 0 ||
            pressure->needed > policy_lowest_limit(&heap->options) + leeways * pressure->leeway);
}
