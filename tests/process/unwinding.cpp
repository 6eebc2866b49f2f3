// Exceptions and cancellation unwind through the host's code, libc's and the library's, however they are
// linked.
#include "c_frames.h"
#include "cases.h"

#include <stdexcept>
#include <string>
#include <unistd.h>

namespace {

int ends;

struct counts_its_end {
    ~counts_its_end() {
        ends++;
    }
};

[[gnu::noinline]] void throw_past_a_local() {
    const counts_its_end local;
    throw std::runtime_error("thrown");
}

template <typename Body> bool throws(Body body) {
    try {
        body();
    } catch (const std::runtime_error &error) {
        return error.what() == std::string("thrown");
    }
    return false;
}

int finalized;

void finalize_quietly(void *) {
    finalized++;
}

void finalize_by_throwing(void *) {
    throw_past_a_local();
}

void drop_finalizable(gc_finalizer finalizer) {
    GC_SCOPE;
    require(gc_malloc(16, nullptr, finalizer) != nullptr);
}

sem_t is_reading;
pid_t reader;

void *read_line(void *stream) {
    const counts_its_end local;
    reader = gettid();
    sem_post(&is_reading);
    char line[16];
    // Clang takes it that fgets never unwinds, and would leave out the cleanups around a direct call.
    const volatile auto read_text = fgets;
    return read_text(line, sizeof line, static_cast<FILE *>(stream)) ? stream : nullptr;
}

void *read_line_in_a_scope(void *stream) {
    require(gc_init() == GC_OK);
    GC_SCOPE;
    require(gc_malloc(16, nullptr, finalize_quietly) != nullptr);
    return read_line(stream);
}

// fgets gives up the lock of its stream in a cleanup, which runs only if libc's unwind tables work.
void cancel_while_reading(void *(*body)(void *)) {
    int pipe_ends[2];
    require(pipe(pipe_ends) == 0 && sem_init(&is_reading, 0, 0) == 0);
    FILE *const stream = fdopen(pipe_ends[0], "r");
    const pthread_t thread = start_thread(body, stream);
    await(&is_reading);
    await_sleep_of(reader);
    require(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
    require(ends == 1 && ftrylockfile(stream) == 0);
}

} // namespace

CASE(unwind_an_exception_that_never_meets_the_library, "") {
    require(throws(throw_past_a_local) && ends == 1);
}

CASE(unwind_an_exception_through_c, "") {
    require(throws([] { call_with_cleanup_of_c(throw_past_a_local, &ends); }) && ends == 2);
    require(gc_init() == GC_OK);
    require(throws([] { call_in_scope_of_c(throw_past_a_local); }) && gc_depth() == 0);
}

CASE(unwind_a_cancelled_thread_through_c, "") {
    const auto body = [](void *) -> void * {
        require(pthread_cancel(pthread_self()) == 0);
        call_with_cleanup_of_c(pthread_testcancel, &ends);
        return nullptr;
    };
    require(join_thread(start_thread(body, nullptr)) == PTHREAD_CANCELED && ends == 1);
}

CASE(unwind_an_exception_out_of_a_finalizer, ALL_HEAPS) {
    require(gc_init_with(variant) == GC_OK && gc_configure("finalizers=manual") == GC_OK);
    drop_finalizable(finalize_quietly);
    drop_finalizable(finalize_by_throwing);
    drop_finalizable(finalize_quietly);
    gc_collect();
    require(gc_configure("finalizers=auto") == GC_OK);
    require(throws(gc_collect) && ends == 1 && gc_depth() == 0);

    int state = 0;
    require(pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state) == 0 && state == PTHREAD_CANCEL_ENABLE);
    gc_collect();
    gc_collect();
    require(finalized == 2 && gc_stats().objects == 0);
    exit_heap();
}

CASE(unwind_a_cancelled_thread_that_never_calls_the_library, "") {
    cancel_while_reading(read_line);
}

CASE(unwind_a_cancelled_thread_that_has_a_heap, "") {
    cancel_while_reading(read_line_in_a_scope);
    require(finalized == 1);
}
