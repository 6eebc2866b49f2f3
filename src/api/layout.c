/* Tells the gdb script (packaging/gdb) where things are. It is data in a section of its own, so the script
 * needs neither symbols nor debug information, and finds it in a program or a plugin as in the library. */
#include "api/hosted.h"

typedef struct {
    char name[56];
    uintptr_t value;
} layout_fact;

/* clang-format off */
#define AT(type, member) {#type "." #member, offsetof(type, member)}
#define SIZE(type) {"sizeof " #type, sizeof(type)}
#define VALUE(name) {#name, name}
#define ADDRESS(name) {#name, (uintptr_t)&(name)}
#define STATISTIC(name) {"statistic " #name, offsetof(heap_figures, totals.name)}

/* It is not const, because a core file has only what the process could write to. */
__attribute__((used, retain, section("gengc_layout"))) static layout_fact facts[] = {
    ADDRESS(heap_listings), ADDRESS(class_size),
    VALUE(CLASS_COUNT), VALUE(CHUNK_SIZE), VALUE(BLOCK_SIZE), VALUE(GRANULE_SIZE), VALUE(POOL_NODES), VALUE(STACK_CAPACITY_MAX),
    VALUE(TABLE_DIRECTORY_SIZE), VALUE(HANDLE_WITH_LONG_LABEL), VALUE(HANDLE_OF_SLOT), VALUE(HANDLE_OF_FIELD),
    VALUE(SITE_TAG), VALUE(NODE_OLD), VALUE(NODE_SPILLED), VALUE(NODE_REMOTE), VALUE(NODE_FINALIZER),
    VALUE(NODE_DESTRUCTOR), VALUE(NODE_WEAK_VALUE), VALUE(NODE_WEAK_KEY), VALUE(NODE_CONTAINER), VALUE(NODE_FROZEN),
    VALUE(NODE_PINNED), VALUE(NODE_AGE_MASK),

    AT(hosted_heap, listing.link), AT(hosted_heap, listing.serial), AT(hosted_heap, listing.name),
    AT(hosted_heap, listing.published), AT(hosted_heap, listing.members), AT(hosted_heap, heap),
    AT(gc_heap, mutator), AT(gc_heap, handles.all), AT(gc_heap, handles.box), AT(gc_heap, handles.taken),
    AT(gc_heap, parcels.queue), AT(gc_heap, graph.root),
    AT(gc_heap, new_labels.length), AT(gc_heap, new_labels.entries),
    AT(gc_heap, graph.space.pages.runs.chunks.map.chunk_bias), AT(gc_heap, graph.space.pages.runs.chunks.map.index_of_rank),
    AT(gc_heap, graph.space.pages.runs.chunks.indexed),
    AT(mutator_state, cache.changes), AT(mutator_state, cache.next), AT(mutator_state, stacks.all),
    AT(mutator_state, stacks.current), AT(mutator_state, stores.entries), AT(mutator_state, stores.in_scope),
    AT(mutator_state, stores.lent.next),
    AT(member_state, in_roster), AT(member_state, mutator),
    AT(queued_parcel, contents.log),
    AT(chunk, blocks), SIZE(block), AT(block, size_class), AT(block, kind), AT(block, metadata[METADATA_LABELS]),
    AT(label_text, name), AT(spill_array, ids), AT(spill_set, set),
    AT(link_set, entries.root), AT(link_set, bitmaps),
    AT(link_bitmaps, length), AT(link_bitmaps, by_block), AT(link_bitmap, words),
    AT(table_page, bucket_bits), AT(table_page, buckets),
    AT(gc_stack, link), AT(gc_stack, entries), AT(gc_stack, top), AT(gc_stack, packed_depth), AT(gc_stack, frames),
    AT(frame, outer), AT(frame, depth), AT(frame, held),
    AT(gc_handle, next_posted), AT(gc_handle, field), AT(gc_handle, held), AT(gc_handle, wanted),
    AT(gc_handle, short_label), AT(gc_handle, long_label), AT(gc_handle, kind), AT(handle_box, posted),

    STATISTIC(objects), STATISTIC(bytes), STATISTIC(young_objects), STATISTIC(old_objects),
    STATISTIC(committed_bytes), STATISTIC(external_bytes), STATISTIC(allocated_bytes), STATISTIC(minors),
    STATISTIC(majors), STATISTIC(major_active), STATISTIC(promoted_objects), STATISTIC(early_freed_objects),
    STATISTIC(pending_finalizers), STATISTIC(scope_entries), STATISTIC(handles), STATISTIC(backlog),
    STATISTIC(pressure_calls), STATISTIC(pauses), STATISTIC(pause_total_ns), STATISTIC(pause_max_ns),
    STATISTIC(threads)};
/* clang-format on */
