/* gengc: a generational garbage collector for long-running servers.
 *
 * The one rule: an object lives while a chain of links leads to it from the root, an open scope or a handle.
 * The program declares every link, or a type's fields once. The collector reads no other part of a payload,
 * never scans the machine stack, never moves an object and uses no signals. A pointer merely read from a
 * field is borrowed: if the link may go while it is in use, gc_keep it.
 *
 * Automatic collection happens only inside calls that allocate or resize an object. The arguments of a call
 * are safe for the length of that call. Neither holds in a shared heap, where an unreachable object may go at
 * any moment. No call changes errno unless it fails, and none is a cancellation point. */
#ifndef GENGC_GC_H
#define GENGC_GC_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define GENGC_VERSION_MAJOR 0
#define GENGC_VERSION_MINOR 3
#define GENGC_VERSION_PATCH 0
#define GENGC_VERSION "0.3.0"

/* A plugin keeps its copy of the library to itself. noplt saves a jump on each call into a shared one. */
#if defined(GENGC_PLUGIN)
#define GENGC_API __attribute__((visibility("hidden")))
#elif defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__)
#define GENGC_API __attribute__((visibility("default"), noplt))
#else
#define GENGC_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum {
    GC_OK = 0,
    GC_ERR_NO_MEMORY = 1, /* out of memory, or past a limit */
    GC_ERR_NO_HEAP = 2,   /* this thread has no current heap */
    GC_ERR_POINTER = 3,   /* not an object of this heap, or the wrong kind of object */
    GC_ERR_LINK = 4,      /* removing a link that is not there */
    GC_ERR_SCOPE = 5,     /* leaving a scope that is not open */
    GC_ERR_OPTION = 6,    /* an unknown option or a value that is not allowed */
    GC_ERR_STATE = 7,     /* a call that is not allowed now, such as a second gc_init */
    GC_ERR_IO = 8,        /* a write failed, or the system gave no random bytes */
    GC_ERR_VERIFY = 9     /* a missed link or a broken invariant */
} gc_error;

/* Sets the process-wide error handler; it may be set before gc_init. NULL restores the default, which prints
 * one rate-limited line for all but GC_ERR_NO_MEMORY. A handler must return, and must not use the heap. */
GENGC_API void gc_on_error(void (*handler)(gc_error error, const char *message, void *context),
                           void *context);
/* A short, static description of an error. */
GENGC_API const char *gc_strerror(gc_error error);
/* The version of the library that is running, in the form of GENGC_VERSION. */
GENGC_API const char *gc_version(void);

/* ---- Objects and links ---- */

typedef void (*gc_finalizer)(void *object);

/* As any parent argument: the root. */
#ifdef __cplusplus
#define GC_ROOT (reinterpret_cast<void *>(static_cast<intptr_t>(-4093)))
#else
#define GC_ROOT ((void *)(intptr_t)-4093)
#endif

/* Makes this thread's heap and reads GENGC_OPTIONS. If those are bad it returns GC_ERR_OPTION, with a working
 * heap on the defaults. The first such heap to be shared is the process's default while it lasts: a thread
 * that has never called gc_init or gc_heap_use joins it at its first call that needs a heap. */
GENGC_API gc_error gc_init(void);
/* gc_init, then gc_configure(options). */
GENGC_API gc_error gc_init_with(const char *options);
/* Runs each remaining finalizer once, then frees the current heap. gc_init may follow. */
GENGC_API void gc_exit(void);

/* A new object: 16-byte aligned, uninitialised, and distinct even for size 0. With a parent it adds one link;
 * with NULL the current scope holds the object. Out of memory, it returns NULL with errno set to ENOMEM. */
GENGC_API void *gc_malloc(size_t size, void *parent, gc_finalizer finalizer);
/* gc_malloc of count * size zeroed bytes. */
GENGC_API void *gc_calloc(size_t count, size_t size, void *parent, gc_finalizer finalizer);
/* gc_malloc at an alignment that is a power of two up to 2 MiB. Any other is GC_ERR_OPTION, with EINVAL.
 * gc_realloc and gc_clone keep the alignment. */
GENGC_API void *gc_aligned_alloc(size_t alignment, size_t size, void *parent, gc_finalizer finalizer);
/* Resizes an object. The address may change; its links, holders, weak entries, age and finalizer carry over,
 * and later calls name it by the new address. parent matters only when object is NULL, which is gc_malloc.
 * Size 0 frees nothing. On failure it returns NULL and changes nothing. A field with the old address may be
 * assigned plainly, or by gc_assign or gc_store until this thread next allocates or collects. */
GENGC_API void *gc_realloc(void *object, size_t size, void *parent);
/* A new object held by the current scope, with the bytes that fit, the same links and the same finalizer. */
GENGC_API void *gc_clone(void *object, size_t size);
/* A copy of text, allocated as by gc_malloc. */
GENGC_API char *gc_strdup(const char *text, void *parent);
/* Removes one link parent->prev and adds one link parent->now; either may be NULL. A NULL parent is the root.
 * Links are counted: two links need two removals. The current scope holds prev. */
GENGC_API gc_error gc_link(void *parent, void *prev, void *now);
/* The usable bytes of an object: at least what was asked for. */
GENGC_API size_t gc_size(const void *object);
/* 1 for the start of an object of the current heap, else 0. Takes any value. */
GENGC_API int gc_owns(const void *pointer);
/* The object of the current heap whose usable bytes contain the address, or NULL. Takes any value. */
GENGC_API void *gc_base(const void *pointer);
/* field = now, with the holds kept right wherever the field is. A value stands for its gc_base, and may have
 * a tag in its low three bits. In an object the field is a link, and starts as NULL or with its link made.
 * Anywhere else it is a root until it is assigned again; that of a local ends some time after its function
 * has returned. The current scope holds what was replaced. It never collects. */
GENGC_API void gc_assign(void *field, const void *now);
/* memmove of count pointers, with the effect of gc_assign for each. A NULL from stores NULLs. */
GENGC_API void gc_copy(void *to, const void *from, size_t count);
/* The function behind gc_store. */
GENGC_API void gc_store_at(void *owner, void *field, const void *now);
/* The functions behind gc_new: size zeroed bytes, held by the current scope and labelled. */
GENGC_API void *gc_new_labelled(size_t size, const char *label);
GENGC_API void *gc_new_aligned(size_t alignment, size_t size, const char *label);

/* ---- Typed objects ----
 *
 * A typed object has no links. Its type declares which fields hold objects, and the collector reads those.
 * A declared field is written only by gc_store, gc_assign, gc_copy, the exchanges and the two _in macros, and
 * takes any value that gc_assign does. typed.h has the macros, and these functions are for bindings. */

/* As the count of a field: it goes on to the end of the object. */
#define GC_TAIL SIZE_MAX

typedef struct gc_field {
    const char *name;
    size_t offset;
    size_t count; /* of pointers in a row */
} gc_field;

typedef struct gc_type {
    const char *name;
    size_t size;
    size_t alignment;
    const gc_field *fields;
    size_t field_count;
    uint64_t shape; /* starts as 0, and is the library's */
} gc_type;

/* Checks and copies the description, for all heaps. Only the struct itself is needed afterwards. The first
 * use of a type does this too. A bad description is GC_ERR_OPTION. */
GENGC_API gc_error gc_type_declare(gc_type *type);
GENGC_API void *gc_make_typed(gc_type *type, size_t tail_count);
/* For a type with no tail. size counts the type's own bytes, and those past them are the program's. */
GENGC_API void *gc_make_sized(gc_type *type, size_t size);
GENGC_API void *gc_array_labelled(size_t count, const char *label);
GENGC_API void *gc_make_typed_in(void *owner, void *field, gc_type *type);
GENGC_API void *gc_malloc_into(void *owner, void *field, size_t size);

/* ---- Scopes ---- */

/* Opens a scope. The outermost scope, at depth 0, never ends. */
GENGC_API void gc_enter(void);
/* Ends the scope and hands its arguments to the enclosing one. The function stops at the first NULL. The
 * macro of the same name skips NULLs and needs no last one: gc_leave(), gc_leave(a), gc_leave(a, b). */
GENGC_API void gc_leave(void *survivor, ...);
/* gc_leave for bindings. Skips NULLs. */
GENGC_API void gc_leave_n(void *const *survivors, size_t count);
/* Has the current scope hold what the value stands for, as in gc_assign, and returns the value. */
GENGC_API void *gc_keep(void *object);
/* gc_keep, and the enclosing scope holds the object once this one ends. */
GENGC_API void *gc_escape(void *object);
/* Drops what the current scope holds, at depth 0 too. */
GENGC_API void gc_scope_clear(void);
/* The function behind gc_scope_reset. */
GENGC_API void gc_scope_reset_n(void *const *survivors, size_t count);
/* How many scopes are open. */
GENGC_API size_t gc_depth(void);
/* Leaves scopes down to depth, as after longjmp. */
GENGC_API void gc_unwind(size_t depth);

/* The functions behind GC_SCOPE. The first is gc_enter, and returns the depth before it. The second is
 * gc_unwind, unless that depth has been reached already. */
GENGC_API size_t gc_scope_open(void);
GENGC_API void gc_scope_close(size_t depth);

/* ---- Collecting ---- */

/* A whole major from a fresh snapshot, then finalizers. All that was unreachable at the call is reclaimed,
 * but for objects with a finalizer and what they reach, which a later collection takes. */
GENGC_API void gc_collect(void);
/* One minor, then finalizers. */
GENGC_API void gc_collect_minor(void);
/* Makes a sliced major due from now. */
GENGC_API void gc_request_major(void);
/* The idle hook of an event loop: does work that is due for about budget_us (0: one slice). Returns 1 while
 * more is due. */
GENGC_API int gc_step(uint64_t budget_us);
/* Milliseconds until gc_step has work, as poll takes them: 0 is now and -1 is never. */
GENGC_API int gc_timeout(void);
/* 0 when new, and one more for each minor survived, up to the tenure age. */
GENGC_API unsigned gc_age(const void *object);
/* 1 if the object is in the old generation. */
GENGC_API int gc_is_old(const void *object);
/* Gives free memory back to the system now, and returns the bytes. */
GENGC_API size_t gc_trim(void);
/* Before fork: collects, then makes what lives permanent until gc_exit, so that its pages stay shared. */
GENGC_API void gc_freeze(void);
/* States all the bytes that an object owns outside the heap. They count toward thresholds and limits. */
GENGC_API gc_error gc_set_external(void *object, size_t bytes);
/* The bytes left under soft_limit, negative past it; PTRDIFF_MAX with none. It takes no lock. Free memory
 * that can be used again is room. It lags, since dropping data does not collect. */
GENGC_API ptrdiff_t gc_room(void);
/* 1 if the object keeps much free memory from other sizes. Making a copy and dropping the original ends that.
 */
GENGC_API int gc_should_move(const void *object);
/* Sets the current heap's handler for when it takes dropping data to stay under soft_limit, or memory has
 * been refused; NULL clears it. Dropping `excess` bytes is enough. It runs where finalizers do, so at the end
 * of any thread's scope and under the locks that this thread holds, and may use the heap. */
GENGC_API void gc_on_pressure(void (*handler)(size_t excess, void *context), void *context);

/* ---- Options ---- */

typedef enum { GC_GENERATIONAL = 0, GC_INCREMENTAL = 1 } gc_mode;

typedef enum {
    GC_OPT_MODE = 0,             /* mode: a gc_mode */
    GC_OPT_AUTO = 1,             /* auto: 0 collects only in the calls under Collecting */
    GC_OPT_MINOR_PERCENT = 2,    /* minor=N%: 1-200; 0 with MINOR_BYTES 0 is auto */
    GC_OPT_MINOR_BYTES = 3,      /* minor=SIZE */
    GC_OPT_MAJOR_PERCENT = 4,    /* major=N%: 1-1000; 0 with MAJOR_BYTES 0 is auto */
    GC_OPT_MAJOR_BYTES = 5,      /* major=SIZE */
    GC_OPT_TENURE = 6,           /* tenure: 1-7 minors survived before an object is old */
    GC_OPT_EARLY_FREE = 7,       /* early_free: 0 lets old objects die only in majors */
    GC_OPT_MAX_PAUSE_US = 8,     /* max_pause: 50 upward */
    GC_OPT_CYCLE_PERCENT = 9,    /* cycle: 0-1000, when an incremental cycle starts */
    GC_OPT_STEPMUL = 10,         /* stepmul: 1-1000, the speed of major work */
    GC_OPT_STEPSIZE = 11,        /* stepsize: 0-60, one slice every 2^N bytes */
    GC_OPT_SOFT_LIMIT = 12,      /* soft_limit in bytes; 0 is off */
    GC_OPT_HARD_LIMIT = 13,      /* hard_limit in bytes; 0 is off */
    GC_OPT_IDLE_MS = 14,         /* idle: gc_step collects a quiet heap after this long; 0 is off */
    GC_OPT_AUTO_FINALIZERS = 15, /* finalizers: 1 is auto, 0 is manual */
    GC_OPT_ABORT_ON_MISUSE = 16, /* misuse: 1 is abort, 0 is report */
    GC_OPT_LABELS = 17,          /* labels: record names and allocation sites */
    GC_OPT_VERIFY = 18,          /* verify: 1 reports missed links; 2 is strict, 3 surplus */
    GC_OPT_STRESS = 19,          /* stress: collect at every allocation, delay reuse */
    GC_OPT_LOG = 20,             /* log: a line on stderr for each collection */
    GC_OPT_SHARED = 21,          /* shared: any number of threads may use the heap at once */
    GC_OPT_BACKGROUND = 22,      /* background: a thread of the library's collects the old generation */
    GC_OPT_SAMPLE = 23,          /* sample: bytes between the samples of the heap profile; 0 is off */
    GC_OPT_HUGE_PAGES = 24       /* huge_pages: ask for transparent huge pages */
} gc_option;

/* Applies options such as "minor=20%,major=100%" to the current heap: all of them or none. */
GENGC_API gc_error gc_configure(const char *options);
/* Sets one option, at any time. Setting a threshold's percent clears its bytes, and the reverse. */
GENGC_API gc_error gc_set_option(gc_option option, int64_t value);
/* Reads an option back exactly; -1 for an unknown option or without a heap. */
GENGC_API int64_t gc_get_option(gc_option option);
/* Writes the options in force as gc_configure takes them, "key=value,key=value". Returns as snprintf does. */
GENGC_API size_t gc_options_text(char *text, size_t size);

/* ---- Finalizers ----
 *
 * A finalizer runs once for each arming, in a scope of its own, with its object and all that it reaches
 * intact. Objects found dead together are finalized newest arming first. Finalizers never nest, and never run
 * inside an allocation or gc_link. */

/* Sets, replaces, re-arms or (NULL) clears the finalizer of an object. */
GENGC_API gc_error gc_set_finalizer(void *object, gc_finalizer finalizer);
/* Sets, replaces or (NULL) clears the destructor of an object. It runs once, where finalizers do, after the
 * object's death is final. It may use its own object and end handles and roots, but no other object, which
 * may be gone. */
GENGC_API gc_error gc_set_destructor(void *object, gc_finalizer destructor);
/* Runs up to max waiting finalizers and destructors (0: all), and returns how many ran. */
GENGC_API size_t gc_run_finalizers(size_t max);

/* ---- Weak references ----
 *
 * All four containers are objects. The current scope holds whatever a read returns. Iteration starts with
 * *iter at 0, ends with NULL, and yields each member that stays exactly once, whatever changes meanwhile. */

struct gc_weak_table;
typedef struct gc_weak_ref gc_weak_ref;
typedef struct gc_weak_map gc_weak_map;
typedef struct gc_ephemerons gc_ephemerons;

#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#endif
/* A weak set. Fill it by gc_link, or by giving it as a parent. */
GENGC_API struct gc_weak_table *gc_weak_table(void *parent);
#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic pop
#endif
/* The next member of a weak set. With a NULL iter, any member. */
GENGC_API void *gc_weak_next(struct gc_weak_table *table, int *iter);

/* A weak reference to target. */
GENGC_API gc_weak_ref *gc_weak_ref_new(void *target, void *parent);
/* The target, or NULL once it has died. */
GENGC_API void *gc_weak_ref_get(gc_weak_ref *ref);

/* A map from byte strings, which it copies, to weak values. */
GENGC_API gc_weak_map *gc_weak_map_new(void *parent);
/* Sets the value of a key; NULL removes it. */
GENGC_API gc_error gc_weak_map_put(gc_weak_map *map, const void *key, size_t length, void *value);
/* The value of a key, or NULL. */
GENGC_API void *gc_weak_map_get(gc_weak_map *map, const void *key, size_t length);
/* The number of entries; exact after gc_collect. */
GENGC_API size_t gc_weak_map_count(gc_weak_map *map);
/* The next value. *key stays valid while the entry does. key and length may be NULL. */
GENGC_API void *gc_weak_map_next(gc_weak_map *map, uint64_t *iter, const void **key, size_t *length);

/* A table with weak object keys, in which a value lives while its key and the table do. */
GENGC_API gc_ephemerons *gc_ephemerons_new(void *parent);
/* Sets the value of a key; NULL removes it. */
GENGC_API gc_error gc_ephemerons_put(gc_ephemerons *table, void *key, void *value);
/* The value of a key, or NULL. */
GENGC_API void *gc_ephemerons_get(gc_ephemerons *table, void *key);
/* The number of entries; exact after gc_collect. */
GENGC_API size_t gc_ephemerons_count(gc_ephemerons *table);
/* The next value, and its key if key is not NULL. */
GENGC_API void *gc_ephemerons_next(gc_ephemerons *table, uint64_t *iter, void **key);

/* ---- Threads, heaps and coroutines ----
 *
 * Heaps are independent. One thread at a time uses a heap, and it may pass between threads under the caller's
 * lock. Links do not cross heaps; a handle does.
 *
 * With shared=on, any number of threads may have a heap current at once, and make any call with no lock of
 * their own. Any of them may use any object while it is reachable. Each has its own scopes, which are dropped
 * when it ends. */

typedef struct gc_heap gc_heap;
typedef struct gc_handle gc_handle;
typedef struct gc_stack gc_stack;

/* A new heap on GENGC_OPTIONS and then options (which may be NULL). It does not become current. NULL on
 * failure. */
GENGC_API gc_heap *gc_heap_new(const char *options);
/* Makes a heap, or NULL, this thread's current one. Returns the previous. A thread's first use of a shared
 * heap needs memory, and without that it is left with none current. After any call of this, the thread no
 * longer joins the default heap by itself. */
GENGC_API gc_heap *gc_heap_use(gc_heap *heap);
/* This thread's current heap, or NULL. Like gc_owns and gc_base, it does not join the default heap. */
GENGC_API gc_heap *gc_heap_current(void);
/* As gc_exit. The heap's finalizers run with it current. Both are GC_ERR_STATE, and free nothing, while
 * another thread has a shared heap current by choice, or by default and holds something in a scope or local.
 */
GENGC_API void gc_heap_free(gc_heap *heap);
/* Stores one pointer of the user's on the current heap, for finalizers. */
GENGC_API void gc_set_context(void *context);
/* The pointer given to gc_set_context. */
GENGC_API void *gc_context(void);

/* These three are for a field that threads race on, and are sequentially consistent with each other. field is
 * the address of a pointer that holds NULL or an object linked from parent; a NULL parent is the root. On
 * misuse they change nothing, and return NULL or 0.
 *
 * Reads the pointer. The current scope holds it. */
GENGC_API void *gc_load(const void *field);

/* gc_link and the store as one step. Returns what was there, which the current scope holds. */
GENGC_API void *gc_exchange(void *parent, void *field, void *now);

/* The same if the field holds expected. Returns 1 if it stored. */
GENGC_API int gc_compare_exchange(void *parent, void *field, void *expected, void *now);

/* A root for callbacks and other threads. gc_why prints the label, which is copied and may be NULL. */
GENGC_API gc_handle *gc_hold(void *object, const char *label);
/* The object of a handle, for the heap's current user; NULL once that heap is gone. */
GENGC_API void *gc_handle_get(const gc_handle *handle);
/* Ends a handle: from any thread, with any heap current or none, and after its heap is gone too. */
GENGC_API void gc_release(gc_handle *handle);

/* A scope stack for one coroutine. What it holds stays held while it is parked. */
GENGC_API gc_stack *gc_stack_new(void);
/* Switches stacks in O(1). NULL is the heap's own. Returns the previous. */
GENGC_API gc_stack *gc_stack_use(gc_stack *stack);
/* Frees a stack and drops what it holds. Freeing the current one switches to the heap's own. */
GENGC_API void gc_stack_free(gc_stack *stack);

/* ---- Slots, for bindings ----
 *
 * A slot is a pointer with a hold of its own: a link if the slot lies in an object, and otherwise a root. It
 * starts as zeros, and moves only with an object that is resized. No call on slots leaves a scope entry. */

typedef struct gc_slot {
    void *pointer;
    uintptr_t hold; /* 0 if it holds nothing */
} gc_slot;

/* Under verify, this is set in the hold of each slot of an object whose destructor is running. */
enum { GC_SLOT_DEAD = 1 };

typedef struct gc_slot_type {
    size_t alignment;
    gc_finalizer destructor; /* may be NULL */
    const char *label;
    int runs_destructors; /* those that wait, before it makes an object */
} gc_slot_type;

/* Makes an uninitialised object for the slot to point to. NULL on failure. */
GENGC_API void *gc_slot_new(gc_slot *slot, size_t size, const gc_slot_type *type);
/* gc_realloc of the object that the slot points to. */
GENGC_API void *gc_slot_resize(gc_slot *slot, size_t size);
/* Stores any pointer, and holds its gc_base. */
GENGC_API void gc_slot_set(gc_slot *slot, void *pointer);
/* These store the pointer, and hold what from holds. The second also clears from. */
GENGC_API void gc_slot_copy(gc_slot *slot, const gc_slot *from, void *pointer);
GENGC_API void gc_slot_move(gc_slot *slot, gc_slot *from, void *pointer);
/* A root may be cleared on any thread, and after its heap is gone. */
GENGC_API void gc_slot_clear(gc_slot *slot);
/* Clears the destructor of what the slot holds. 0, with no report, if the slot may not be followed now. */
GENGC_API int gc_slot_disarm(const gc_slot *slot);
/* Points the slot to a new weak ref to what from holds. 0 on failure. */
GENGC_API int gc_slot_weaken(gc_slot *slot, const gc_slot *from);
/* Stores the pointer and holds the weak ref's target, if that lives. */
GENGC_API void gc_slot_lock(gc_slot *slot, const gc_slot *weak, void *pointer);
/* Reports that a destructor follows the slot. */
GENGC_API void gc_slot_report(const gc_slot *slot);

/* ---- Looking inside ---- */

/* Fields are only ever added, at the end. */
typedef struct gc_statistics {
    uint64_t objects;             /* allocated and not yet reclaimed */
    uint64_t bytes;               /* the usable bytes of those objects */
    uint64_t young_objects;       /* objects in the young generation */
    uint64_t old_objects;         /* objects in the old generation */
    uint64_t committed_bytes;     /* all memory that the heap holds, bookkeeping included */
    uint64_t external_bytes;      /* the sum of gc_set_external */
    uint64_t minors;              /* completed minors */
    uint64_t majors;              /* completed majors */
    uint64_t major_active;        /* 1 while a major is under way */
    uint64_t minor_work;          /* units of work done by minors: one or more for each node visited */
    uint64_t major_work;          /* the same for majors */
    uint64_t promoted_objects;    /* total that turned old */
    uint64_t pending_finalizers;  /* waiting to run now */
    uint64_t scope_entries;       /* held by scopes now */
    uint64_t pauses;              /* stretches of collector work inside a call */
    uint64_t pause_total_ns;      /* their total length */
    uint64_t pause_max_ns;        /* the longest */
    uint64_t early_freed_objects; /* total of old objects freed without a major */
    uint64_t early_free_work;     /* units of work to free them, and to release dead links and entries */
    uint64_t upkeep_work;         /* all other units: applying links, packing scopes, returning memory */
    uint64_t threads;             /* of a shared heap: those that have used it and have not ended */
    uint64_t epochs;              /* of a shared heap: how many have ended */
    uint64_t locks;               /* of a shared heap: how often its lock was taken */
    uint64_t allocated_bytes;     /* total, with headers and external bytes */
    uint64_t handles;             /* from gc_hold, until a collection has seen their release */
    uint64_t backlog;             /* old objects and ended holds that cleanup has yet to go over */
    uint64_t pressure_calls;      /* of the handler of gc_on_pressure */
    uint64_t pressure_excess;     /* the bytes that its last call was told of */
    uint64_t stranded_bytes;      /* free memory among survivors, which serves only objects of their sizes */
    uint64_t major_freed_objects; /* total of old objects freed by majors */
    uint64_t lock_wait_ns;        /* of a shared heap: how long threads have waited for its lock, in all */
} gc_statistics;

/* One finished collection. Fields are only ever added, at the end. */
typedef struct gc_collection {
    size_t size; /* of this struct */
    int is_major;
    const char *cause;     /* static text, as the log prints it */
    uint64_t bytes_before; /* of all objects, with headers and external bytes */
    uint64_t bytes_after;
    uint64_t promoted_objects;
    uint64_t slices; /* 1 for a minor */
    uint64_t longest_pause_ns;
} gc_collection;

typedef enum { GC_SNAPSHOT_CHROME = 0, GC_SNAPSHOT_DOT = 1 } gc_snapshot_format;

/* The function behind gc_stats: fills size bytes, with zeros past the fields that this library knows. */
GENGC_API void gc_stats_sized(gc_statistics *out, size_t size);
/* Writes Prometheus text for every heap of the process. Any thread may call it. */
GENGC_API gc_error gc_write_metrics(FILE *out);
/* Writes the current heap's profile for pprof, from the samples of the option sample. It does not collect. */
GENGC_API gc_error gc_write_profile(FILE *out);
/* Sets the current heap's handler for each finished collection; NULL clears it. It must not use the heap.
 * With background=on it may run on the library's thread. */
GENGC_API void gc_on_collection(void (*handler)(const gc_collection *what, void *context), void *context);
/* Names an object while labels are on, and returns it. The name is copied. */
GENGC_API void *gc_label(void *object, const char *name);
/* Prints a shortest chain to an object from the root, a scope or a handle, or that there is none. */
GENGC_API gc_error gc_why(const void *object, FILE *out);
/* Prints live objects and bytes by label, largest first, and then what each holder retains. */
GENGC_API gc_error gc_census(FILE *out);
/* Writes the live graph for Chrome DevTools or Graphviz. */
GENGC_API gc_error gc_snapshot(FILE *out, gc_snapshot_format format);
/* Checks the heap now, and returns the number of problems reported. */
GENGC_API size_t gc_verify(void);
/* Prints what a collection would free to stdout, and frees nothing. */
GENGC_API void gc_dryrun(void);

/* The counters of the current heap, in O(1). */
static inline gc_statistics gc_stats(void) {
    gc_statistics statistics;
    gc_stats_sized(&statistics, sizeof statistics);
    return statistics;
}

#ifdef __cplusplus
}
#endif

/* ---- Macros ----
 *
 * gc_new(type)                   a zeroed, aligned type *, held by the current scope and labelled
 * gc_assign(&field, now)         the function, with the types checked as for field = now
 * gc_store(owner, field, value)  gc_link, then owner->field = value. Evaluates each argument once, value
 *                                first. The field must hold NULL or a linked object, unless the owner is
 *                                typed. A later call may be the one to report a mistake
 * gc_scope_reset(survivors...)   drops all that the current scope holds but those values, as one step, and
 *                                runs finalizers as gc_leave does
 * gc_load, gc_exchange,
 * gc_compare_exchange            the functions, with the type of the field
 * GC_SCOPE;                      a scope that ends with the block, unless longjmp leaves it, or an
 *                                exception in C that was built without -fexceptions
 *
 * The others stand for the functions of their names, with the common case inline. GENGC_NO_INLINE turns that
 * off. Names that start with gengc_ or GENGC_ below are their parts. */

#include "inline.h"

#define GC_SCOPE                                                                                             \
    const size_t GENGC_JOIN(gengc_scope_, __LINE__) __attribute__((cleanup(gengc_scope_close), unused)) =    \
        gengc_scope_open()

#ifndef GENGC_NO_INLINE
#define gc_enter(...) gengc_enter(__VA_ARGS__)
#define gc_scope_clear(...) gengc_scope_clear(__VA_ARGS__)
#define gc_keep(...) gengc_keep(__VA_ARGS__)
#define gc_base(...) gengc_base(__VA_ARGS__)
#define gc_link(...) gengc_link(__VA_ARGS__)
#endif

#ifdef __cplusplus
/* It is one expression, so that a temporary gengc::ptr lasts until its object has been stored. */
#define gc_store(owner, field, value)                                                                        \
    do {                                                                                                     \
        typename std::remove_cv<__typeof__((owner)->field)>::type gengc_value;                               \
        __typeof__(&*(owner)) gengc_owner;                                                                   \
        (void)(gengc_value = (value)), (void)(gengc_owner = (owner)),                                        \
            gengc_store(gengc_owner, sizeof *gengc_owner, &gengc_owner->field, gengc_value);                 \
    } while (0)
#else
#define gc_store(owner, field, value)                                                                        \
    do {                                                                                                     \
        __typeof__((owner)->field) gengc_value = (value);                                                    \
        __typeof__(&*(owner)) gengc_owner = (owner);                                                         \
        gengc_store(gengc_owner, sizeof *gengc_owner, &gengc_owner->field, gengc_value);                     \
    } while (0)
#endif

#define GENGC_NEW(alignment, size, name)                                                                     \
    ((alignment) > GENGC_GRANULE ? gc_new_aligned(alignment, size, name) : GENGC_NEW_UNALIGNED(size, name))

#ifdef __cplusplus
extern "C++" {
#include <initializer_list>
#include <type_traits>
GENGC_INLINE void gengc_end_with(gengc_ending gengc_how,
                                 std::initializer_list<const void *> gengc_survivors) {
    gengc_end(gengc_how, gengc_survivors.begin(), gengc_survivors.size());
}

template <class gengc_type>
GENGC_INLINE void gengc_assign_checked(gengc_type *field, typename std::remove_cv<gengc_type>::type now) {
    static_assert(std::is_scalar<gengc_type>::value && sizeof(gengc_type) == sizeof(void *),
                  "gc_assign takes the address of a pointer");
    gengc_assign(field, reinterpret_cast<const void *>(now));
}

/* It has no `type` unless the field is a pointer to an object. */
template <class gengc_type> struct gengc_pointer {};
template <class gengc_type> struct gengc_pointer<gengc_type *> { typedef gengc_type *type; };

template <class gengc_type> static inline gengc_type *gengc_load(gengc_type *const *field) {
    return static_cast<gengc_type *>((gc_load)(field));
}

template <class gengc_type>
static inline gengc_type gengc_exchange(void *parent, gengc_type *field,
                                        typename gengc_pointer<gengc_type>::type now) {
    return static_cast<gengc_type>((gc_exchange)(parent, field, gengc_unconst(now)));
}

template <class gengc_type>
static inline int gengc_compare_exchange(void *parent, gengc_type *field,
                                         typename gengc_pointer<gengc_type>::type expected,
                                         typename gengc_pointer<gengc_type>::type now) {
    return (gc_compare_exchange)(parent, field, gengc_unconst(expected), gengc_unconst(now));
}

static inline void gengc_check_new(std::true_type) {
}

/* Once this header is installed, GCC warns from it only through an inlined call, and Clang only by
 * deprecation. */
#define GENGC_NOT_PLAIN "gc_new runs no constructor or destructor: use gengc::make of <gengc/gc.hpp>"
#ifdef __clang__
__attribute__((deprecated(GENGC_NOT_PLAIN))) static inline void gengc_check_new(std::false_type) {
}
#else
__attribute__((warning(GENGC_NOT_PLAIN), noinline, unused)) static void gengc_warn_of_new() {
    __asm__("");
}

__attribute__((always_inline)) static inline void gengc_check_new(std::false_type) {
    gengc_warn_of_new();
}
#endif

template <class gengc_type>
using gengc_is_plain =
    std::integral_constant<bool, std::is_trivially_default_constructible<gengc_type>::value &&
                                     std::is_trivially_destructible<gengc_type>::value>;
}
#define GENGC_NEW_UNALIGNED gc_new_labelled
#define gc_leave(...) gengc_end_with(GENGC_LEAVE, {__VA_ARGS__})
#define gc_scope_reset(...) gengc_end_with(GENGC_RESET, {__VA_ARGS__})
#define gc_assign(field, ...) gengc_assign_checked(field, __VA_ARGS__)
#define gc_load(...) gengc_load(__VA_ARGS__)
#define gc_exchange(...) gengc_exchange(__VA_ARGS__)
#define gc_compare_exchange(...) gengc_compare_exchange(__VA_ARGS__)
#define gc_new(...)                                                                                          \
    (gengc_check_new(gengc_is_plain<__VA_ARGS__>()),                                                         \
     static_cast<__VA_ARGS__ *>(GENGC_NEW(__alignof__(__VA_ARGS__), sizeof(__VA_ARGS__), #__VA_ARGS__)))
#else
/* The library is called from the macro itself, so that labels and profiles name the program's line. C++ has
 * no expression for that which may stand wherever a call may. */
#define GENGC_MALLOC(given, is_zeroed, call, ...)                                                            \
    __extension__({                                                                                          \
        const gengc_arguments given = gengc_arguments_of(__VA_ARGS__);                                       \
        GENGC_OR(GENGC_TRY_NEW(gengc_try_malloc(gengc_current(), given, is_zeroed)), call(given));           \
    })
#define GENGC_NEW_UNALIGNED(size, name)                                                                      \
    GENGC_OR(                                                                                                \
        GENGC_TRY_NEW(gengc_try_bytes(gengc_current(), size, 1, gengc_holder_of(GENGC_SCOPE, NULL, NULL))),  \
        gc_new_labelled(size, name))
#define GENGC_CALL_MALLOC(given) (gc_malloc)((given).size, (given).parent, (given).finalizer)
#define GENGC_CALL_CALLOC(given) (gc_calloc)((given).count, (given).size, (given).parent, (given).finalizer)
#ifndef GENGC_NO_INLINE
#define gc_malloc(...) GENGC_MALLOC(GENGC_UNIQUE_NAME, 0, GENGC_CALL_MALLOC, 1, __VA_ARGS__)
#define gc_calloc(...) GENGC_MALLOC(GENGC_UNIQUE_NAME, 1, GENGC_CALL_CALLOC, __VA_ARGS__)
#endif

/* The list starts with a placeholder, because C has no empty array. */
#define GENGC_END(how, ...)                                                                                  \
    gengc_end(how, (const void *const[]){NULL, __VA_ARGS__} + 1,                                             \
              sizeof(__typeof__((const void *const[]){NULL, __VA_ARGS__})) / sizeof(void *) - 1)
#define gc_leave(...) GENGC_END(GENGC_LEAVE, __VA_ARGS__)
#define gc_scope_reset(...) GENGC_END(GENGC_RESET, __VA_ARGS__)
/* The compound literal checks the types as an assignment would, and the array the size of the field. */
#define gc_assign(field, ...)                                                                                \
    ((void)sizeof(char[sizeof(__typeof__(*(field))) == sizeof(void *) ? 1 : -1]),                            \
     gengc_assign((field), (const void *)(uintptr_t)(__typeof__(*(field))){__VA_ARGS__}))
/* The comma drops the field's qualifiers. The array has a negative size unless the field is a pointer. */
#define GENGC_TYPE_AT(field) __typeof__(((void)0, *(field)))
#define GENGC_FIELD(field)                                                                                   \
    ((void)sizeof(char[__builtin_classify_type(*(field)) == __builtin_classify_type((void *)0) &&            \
                               sizeof(__typeof__(*(field))) == sizeof(void *)                                \
                           ? 1                                                                               \
                           : -1]),                                                                           \
     (field))
#define GENGC_VALUE(field, value) gengc_unconst((GENGC_TYPE_AT(field)){value})

/* A bare cast would have compilers warn of a result that is not used. */
#define GENGC_RESULT(field, call) __extension__({ (GENGC_TYPE_AT(field))(call); })

#define gc_load(field) GENGC_RESULT(field, (gc_load)(GENGC_FIELD(field)))
#define gc_exchange(parent, field, now)                                                                      \
    GENGC_RESULT(field, (gc_exchange)((parent), GENGC_FIELD(field), GENGC_VALUE(field, now)))
#define gc_compare_exchange(parent, field, expected, now)                                                    \
    (gc_compare_exchange)((parent), GENGC_FIELD(field), GENGC_VALUE(field, expected), GENGC_VALUE(field, now))

#define gc_new(type) ((type *)GENGC_NEW(__alignof__(type), sizeof(type), #type))
#endif

#include "typed.h"

#endif
