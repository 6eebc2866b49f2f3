#include "calls/host.h"

#include "base/thread.h"
#include "calls/destroy.h"
#include "inspect/shadow.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* About what a small heap touches of its hosted_heap. A large one adds a thousandth of its size. */
static const size_t host_touched_bytes = 48 * KIB;

static pthread_mutex_t hosts_lock = PTHREAD_MUTEX_INITIALIZER;
static list hosts;
static uint64_t heaps_made;
/* The default heap if gengc::make has started it, and no gc_init has taken it. It is only compared. */
static _Atomic(gc_heap *) implicit_heap;

/* ---- The list of all heaps. */

/* A control block has room for only the low bits of a serial number. */
static uint32_t home_of(uint64_t serial) {
    return (uint32_t)(serial & UINT64_MAX >> GENGC_HOME_SHIFT);
}

static bool home_is_taken(uint64_t serial) {
    list_link *link = home_of(serial) == serial ? NULL : hosts.first;
    while (link && home_of(CONTAINER_OF(link, hosted_heap, in_list)->serial) != home_of(serial)) {
        link = link->next;
    }
    return link || home_of(serial) == 0;
}

static void list_host(hosted_heap *host) {
    pthread_mutex_lock(&hosts_lock);
    do {
        host->serial = ++heaps_made;
    } while (home_is_taken(host->serial));
    ownership_init(&host->heap.ownership, &host->heap.mutator, home_of(host->serial));
    list_push_back(&hosts, &host->in_list);
    pthread_mutex_unlock(&hosts_lock);
}

heap_sample *hosts_copy_statistics(size_t *count) {
    pthread_mutex_lock(&hosts_lock);
    *count = 0;
    for (const list_link *link = hosts.first; link; link = link->next) {
        ++*count;
    }
    heap_sample *const samples = calloc(*count + 1, sizeof *samples);
    heap_sample *next = samples;
    for (list_link *link = hosts.first; link && next; link = link->next, next++) {
        const hosted_heap *const host = CONTAINER_OF(link, hosted_heap, in_list);
        next->serial = host->serial;
        memcpy(next->name, host->name, sizeof next->name);
        next->figures = statistics_read_exported(&host->statistics);
    }
    pthread_mutex_unlock(&hosts_lock);
    return samples;
}

/* The locks of heaps come before those of the list of heaps, of reports and of jemalloc, which their holders
 * may need. */
static void before_fork(void) {
    events_hold_for_fork();
    sharing_before_fork();
    proof_lock();
    ownership_lock();
    pthread_mutex_lock(&hosts_lock);
    report_lock();
    events_before_fork();
    source_lock();
}

static void after_fork(bool is_child) {
    source_unlock();
    events_after_fork(is_child);
    report_unlock();
    pthread_mutex_unlock(&hosts_lock);
    ownership_unlock();
    proof_unlock();
    sharing_after_fork(is_child);
}

static void after_fork_in_parent(void) {
    after_fork(false);
}

static void after_fork_in_child(void) {
    machine_stacks_note_fork();
    after_fork(true);
}

/* A child has only the thread that forked. A lock that another thread held would stay locked in it for
 * ever. */
__attribute__((constructor)) static void survive_fork(void) {
    source_start();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* ---- One heap. */

static size_t host_size(void) {
    return round_up(sizeof(hosted_heap), SYSTEM_PAGE_ALIGNMENT);
}

static void free_shell(gc_heap *heap) {
    source_free(host_of(heap), host_size());
}

static void bury(gc_heap *heap) {
    graph_destroy(&heap->graph);
    shell_release(&host_of(heap)->shell);
}

/* Leaves the memory for `bury`. */
static void dissolve(hosted_heap *host) {
    atomic_compare_exchange_strong(&implicit_heap, &(gc_heap *){&host->heap}, NULL);
    if (host->serial) {
        pthread_mutex_lock(&hosts_lock);
        list_remove(&hosts, &host->in_list);
        pthread_mutex_unlock(&hosts_lock);
    }
    heap_destroy(&host->heap);
    poison_remove_leak_root((const void *)&host->context, sizeof host->context);
}

static void destroy(hosted_heap *host) {
    dissolve(host);
    bury(&host->heap);
}

/* Most of the struct is the sparse tables of the address map. It takes whole pages, and no huge ones, so that
 * only what is touched becomes resident. In a process that locks its memory, all of it is. */
static hosted_heap *allocate_host(void) {
    hosted_heap *const host = source_alloc(host_size(), SYSTEM_PAGE_ALIGNMENT);
    if (!host) {
        return NULL;
    }
    system_use_huge_pages(host, host_size(), false);
    const bool is_locked = !system_discard(host, host_size());
    host->shell = (heap_shell){&host->heap, free_shell, .keepers = 1, .phase = SHELL_OPEN};
    poison_add_leak_root((const void *)&host->context, sizeof host->context);
    if (!heap_init(&host->heap, &host->statistics, &host->threads, &host->scheduler)) {
        destroy(host);
        return NULL;
    }
    pages_change_apart(&host->heap.graph.space.pages, 0, is_locked ? host_size() : host_touched_bytes);
    return host;
}

static void offer_as_default(gc_heap *heap) {
    if (host_of(heap)->is_from_init && is_shared(heap)) {
        shell_offer_as_default(&host_of(heap)->shell);
    }
}

void host_note_init(gc_heap *heap) {
    host_of(heap)->is_from_init = true;
    offer_as_default(heap);
}

bool host_offer_implicit(gc_heap *heap) {
    host_note_init(heap);
    const bool is_default = current_heap_join_anew() && current_heap() == heap;
    if (is_default) {
        implicit_heap = heap;
    }
    return is_default;
}

/* The thread chooses the heap within a guest's call, so that no other thread ends it first. */
gc_heap *host_take_implicit(void) {
    if (!implicit_heap || syscall(SYS_gettid) != getpid() || !current_heap_join_anew() ||
        !current_heap_reach(true)) {
        return NULL;
    }
    gc_heap *const heap = current_heap();
    const bool is_taken = atomic_compare_exchange_strong(&implicit_heap, &(gc_heap *){heap}, NULL);
    if (is_taken) {
        attachment_enter(heap);
        thread_set_chosen(true);
    }
    guest_end_call();
    return is_taken ? heap : NULL;
}

gc_heap *heap_for_unlocked_call(const char *call) {
    if (!current_heap_reach(true)) {
        return heap_for_call(call);
    }
    if (current_heap_may_end()) {
        guest_end_call();
    }
    return current_heap();
}

static gc_error share(gc_heap *heap, const char *call) {
    if (heap->mutator.guards.destroyed.address) {
        return report(&heap->graph.errors, GC_ERR_STATE, call, "a destructor cannot make its heap shared");
    }
    if (host_of(heap)->is_ending) {
        return report(&heap->graph.errors, GC_ERR_STATE, call,
                      "the heap is ending, and cannot be made shared");
    }
    if (!current_heap_share(heap)) {
        return report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "out of memory for sharing the heap");
    }
    const bool has_fence = registry_of(heap)->fence == FENCE_BY_KERNEL;
    ownership_add_flags(&heap->ownership, GENGC_SHARED | (has_fence ? 0 : GENGC_SUSPECTED));
    offer_as_default(heap);
    return GC_OK;
}

gc_error host_configure(gc_heap *heap, const char *call, settings options) {
    if (is_shared(heap) && !options.value[GC_OPT_SHARED]) {
        return report(&heap->graph.errors, GC_ERR_OPTION, call,
                      "option shared: it is on, and cannot be turned off");
    }
    options.value[GC_OPT_SHARED] |= options.value[GC_OPT_BACKGROUND];
    const gc_error sharing = options.value[GC_OPT_SHARED] && !is_shared(heap) ? share(heap, call) : GC_OK;
    if (sharing != GC_OK) {
        return sharing;
    }
    const bool was_verified = option_of(heap, GC_OPT_VERIFY);
    const gc_error outcome = scheduler_set_options(heap, &options);
    if (!option_of(heap, GC_OPT_VERIFY)) {
        shadows_drop_all(heap);
    } else if (!was_verified && heap_size_of(heap).objects + registry_of(heap)->count > 0) {
        scheduler_count_every_hold(heap);
        shadows_check_all(heap, call);
    }
    observe_as_options_ask(heap, &host_of(heap)->observation);
    pthread_mutex_lock(&hosts_lock);
    memcpy(host_of(heap)->name, options.name, sizeof options.name);
    pthread_mutex_unlock(&hosts_lock);
    return outcome;
}

#ifdef GENGC_PLUGIN
/* A plugin's heaps are freed when dlclose unmaps it, after its own destructors. They are not when the process
 * exits, since other threads may still be using them. Destructors and atexit handlers both run in either
 * case, and their order tells the two apart:
 *
 *   exit     atexit handlers, destructors, destructors with a priority
 *   dlclose  destructors, atexit handlers, destructors with a priority */
static atomic_bool watches_for_unload;
static bool handlers_have_run;
static bool is_unloading;

static void note_handlers(void) {
    handlers_have_run = true;
}

__attribute__((destructor)) static void note_destructors(void) {
    is_unloading = !handlers_have_run;
}

/* No finalizer runs, since the plugin's destructors have by now ended whatever one would use. */
__attribute__((destructor(101))) static void free_all_heaps(void) {
    if (!is_unloading || !watches_for_unload) {
        return;
    }
    thread_ends_forget();
    while (hosts.first) {
        hosted_heap *const host = CONTAINER_OF(hosts.first, hosted_heap, in_list);
        if (is_shared(&host->heap)) {
            sharing_end(&host->heap, true);
        }
        destroy(host);
    }
    attachments_free_all();
    page_map_free();
    types_free_all();
}
#endif

gc_heap *host_create(const char *call, const settings *options) {
#ifdef GENGC_PLUGIN
    if (!atomic_exchange(&watches_for_unload, true)) {
        (void)atexit(note_handlers);
    }
#endif
    hosted_heap *const host = allocate_host();
    if (!host) {
        report(NULL, GC_ERR_NO_MEMORY, call, "out of memory for a heap");
        return report_failure(GC_ERR_NO_MEMORY);
    }
    gc_heap *const heap = &host->heap;
    scheduler_start(heap);
    list_host(host);
    settings chosen = *options;
    chosen.implied_limit = heap->options.implied_limit;
    /* A heap whose thread cannot be started works without, but not one that was to be shared and is not. */
    if (host_configure(heap, call, chosen) != GC_OK && !is_shared(heap)) {
        destroy(host);
        return report_failure(GC_ERR_NO_MEMORY);
    }
    if (is_shared(heap)) {
        threads_unlock(heap);
    }
    return heap;
}

static void run_last_finalizers(gc_heap *heap) {
    const heap_choice before ON_EXIT(current_heap_restore) = current_heap_borrow(heap);
    stores_apply_if_waiting(&heap->mutator);
    explicit_finish_major(heap);
    heap_close(heap);
}

static bool has_running_finalizer(gc_heap *heap) {
    if (!is_shared(heap)) {
        return finalizer_is_running(&heap->finalizers);
    }
    threads_lock(heap, NULL);
    const bool is_running = finalizer_is_running(&heap->finalizers);
    threads_unlock(heap);
    return is_running;
}

void host_close(gc_heap *heap, const char *call) {
    if (has_running_finalizer(heap)) {
        report(&heap->graph.errors, GC_ERR_STATE, call,
               is_shared(heap) ? "a finalizer of the heap is running"
                               : "a finalizer cannot free its own heap");
        return;
    }
    if (is_shared(heap) && !current_heap_unshare(heap)) {
        report(&heap->graph.errors, GC_ERR_STATE, call,
               "another thread has the heap current: it has to end, or call gc_heap_use(NULL), first. If it "
               "never "
               "chose the heap, it only has to hold nothing in scopes and locals");
        return;
    }
    observe_catch_up(&host_of(heap)->observation);
    host_of(heap)->is_ending = true;
    run_last_finalizers(heap);
    if (current_heap() == heap) {
        current_heap_change(NULL);
    }

    dissolve(host_of(heap));
    destroy_orphan_all(heap, bury);
}

/* ---- What the gdb script (packaging/gdb) has to know of where things are. It is data in a section of its
 * own, so the script needs neither symbols nor debug information, and finds it in a program or a plugin as in
 * the library. */

typedef struct {
    char name[56];
    uintptr_t value;
} layout_fact;

/* A bit-field has no offset, so the script learns its place from an example. */
static const remote_payload heir_bits = {.is_left = true};

/* clang-format off */
#define AT(type, member) {#type "." #member, offsetof(type, member)}
#define SIZE(type) {"sizeof " #type, sizeof(type)}
#define VALUE(name) {#name, name}
#define ADDRESS(name) {#name, (uintptr_t)&(name)}
#define STATISTIC(name) {"statistic " #name, offsetof(heap_figures, totals.name)}

/* It is not const, because a core file has only what the process could write to. */
__attribute__((used, retain, section("gengc_layout"))) static layout_fact facts[] = {
    ADDRESS(hosts), ADDRESS(class_size), ADDRESS(heir_bits), ADDRESS(array_type), ADDRESS(types_by_number),
    VALUE(CLASS_COUNT), VALUE(CHUNK_SIZE), VALUE(BLOCK_SIZE), VALUE(GRANULE_SIZE), VALUE(POOL_NODES), VALUE(STACK_CAPACITY_MAX),
    VALUE(TABLE_DIRECTORY_SIZE), VALUE(HANDLE_WITH_LONG_LABEL), VALUE(HANDLE_OF_SLOT), VALUE(HANDLE_OF_FIELD),
    VALUE(SITE_TAG), VALUE(NODE_OLD), VALUE(NODE_SPILLED), VALUE(NODE_REMOTE), VALUE(NODE_FINALIZER),
    VALUE(NODE_DESTRUCTOR), VALUE(NODE_WEAK_VALUE), VALUE(NODE_WEAK_KEY), VALUE(NODE_CONTAINER), VALUE(NODE_FROZEN),
    VALUE(NODE_PINNED), VALUE(NODE_AGE_MASK), VALUE(NODE_TYPED), VALUE(TYPES_PER_PAGE), VALUE(ARRAY_NUMBER),
    VALUE(NODE_OWNED), VALUE(GENGC_TYPE_CODE), VALUE(GENGC_WORDS),

    AT(hosted_heap, in_list), AT(hosted_heap, serial), AT(hosted_heap, name),
    AT(hosted_heap, statistics.exported), AT(hosted_heap, threads.registry.active), AT(hosted_heap, heap),
    AT(gc_heap, mutator), AT(gc_heap, handles.all), AT(gc_heap, handles.box), AT(gc_heap, handles.taken),
    AT(gc_heap, graph.root),
    AT(gc_heap, new_labels.length), AT(gc_heap, new_labels.entries),
    AT(gc_heap, graph.space.pages.runs.chunks.map.chunk_bias), AT(gc_heap, graph.space.pages.runs.chunks.map.index_of_rank),
    AT(gc_heap, graph.space.pages.runs.chunks.indexed),
    AT(mutator_state, cache.changes), AT(mutator_state, cache.next), AT(mutator_state, stacks.all),
    AT(mutator_state, stacks.current), AT(mutator_state, stores.entries), AT(mutator_state, exposed.stores.in_scope),
    AT(mutator_state, exposed.stores.next),
    AT(thread_state, in_registry), AT(thread_state, mutator),
    AT(chunk, blocks), SIZE(block), AT(block, size_class), AT(block, kind), AT(block, metadata[METADATA_LABELS]),
    AT(label_text, name), AT(spill_array, ids), AT(spill_set, set),
    AT(link_set, entries.root), AT(link_set, bitmaps),
    AT(link_bitmaps, length), AT(link_bitmaps, by_block), AT(link_bitmap, words),
    AT(table_page, bucket_bits), AT(table_page, buckets),
    AT(gc_stack, link), AT(gc_stack, scopes.entries), AT(gc_stack, scopes.top), AT(gc_stack, packed_depth), AT(gc_stack, frames),
    AT(frame, outer), AT(frame, depth), AT(frame, held),
    AT(gc_handle, next_posted), AT(gc_handle, field), AT(gc_handle, held), AT(gc_handle, wanted),
    AT(gc_handle, short_label), AT(gc_handle, long_label), AT(gc_handle, kind), AT(handle_box, posted),
    AT(type_record, description.name), AT(type_record, description.fields), AT(type_record, description.field_count),

    STATISTIC(objects), STATISTIC(bytes), STATISTIC(young_objects), STATISTIC(old_objects),
    STATISTIC(committed_bytes), STATISTIC(external_bytes), STATISTIC(allocated_bytes), STATISTIC(minors),
    STATISTIC(majors), STATISTIC(major_active), STATISTIC(promoted_objects), STATISTIC(early_freed_objects),
    STATISTIC(pending_finalizers), STATISTIC(scope_entries), STATISTIC(handles), STATISTIC(backlog),
    STATISTIC(pressure_calls), STATISTIC(pauses), STATISTIC(pause_total_ns), STATISTIC(pause_max_ns),
    STATISTIC(threads), STATISTIC(pressure_excess), STATISTIC(stranded_bytes), STATISTIC(major_freed_objects),
    STATISTIC(lock_wait_ns)};
/* clang-format on */
