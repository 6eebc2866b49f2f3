/* The common calls take no lock, but for one now and then to get more room or to do the collector's work. */
#include "calls/call.h"
#include "memory/system.h"

#include "rules.h"

#include <stdlib.h>

enum { CALLS = 100000 };

/* The first round makes whatever is made only once. Returns how many objects the second has promoted. */
static uint64_t require_few_locks(void (*call)(void), size_t calls_per_lock) {
    gc_statistics before = {0};
    for (int round = 0; round < 2; round++) {
        before = gc_stats();
        for (size_t i = 0; i < CALLS; i++) {
            gc_enter();
            call();
            gc_leave();
        }
    }
    const gc_statistics after = gc_stats();
    /* Under a sanitizer every allocation takes the lock. */
    require(poison_is_watched() || after.locks - before.locks <= CALLS / calls_per_lock);
    return poison_is_watched() ? 0 : after.promoted_objects - before.promoted_objects;
}

static NEVER_INLINE void build_list_at_tail(void) {
    pair *head = NULL;
    pair **tail = &head;
    for (int i = 0; i < 3; i++) {
        gc_assign(tail, gc_new(pair));
        tail = &(*tail)->left;
    }
    require(head->left->left);
}

static void a_local_takes_no_lock_and_promotes_little(void) {
    require(require_few_locks(build_list_at_tail, 100) < CALLS / 100);
}

static NEVER_INLINE void keep_list_in_deep_local(void) {
    pair *locals[2048];
    gc_enter();
    gc_assign(&locals[0], gc_new(pair));
    for (int i = 0; i < 20; i++) {
        pair *const head = gc_new(pair);
        gc_assign(&head->left, locals[0]);
        gc_assign(&locals[0], head);
    }
    gc_leave();
}

static void the_local_of_a_function_that_has_returned_promotes_nothing(void) {
    enum { ROUNDS = 200 };
    const uint64_t before = gc_stats().promoted_objects;
    for (int i = 0; i < ROUNDS; i++) {
        keep_list_in_deep_local();
        make_garbage(20000);
    }
    require(poison_is_watched() || gc_stats().promoted_objects - before < 5 * (uint64_t)ROUNDS);
}

static pair **lent_local;

/* Far enough apart to lie in every shard of the table of roots. */
enum { SPREAD_FIELDS = 2000, SPREAD = 32 };
static pair *spread[SPREAD_FIELDS][SPREAD];

static void assign_spread_globals(pair *now) {
    for (size_t i = 0; i < SPREAD_FIELDS; i++) {
        gc_assign(&spread[i][0], now);
    }
}

/* The thread has all that it would need to make a root in the table without the lock. */
static void assign_lent_local(size_t index) {
    (void)index;
    pair *const made = gc_new(pair);
    assign_spread_globals(made);
    gc_assign(&spread[0][0], NULL);
    gc_assign(lent_local, made);
    assign_spread_globals(NULL);
}

static void have_local_assigned(pair **local) {
    helper other;
    lent_local = local;
    helper_start(&other, assign_lent_local, 0);
    helper_join(&other);
}

/* The first comes before this thread has any local with a root. */
static void another_thread_may_assign_a_local(void) {
    pair *locals[2] = {NULL, NULL};
    have_local_assigned(&locals[0]);
    gc_assign(&locals[1], gc_new(pair));
    gc_assign(&locals[0], gc_new(pair));
    gc_scope_clear();
    require(objects_after_collection() == 2);
    gc_assign(&locals[1], gc_new(pair));
    gc_scope_clear();
    have_local_assigned(&locals[1]);
    require(objects_after_collection() == 2 && gc_owns(locals[0]) && gc_owns(locals[1]));
    gc_assign(&locals[0], NULL);
    gc_assign(&locals[1], NULL);
    gc_scope_clear();
    require(objects_after_collection() == 0);
}

static void the_scope_holds_what_a_local_has_lost(void) {
    pair *local = NULL;
    gc_assign(&local, gc_new(pair));
    const pair *const lost = local;
    gc_scope_clear();
    gc_assign(&local, NULL);
    require(objects_after_collection() == 1 && gc_owns(lost));
}

static pair *lasting;

static pair *global;

static void assign_global(void) {
    gc_assign(&global, global ? NULL : lasting);
}

enum { REPLIES = 4 * CALLS };
static pair **replies;

/* Each field is new to the heap. */
static void assign_in_malloc_memory(void) {
    static size_t next;
    gc_assign(&replies[next], lasting);
    gc_assign(&replies[next / 2], NULL);
    next++;
}

static void a_global_or_malloc_memory_takes_no_lock(void) {
    lasting = gc_calloc(1, sizeof *lasting, GC_ROOT, NULL);
    replies = (pair **)calloc(REPLIES, sizeof(pair *));
    require_few_locks(assign_global, 100);
    require_few_locks(assign_in_malloc_memory, 25);
    gc_link(GC_ROOT, lasting, NULL);
    gc_assign(&global, gc_new(pair));
    gc_scope_clear();
    require(objects_after_collection() == 2);
    for (size_t i = 0; i < REPLIES; i++) {
        gc_assign(&replies[i], NULL);
    }
    gc_scope_clear();
    const pair *const lost = global;
    gc_assign(&global, NULL);
    require(objects_after_collection() == 1 && gc_owns(lost));
    gc_scope_clear();
    require(objects_after_collection() == 0 && gc_heap_current()->handles.count < 1000);
    free((void *)replies);
}

static void a_thread_keeps_few_of_the_roots_that_it_has_ended(void) {
    assign_spread_globals(gc_new(pair));
    for (size_t i = 0; i < SPREAD_FIELDS; i++) {
        gc_assign(&spread[i][0], NULL);
        require(current_thread->mutator.roots.blank_count <= CHANGED_ROOTS_MAX);
    }
}

static void assign_lasting(void) {
    gc_assign(&global, lasting);
}

/* A call that has assigned a global may keep the lock for a long time. */
static void a_global_is_assigned_while_its_last_user_has_the_lock(void) {
    lasting = gc_calloc(1, sizeof *lasting, GC_ROOT, NULL);
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(assign_lasting);
    pair *const replaced = gc_new(pair);
    if (!poison_is_watched()) {
        LOCK_IF_SHARED;
        gc_assign(&global, replaced);
        have_helper(assign_lasting);
    }
    end_errands(&other);
    gc_scope_clear();
    require(objects_after_collection() == 1);
    gc_assign(&global, NULL);
}

static pair *contested;

static void require_root_and_field_agree(bool is_waiting) {
    (void)is_waiting;
    root_shard *const shard = root_shard_of(&gc_heap_current()->root_table, (const void *)&contested);
    const gc_handle *const root =
        shard->is_taken ? NULL : table_get(&shard->roots, key_of_field((const void *)&contested)).pointer;
    require(!root || root->wanted == node_before(contested));
}

/* So the last writer wins, should a program let its threads race. */
static void a_global_is_written_while_its_shard_is_taken(void) {
    interleaving_hook = require_root_and_field_agree;
    for (size_t i = 0; i < 3; i++) {
        gc_assign(&contested, gc_new(pair));
    }
    interleaving_hook = NULL;
    gc_assign(&contested, NULL);
}

static _Thread_local size_t steps_until_pause;

static void pause_at_chosen_step(bool is_waiting) {
    if (!is_waiting && steps_until_pause > 0 && --steps_until_pause == 0) {
        sem_post(&to_main);
        sem_wait(&to_helper);
    }
}

static void assign_lent_local_with_pause(size_t step) {
    assign_spread_globals(lasting);
    gc_assign(&spread[0][0], NULL);
    report_holds();
    steps_until_pause = step;
    gc_assign(lent_local, lasting);
    sem_post(&to_main);
    sem_wait(&to_helper);
    assign_spread_globals(NULL);
}

static void assign_own_first_local_meanwhile(size_t step) {
    _Alignas(2 * sizeof(pair *)) pair *locals[2] = {NULL, NULL};
    helper other;
    lent_local = &locals[0];
    helper_start(&other, assign_lent_local_with_pause, step);
    sem_wait(&to_main);
    gc_assign(&locals[1], lasting);
    sem_post(&to_helper);
    sem_wait(&to_main);
    gc_assign(&locals[0], NULL);
    gc_assign(&locals[1], NULL);
    sem_post(&to_helper);
    helper_join(&other);
}

/* Two tiers begin, and one ends, before the helper comes to take the shard. */
static void a_local_is_assigned_while_its_thread_gets_its_first_root(void) {
    enum { STEPS_BEFORE_SHARD = 6 };
    lasting = gc_calloc(1, sizeof *lasting, GC_ROOT, NULL);
    interleaving_hook = pause_at_chosen_step;
    if (!poison_is_watched()) {
        helper owner;
        helper_start(&owner, assign_own_first_local_meanwhile, STEPS_BEFORE_SHARD);
        helper_join(&owner);
    }
    interleaving_hook = NULL;
    gc_link(GC_ROOT, lasting, NULL);
    gc_scope_clear();
    require(objects_after_collection() == 0);
}

enum { NEIGHBOURS = 4 };
static pair *neighbours[NEIGHBOURS * 8];

static void assign_own_neighbours(size_t index) {
    for (size_t i = 0; i < CALLS; i++) {
        GC_SCOPE;
        pair **const field = &neighbours[i % 8 * NEIGHBOURS + index];
        require(!*field || gc_owns(*field));
        gc_assign(field, *field && i % 3 ? NULL : gc_new(pair));
    }
    for (size_t i = 0; i < 8; i++) {
        gc_assign(&neighbours[i * NEIGHBOURS + index], NULL);
    }
}

static void threads_assign_neighbouring_globals(void) {
    crowd_run(NEIGHBOURS, assign_own_neighbours);
    require(objects_after_collection() == 0);
}

static void hold_and_release(void) {
    gc_handle *const handle = gc_hold(lasting, "reply");
    require(gc_handle_get(handle) == lasting);
    gc_release(handle);
}

static void a_hold_takes_no_lock(void) {
    lasting = gc_calloc(1, sizeof *lasting, GC_ROOT, NULL);
    require_few_locks(hold_and_release, 25);
    gc_handle *const kept = gc_hold(gc_new(pair), "kept");
    gc_link(GC_ROOT, lasting, NULL);
    gc_scope_clear();
    require(objects_after_collection() == 1 && gc_stats().handles == 1);
    gc_release(kept);
    require(objects_after_collection() == 0 && gc_stats().handles == 0);
}

enum { COPIED = 40 };
static void *originals[COPIED];

static void copy_pointers(void) {
    static size_t copies;
    const size_t count = 1 + copies++ % COPIED;
    gc_copy(gc_calloc(count, sizeof(void *), NULL, NULL), (const void *)originals, count);
}

static void a_copy_takes_no_lock(void) {
    gc_enter();
    for (size_t i = 0; i < COPIED; i++) {
        originals[i] = gc_new(pair);
    }
    require_few_locks(copy_pointers, 50);
    void *const few = gc_calloc(2, sizeof(void *), NULL, NULL);
    void *const many = gc_calloc(10, sizeof(void *), NULL, NULL);
    gc_copy(few, (const void *)originals, 2);
    gc_copy(many, (const void *)(originals + 2), 10);
    gc_leave(few, many);
    require(objects_after_collection() == 2 + 12);
}

static gc_stack *coroutine;

static void resume_and_yield(void) {
    require(gc_stack_use(coroutine) == NULL);
    gc_enter();
    (void)gc_new(pair);
    gc_leave();
    require(gc_stack_use(NULL) == coroutine);
}

static void a_switch_of_stacks_takes_no_lock(void) {
    coroutine = gc_stack_new();
    require_few_locks(resume_and_yield, 100);
    gc_stack_use(coroutine);
    (void)gc_new(pair);
    gc_stack_use(NULL);
    require(gc_stats().scope_entries == 1 && objects_after_collection() == 1);
    gc_stack_free(coroutine);
    require(gc_stats().scope_entries == 0 && objects_after_collection() == 0);
}

enum { RESUMES = 4000 };

static void resume_and_keep_one(void) {
    gc_stack_use(coroutine);
    (void)gc_new(pair);
    gc_stack_use(NULL);
}

static void take_every_other_turn(size_t index) {
    (void)index;
    for (size_t i = 0; i < RESUMES / 2; i++) {
        sem_wait(&to_helper);
        resume_and_keep_one();
        sem_post(&to_main);
    }
}

static void a_stack_that_moves_between_threads_seldom_takes_the_lock(void) {
    coroutine = gc_stack_new();
    const uint64_t before = gc_stats().locks;
    helper other;
    helper_start(&other, take_every_other_turn, 0);
    for (size_t i = 0; i < RESUMES / 2; i++) {
        resume_and_keep_one();
        sem_post(&to_helper);
        sem_wait(&to_main);
    }
    helper_join(&other);
    require(poison_is_watched() || gc_stats().locks - before < RESUMES / 4);
    require(objects_after_collection() == RESUMES);
    gc_stack_free(coroutine);
    require(objects_after_collection() == 0);
}

static void keep_coroutine_current(size_t index) {
    (void)index;
    gc_stack_use(coroutine);
    (void)gc_new(pair);
    sem_post(&to_main);
    sem_wait(&to_helper);
    require(gc_stack_use(NULL) == NULL);
}

static void a_stack_is_taken_from_a_thread_that_has_left_it_current(void) {
    coroutine = gc_stack_new();
    helper other;
    helper_start(&other, keep_coroutine_current, 0);
    sem_wait(&to_main);
    (void)gc_stats();
    resume_and_keep_one();
    sem_post(&to_helper);
    helper_join(&other);
    require(objects_after_collection() == 2);
}

const rule unlocked_rules[] = {RULE(another_thread_may_assign_a_local),
                               RULE(the_scope_holds_what_a_local_has_lost),
                               RULE(a_stack_is_taken_from_a_thread_that_has_left_it_current),
                               RULE(a_switch_of_stacks_takes_no_lock),
                               RULE(a_stack_that_moves_between_threads_seldom_takes_the_lock),
                               RULE(a_local_takes_no_lock_and_promotes_little),
                               RULE(the_local_of_a_function_that_has_returned_promotes_nothing),
                               RULE(a_global_or_malloc_memory_takes_no_lock),
                               RULE(a_thread_keeps_few_of_the_roots_that_it_has_ended),
                               RULE(a_global_is_assigned_while_its_last_user_has_the_lock),
                               RULE(a_global_is_written_while_its_shard_is_taken),
                               RULE(a_local_is_assigned_while_its_thread_gets_its_first_root),
                               RULE(threads_assign_neighbouring_globals),
                               RULE(a_hold_takes_no_lock),
                               RULE(a_copy_takes_no_lock),
                               {0}};
