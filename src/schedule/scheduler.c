#include "schedule/scheduler.h"

#include "schedule/task.h"
#include "threads/attach.h"

#include <string.h>

enum {
    /* While objects with finalizers pile up, each new one owes the major this much. */
    MAJOR_WORK_PER_ARMING = 4096,
    /* With background=on, a program that has nothing else to wait for looks for finalizers this often while
     * the library's thread is at work. */
    FINALIZER_POLL_MS = 10
};

static void read_ledger(gc_heap *heap) {
    ledger_read(&heap->scheduler->ledger, heap);
}

static void read_and_grant(gc_heap *heap) {
    read_ledger(heap);
    plan_grant(heap, &heap->mutator);
}

static void count_arming(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    trigger_note_arming(&scheduler->trigger, heap, true);
    finalizers_note_arming(&heap->finalizers);
    if (trigger_armed_have_grown(&scheduler->trigger, heap)) {
        ledger_owe_major(&scheduler->ledger, heap, MAJOR_WORK_PER_ARMING);
    }
    if (is_shared(heap)) {
        epochs_note_arming(heap);
    }
}

static void count_reported_armings(gc_heap *heap) {
    for (size_t left = destructors_take_reported(&heap->finalizers.destructors); left > 0; left--) {
        count_arming(heap);
    }
}

/* A test that chooses the order of threads has to know when this one can only wait for another. */
static void run_or_wait(gc_heap *heap, turn *current, task next) {
    if (!task_run(heap, current, next)) {
        (void)interleave_as(true);
    }
}

/* Does all that the plan has for a turn, in one pause. Other threads' logs come in during a lock holder's, so
 * its debts change from task to task. */
static void take_turn(gc_heap *heap, turn *current) {
    for (task next; (next = plan_next(heap, current)).kind;) {
        run_or_wait(heap, current, next);
        if (current->who == BY_LOCK_HOLDER) {
            read_ledger(heap);
            count_reported_armings(heap);
        }
    }
    turn_end(heap, current);
}

/* ---- Allocation. */

/* At one slice for each call, large allocations can outrun a major by any amount. So once they do, or near
 * the soft limit, they also work on it in proportion to their own size. Below a megabyte max_pause comes
 * first, unless it is known that cycles are dying. */
static work_units large_share(const gc_heap *heap, size_t size) {
    const scheduler_state *const scheduler = heap->scheduler;
    const work_units share = policy_large_share(size);
    return share > 0 && (size >= MIB || scheduler->trigger.last.saw_cycle) &&
                   (pressure_is_near_limit(&scheduler->pressure, heap) ||
                    trigger_major_is_outgrown(&scheduler->trigger, heap,
                                              excess(scheduler->ledger.pace.window, size)))
               ? share
               : 0;
}

/* Other threads get the lock between the steps. */
static void pay_share_in_steps(gc_heap *heap, work_units share) {
    const work_units step = policy_step(&heap->options);
    for (; share > 0 && major_is_under_way(&heap->graph.marks) && !epoch_is_awaited(&heap->graph.epochs) &&
           option_of(heap, GC_OPT_AUTO);
         share = excess(share, step)) {
        task_run_alone(heap, (task){TASK_ADVANCE_MAJOR, .budget = step});
    }
}

/* Garbage waits for two or three epochs, and each of those may have one object of any size. So before the
 * heap grows by a good part of itself, the thread has that garbage freed. So it does if a major is to come,
 * which would take the garbage for live data. */
static void free_before_large(gc_heap *heap, size_t size, size_t reusable) {
    enum { GOOD_PART_DIVISOR = 16 };
    if (size < MIB || (reusable >= size && !graph_has_suspects(&heap->graph)) ||
        size < heap->graph.usage.old_bytes / GOOD_PART_DIVISOR || !option_of(heap, GC_OPT_AUTO)) {
        return;
    }
    epochs_synchronize(heap);
    take_turn(heap, &(turn){BY_LOCK_HOLDER, .last = TASK_HAND_OVER});
    const cause why = trigger_cause(&heap->scheduler->trigger, heap);
    if (why && epochs_have_every_hold(&heap->graph.epochs)) {
        task_run_alone(heap, (task){TASK_START_MAJOR, .why = why});
    }
}

/* A minor releases only a slice's worth of the pages in blocks, which such an allocation would outrun. */
static void release_for_large(gc_heap *heap, size_t size) {
    if (size >= MIB && retention_is_over_limit(heap, size)) {
        retention_release_block_pages(heap, size, size / RELEASED_BYTES_PER_UNIT);
    }
}

/* Frees all that can be freed without marking. */
static void clean_all(gc_heap *heap, turn *current, cause why) {
    task_run(heap, current, (task){TASK_DECREMENTS, .budget = WORK_UNBOUNDED});
    task_run(heap, current, (task){TASK_MINOR, why, .cleanup = CLEAN_ALL});
}

static void stress(gc_heap *heap, kept_nodes kept) {
    turn stressed = {BY_REQUEST, .kept = kept};
    task_run(heap, &stressed, (task){.kind = TASK_STOP_THREADS});
    clean_all(heap, &stressed, CAUSE_STRESS);
    if (trigger_stress_is_due(&heap->scheduler->trigger, heap)) {
        task_run(heap, &stressed, (task){.kind = TASK_STOP_THREADS});
        task_run(heap, &stressed, (task){TASK_WHOLE_MAJOR, .why = CAUSE_STRESS});
    }
    turn_end(heap, &stressed);
}

/* In a shared heap the thread has done what was due when it took the lock. */
void scheduler_before_allocation(gc_heap *heap, kept_nodes kept, size_t size) {
    if (option_of(heap, GC_OPT_STRESS) && option_of(heap, GC_OPT_AUTO)) {
        stress(heap, kept);
    } else if (!is_shared(heap)) {
        read_ledger(heap);
        /* Records also go without any collection, as when finalizers run. */
        trigger_follow_shrinking(&heap->scheduler->trigger, heap, old_size_of(heap));
        take_turn(heap, &(turn){BY_ALLOCATION, kept,
                                .extra_marking = large_share(heap, size) + plan_take_external_share(heap)});
    } else {
        free_before_large(heap, size, pages_spare(&heap->graph.space.pages));
        pay_share_in_steps(heap, large_share(heap, size));
    }
    release_for_large(heap, size);
}

void scheduler_after_allocation(gc_heap *heap, size_t bytes) {
    const size_t spent = bytes > CELL_SIZE_MAX ? bytes / heap->scheduler->minor.large_divisor : bytes;
    budget_charge(&mutator_of_call(&heap->mutator)->budget, spent, bytes);
    if (!is_shared(heap)) {
        read_and_grant(heap);
    }
}

/* While a thread is still destroying what the last search found, the next would only find that again. */
static bool search_is_early(const gc_heap *heap) {
    return ownership_taken(&heap->ownership) > heap->scheduler->use_search.living / 4 + OWNED_PER_LOOK;
}

/* Until then the makers are slowed, all together to one look in a millisecond. They do not wait for the end,
 * since a destructor may need a lock of theirs. */
void scheduler_before_owned(gc_heap *heap, bool may_wait) {
    use_search_state *const search = &heap->scheduler->use_search;
    turn making = {.who = BY_REQUEST};
    owned_report(&heap->mutator.owned, &heap->graph.usage);
    if (!graph_has_suspects(&heap->graph)) {
        suspect_owned(heap);
    }
    if (ownership_has_changes(&heap->ownership)) {
        task_run(heap, &making, (task){TASK_DECREMENTS, .budget = policy_slice(&heap->options) / 2});
    }
    const bool is_due =
        option_of(heap, GC_OPT_AUTO) && use_search_is_due(search, heap, statistics_allocated(heap));
    if (is_due && !search_is_early(heap)) {
        task_run(heap, &making, (task){.kind = TASK_SEARCH_USES});
    }
    turn_end(heap, &making);
    for (size_t naps = is_due && may_wait ? registry_of(heap)->count : 0;
         naps > 0 && is_shared(heap) && search_is_early(heap); naps--) {
        threads_yield_lock(heap, MILLISECOND);
    }
}

size_t scheduler_owned_until_look(const gc_heap *heap) {
    const size_t paid_for = policy_search_step(&heap->options) / SEARCH_WORK_PER_OBJECT + 1;
    return min_size(use_search_is_under_way(&heap->scheduler->use_search) ? paid_for : SIZE_MAX,
                    OWNED_PER_LOOK);
}

void scheduler_abandon_search(gc_heap *heap) {
    use_search_abandon(&heap->scheduler->use_search, heap);
}

void scheduler_after_copy(gc_heap *heap, kept_nodes kept, size_t links) {
    const work_units copying = links * COST_SET_MEMBER;
    if (copying > policy_slice(&heap->options) / 2 && !is_shared(heap)) {
        take_turn(heap, &(turn){BY_ALLOCATION, kept, .extra_marking = 2 * copying, .owes_minor = true});
    }
}

static bool minor_may_help(const gc_heap *heap) {
    return nursery_young_objects(&heap->mutator.nursery) > 0 || mutator_has_changes(&heap->mutator) ||
           cleanup_is_waiting(heap);
}

/* A program that keeps asking for memory that is not there pays for one major, not for one each time. */
static bool major_may_help(const gc_heap *heap) {
    return minor_may_help(heap) || graph_has_suspects(&heap->graph) || major_is_under_way(&heap->graph.marks);
}

void scheduler_make_room(gc_heap *heap, kept_nodes kept, size_t size, effort how_hard) {
    const size_t limit = heap->graph.space.pages.hard_limit;
    const cause why = limit ? CAUSE_HARD_LIMIT : CAUSE_OUT_OF_MEMORY;
    const bool collects = option_of(heap, GC_OPT_AUTO) && (limit == 0 || size <= limit);
    suspect_owned(heap);
    /* Guarding a young argument is a reason for a major, so it is done only where a collection may follow. */
    turn refused = {BY_REQUEST, .kept = collects && major_may_help(heap) ? kept : (kept_nodes){0}};
    task_run(heap, &refused, (task){.kind = how_hard == EFFORT_ALL ? TASK_PARK_THREADS : TASK_STOP_THREADS});
    if (how_hard != EFFORT_ALL) {
        if (how_hard == EFFORT_MINOR && collects && minor_may_help(heap)) {
            clean_all(heap, &refused, why);
        }
        retention_release_block_pages(heap, size + limit / 16, WORK_UNBOUNDED);
    } else {
        if (collects && major_may_help(heap)) {
            task_run(heap, &refused, (task){TASK_WHOLE_MAJOR, .why = why});
        }
        task_run(heap, &refused, (task){.kind = TASK_RELEASE_ALL});
    }
    pools_use_every_cell(&heap->graph.space);
    turn_end(heap, &refused);
}

void scheduler_make_room_in_place(gc_heap *heap) {
    turn refused = {.who = BY_REQUEST};
    task_run(heap, &refused, (task){.kind = TASK_PARK_THREADS});
    task_run(heap, &refused, (task){TASK_DECREMENTS, .budget = WORK_UNBOUNDED});
    task_run(heap, &refused, (task){.kind = TASK_RELEASE_ALL});
    pools_use_every_cell(&heap->graph.space);
    turn_end(heap, &refused);
}

/* ---- Other calls. */

/* In a shared heap what is overdue waits for the next thread that takes the lock, unless this call owes much.
 */
static void catch_up(gc_heap *heap, turn current) {
    if (is_shared(heap) && current.extra_marking == 0) {
        return;
    }
    read_ledger(heap);
    if (is_shared(heap)) {
        pay_share_in_steps(heap, current.extra_marking);
        return;
    }
    take_turn(heap, &current);
    if (!current.done) {
        plan_grant(heap, &heap->mutator);
    }
}

void scheduler_catch_up(gc_heap *heap) {
    catch_up(heap, (turn){.who = BY_OTHER_CALL});
}

void scheduler_scope_ended(gc_heap *heap) {
    if (stack_is_counted(heap->mutator.stacks.current)) {
        budget_state *const budget = &mutator_of_call(&heap->mutator)->budget;
        budget_note_scope_end(budget);
        if (stretch_note_scope_end(&heap->scheduler->stretch, budget_young_bytes(budget))) {
            budget_bring_minor_forward(budget);
        }
    }
    catch_up(heap, (turn){BY_OTHER_CALL, .has_ended_scope = true});
}

/* External bytes count towards the old generation's debts at once, and in a shared heap also towards the
 * thread's minor. */
void scheduler_after_external(gc_heap *heap, size_t bytes) {
    budget_charge(&heap->mutator.budget, bytes, bytes);
    if (heap->mutator.caller) {
        budget_charge(&heap->mutator.caller->budget, bytes, 0);
        epochs_note_external(heap, bytes);
        free_before_large(heap, bytes, 0);
    }
    const work_units share = large_share(heap, bytes);
    catch_up(heap, (turn){BY_OTHER_CALL, .extra_marking = share});
    plan_leave_external_share(heap, heap_phase(heap) == PHASE_SWEEP ? share : 0);
}

void scheduler_after_arming(gc_heap *heap, bool is_armed) {
    thread_state *const thread = thread_of_call(heap);
    if (!is_armed) {
        trigger_note_arming(&heap->scheduler->trigger, heap, false);
        return;
    }
    count_arming(heap);
    budget_charge(&mutator_of_call(&heap->mutator)->budget, BYTES_PER_ARMING, 0);
    if (thread) {
        thread_set_finalizers_made(thread, thread->finalizers_made + 1);
    } else {
        budget_renew(&heap->mutator.budget);
    }
}

/* Without a budget the thread has a minor or a turn to take first. */
bool scheduler_try_arming(thread_state *thread) {
    budget_state *const budget = &thread->mutator.budget;
    if (budget->left->bytes <= 0 || thread_turn_is_due(thread)) {
        return false;
    }
    thread_note_arming(thread);
    budget_charge(budget, BYTES_PER_ARMING, 0);
    budget_renew(budget);
    return true;
}

void scheduler_note_refusal(gc_heap *heap, size_t size) {
    pressure_note_refusal(&heap->scheduler->pressure, heap, size);
    if (thread_of_call(heap)) {
        thread_set_refused(thread_of_call(heap), true);
    } else {
        read_and_grant(heap);
    }
}

/* What many threads have dropped must not all fall to one request. A share grows with the backlog, so that
 * this levels off. */
static size_t share_of_finalizers(const gc_heap *heap) {
    enum { SHARE_MIN = 512, SHARES = 8 };
    return registry_of(heap)->count > 1 ? max_size(finalizers_pending(&heap->finalizers) / SHARES, SHARE_MIN)
                                        : SIZE_MAX;
}

void scheduler_run_some_finalizers(gc_heap *heap) {
    throttle_thread(&heap->scheduler->throttle, &heap->scheduler->pressure, heap, AT_SCOPE_END);
    finalizers_run_some(&heap->finalizers, &heap->mutator, share_of_finalizers(heap));
}

size_t scheduler_run_finalizers(gc_heap *heap, size_t most) {
    throttle_after_refusal(&heap->scheduler->throttle, heap);
    return finalizers_run(&heap->finalizers, &heap->mutator, most);
}

void scheduler_note_move_advised(gc_heap *heap, size_class class_index) {
    retention_drain_sparse_blocks(&heap->scheduler->retention, heap, class_index);
}

void scheduler_before_weak_read(gc_heap *heap) {
    if (UNLIKELY(trigger_note_weak_read(&heap->scheduler->trigger, heap)) &&
        !plan_nursery_is_stretched(heap)) {
        turn reading = {.who = BY_REQUEST};
        task_run(heap, &reading, (task){.kind = TASK_WEAK_TRIAL});
        turn_end(heap, &reading);
    }
}

void scheduler_count_every_hold(gc_heap *heap) {
    epochs_stop_all(heap, KEEPING_ALL);
    mutator_flush_links(&heap->mutator);
    roots_flush(&heap->mutator.roots);
    heap_flush_labels(heap);
}

/* A removal that came before its link is done only when two epochs have ended. */
void scheduler_await_links(gc_heap *heap, const node *parent) {
    if (node_is_old(parent)) {
        epochs_synchronize(heap);
    }
}

void scheduler_promote_all(gc_heap *heap) {
    task_run_alone(heap, (task){.kind = TASK_PROMOTE_ALL});
}

static void hand_over_own_log(gc_heap *heap) {
    if (thread_of_call(heap)) {
        thread_hand_over(thread_of_call(heap));
    }
}

gc_statistics scheduler_statistics(gc_heap *heap) {
    owned_report(&heap->mutator.owned, &heap->graph.usage);
    hand_over_own_log(heap);
    return plan_statistics(heap);
}

void scheduler_export_statistics(gc_heap *heap) {
    plan_export_statistics(heap);
}

/* ---- Spare time: gc_step, and the library's thread. */

static void fault_pages_ahead(gc_heap *heap) {
    const extent pages = retention_take_pages_ahead(&heap->scheduler->retention, heap);
    registry_unlock(registry_of(heap), ON_ANY_THREAD);
    if (pages.address) {
        system_populate(pages.address, pages.capacity);
    }
    registry_lock(registry_of(heap));
    retention_give_pages_ahead(&heap->scheduler->retention, heap);
}

/* Each step is a pause of its own. Finalizers are the program's code, and so are none. */
static void take_step(gc_heap *heap, asker who, task next) {
    turn step = {.who = who};
    if (next.kind == TASK_FINALIZE) {
        plan_note_task(heap, &step, next.kind);
        finalizers_run_some(&heap->finalizers, &heap->mutator, share_of_finalizers(heap));
    } else if (next.kind == TASK_FAULT_AHEAD) {
        fault_pages_ahead(heap);
    } else {
        if (next.kind == TASK_END_PERIOD) {
            epochs_synchronize(heap);
        }
        run_or_wait(heap, &step, next);
        turn_end(heap, &step);
    }
    if (is_shared(heap)) {
        threads_yield_lock(heap, 0);
    }
    read_ledger(heap);
}

bool scheduler_step(gc_heap *heap, uint64_t budget_us) {
    const turn asking = {.who = BY_GC_STEP};
    epochs_release_reserve(heap);
    read_ledger(heap);
    task next = plan_next(heap, &asking);
    /* The program may have broken off its last loop, and then this call starts another. */
    if (!next.kind) {
        plan_note_end_of_steps(heap);
        next = plan_next(heap, &asking);
    }
    if (!next.kind) {
        plan_grant(heap, &heap->mutator);
        return false;
    }
    /* The steps of a shared heap are short, and it takes many to make a slice. The start of a major fills a
     * slice, unless a large stepsize has asked for longer ones. */
    const work_units slice = policy_slice(&heap->options);
    size_t least_steps = slice / policy_step(&heap->options);
    bool goes_on = true;
    for (const nanoseconds started = clock_now(); next.kind && goes_on; next = plan_next(heap, &asking)) {
        take_step(heap, BY_GC_STEP, next);
        least_steps = excess(least_steps, 1);
        goes_on = (next.kind == TASK_START_MAJOR && heap->scheduler->ledger.pace.slice_max > slice) ||
                  (budget_us == 0 ? least_steps > 0 : (clock_now() - started) / MICROSECOND < budget_us);
    }
    if (!next.kind) {
        plan_note_end_of_steps(heap);
    }
    plan_grant(heap, &heap->mutator);
    plan_export_statistics(heap);
    return next.kind != TASK_NONE;
}

int scheduler_timeout(gc_heap *heap) {
    hand_over_own_log(heap);
    const int timeout = plan_timeout(heap, BY_GC_STEP);
    const bool is_left_to_background =
        option_of(heap, GC_OPT_BACKGROUND) && !finalizers_are_due(&heap->finalizers);
    return is_left_to_background && timeout >= 0 && timeout < FINALIZER_POLL_MS ? FINALIZER_POLL_MS : timeout;
}

static void *run_background(void *argument) {
    gc_heap *const heap = argument;
    registry_state *const registry = registry_of(heap);
    /* A handler that runs here must not make this thread one of the program's. */
    thread_set_chosen(true);
    registry_lock(registry);
    while (background_is_this_thread(registry)) {
        read_ledger(heap);
        const task next = plan_next(heap, &(turn){.who = BY_BACKGROUND});
        if (next.kind) {
            take_step(heap, BY_BACKGROUND, next);
            plan_note_progress(heap);
        } else {
            plan_export_statistics(heap);
            background_sleep(registry, heap, plan_timeout(heap, BY_BACKGROUND));
            threads_yield_lock(heap, 0);
        }
        if (callbacks_are_queued()) {
            registry_unlock(registry, ON_ANY_THREAD);
            registry_lock(registry);
        }
    }
    registry_unlock(registry, ON_ANY_THREAD);
    return NULL;
}

/* If the thread cannot be started, the heap goes on without. */
static gc_error start_or_stop_background(gc_heap *heap) {
    registry_state *const registry = registry_of(heap);
    if (!option_of(heap, GC_OPT_BACKGROUND)) {
        background_stop(registry, heap, false);
        return GC_OK;
    }
    const int failure =
        registry->background.is_running ? 0 : background_start(registry, heap, run_background);
    if (!failure) {
        return GC_OK;
    }
    heap_turn_off(heap, GC_OPT_BACKGROUND);
    return report(&heap->graph.errors, GC_ERR_NO_MEMORY, "background=on",
                  "the thread cannot be started, so the option is off: %s", strerror(failure));
}

/* ---- The lock of a shared heap. */

void scheduler_lock(gc_heap *heap, thread_state *thread) {
    KEEP_ERRNO;
    scheduler_state *const scheduler = heap->scheduler;
    thread_collect_and_renew(thread);
    threads_lock(heap, thread);
    turn holder = {.who = BY_LOCK_HOLDER};
    take_turn(heap, &holder);
    if (holder.done) {
        plan_note_progress(heap);
        if (plan_has_background_work(heap)) {
            background_wake(registry_of(heap));
        }
        throttle_thread(&scheduler->throttle, &scheduler->pressure, heap, AT_ANY_CALL);
        /* Cells that have just been freed are the best to have, so the thread's supplies come last. */
        retention_trim_supplies(&scheduler->retention, heap, plan_minor(heap).forced,
                                trigger_likely_live(&scheduler->trigger, heap, scheduler->ledger.has_backlog),
                                policy_step(&heap->options));
        retention_renew_stock(heap, scheduler->pressure.leeway / registry_of(heap)->count);
        thread_end_turn(thread, max_size(heap->threads->bytes_per_hold, 1));
    }
    if (thread->accounts.records.missed) {
        record_cache_refill(&thread->accounts.records, &heap->graph.space);
    }
}

void scheduler_unlock(gc_heap *heap) {
    KEEP_ERRNO;
    const background_thread *const background = &registry_of(heap)->background;
    if (heap->mutator.caller) {
        if (UNLIKELY(background->is_wanted && !background->is_running)) {
            start_or_stop_background(heap);
        }
        plan_grant(heap, heap->mutator.caller);
    }
    if (heap->scheduler->trigger.requested) {
        background_wake(registry_of(heap));
    }
    threads_unlock(heap);
}

void scheduler_after_thread_end(gc_heap *heap) {
    turn holder = {.who = BY_LOCK_HOLDER};
    task_run(heap, &holder, (task){.kind = TASK_HAND_OVER});
    count_reported_armings(heap);
    take_turn(heap, &holder);
    plan_note_progress(heap);
}

void scheduler_after_fork(gc_heap *heap) {
    ownership_note_taken(&heap->ownership, -(ptrdiff_t)ownership_taken(&heap->ownership));
    retention_give_pages_ahead(&heap->scheduler->retention, heap);
}

/* ---- Options and handlers. */

void scheduler_start(gc_heap *heap) {
    trigger_start(&heap->scheduler->trigger);
    retention_start(&heap->scheduler->retention, heap);
    pressure_start(&heap->scheduler->pressure, heap);
}

gc_error scheduler_set_options(gc_heap *heap, const settings *options) {
    scheduler_state *const scheduler = heap->scheduler;
    if (keeps_labels(heap) && !options_keep_labels(options)) {
        epochs_stop_all(heap, KEEPING_ALL);
    }
    mutator_flush_links(&heap->mutator);
    /* No node is young in incremental mode. */
    if (options->value[GC_OPT_MODE] == GC_INCREMENTAL && !is_incremental(heap) && !is_shared(heap) &&
        heap_size_of(heap).objects > 0) {
        scheduler_promote_all(heap);
    }
    heap_set_options(heap, options);
    read_ledger(heap);
    trigger_note_options(&scheduler->trigger, heap);
    pressure_note_options(&scheduler->pressure, heap);
    plan_thresholds(heap);
    if (major_is_under_way(&heap->graph.marks)) {
        ledger_pace_major(&scheduler->ledger, heap, trigger_pace(&scheduler->trigger, heap));
    }
    plan_grant(heap, &heap->mutator);
    plan_export_statistics(heap);
    if (!is_shared(heap)) {
        return GC_OK;
    }
    /* Each thread then gets new terms at its next call. */
    registry_request_stop_of_all(registry_of(heap));
    background_wake(registry_of(heap));
    return start_or_stop_background(heap);
}

/* Threads that run their minors without the lock have to stop that. */
void scheduler_observe(gc_heap *heap, collection_observer observer) {
    statistics_observe(heap, observer);
    if (is_shared(heap)) {
        registry_request_stop_of_all(registry_of(heap));
    }
}

typedef struct {
    pressure_handler handler;
    void *context;
    size_t excess;
} pressure_arguments;

static void call_with_arguments(void *argument) {
    const pressure_arguments *const call = argument;
    call->handler(call->excess, call->context);
}

/* The handler runs as if it were a finalizer. */
static void call_pressure_handler(gc_heap *heap) {
    pressure_state *const pressure = &heap->scheduler->pressure;
    pressure_arguments call = {pressure->relief.handler, pressure->relief.context,
                               pressure_begin_relief(pressure, heap)};
    if (call.excess == 0) {
        return;
    }
    KEEP_ERRNO;
    statistics_add_pressure_call(heap, call.excess);
    finalizers_call_as_one(&heap->finalizers, &heap->mutator, call_with_arguments, &call);
    hand_over_own_log(heap);
    pressure_end_relief(pressure, heap);
}

void scheduler_on_pressure(gc_heap *heap, pressure_handler handler, void *context) {
    pressure_set_handler(&heap->scheduler->pressure, heap, handler, context, call_pressure_handler);
}
