/* The pointers of the C++ workloads, on each peer. The hand-freed one is std::shared_ptr. On every peer,
 * strings and std::vector get their memory from jemalloc.
 *
 * With BENCH_THREADED in the environment the process has had a second thread, after which std::shared_ptr
 * counts atomically. */
#ifndef BENCH_POINTERS_HPP
#define BENCH_POINTERS_HPP

#include <cstdlib>
#include <memory>
#include <string>
#include <thread>
#include <vector>

extern "C" {
#include "data.h"
#include "meter.h"
#include "process.h"
}

#if defined(PEER_GENGC)
#include <gengc/gc.hpp>

struct managed {};
struct managed_without_destructor {};
template <class T> using pointer = gengc::ptr<T>;
template <class T> using table = gengc::vector<pointer<T>>;
template <class T> using pointers = std::vector<pointer<T>>;
using gengc::make;
using gengc::static_pointer_cast;

inline void start_peer() {
    process_require(gc_init() == GC_OK, "gc_init failed");
}
#elif defined(PEER_BOEHM)
#define GC_NEW_ABORTS_ON_OOM
#include <gc/gc_allocator.h>
#include <gc/gc_cpp.h>

using managed = gc_cleanup;
using managed_without_destructor = gc;
template <class T> using pointer = T *;
template <class T> using table = std::vector<T *, gc_allocator<T *>>;
template <class T> using pointers = table<T>;

template <class T> T *make() {
    return new T();
}

template <class T, class U> T *static_pointer_cast(U *from) {
    return static_cast<T *>(from);
}

inline void start_peer() {
    GC_INIT();
}
#else
struct managed {};
struct managed_without_destructor {};
template <class T> using pointer = std::shared_ptr<T>;
template <class T> using table = std::vector<pointer<T>>;
template <class T> using pointers = table<T>;
using std::static_pointer_cast;

template <class T> pointer<T> make() {
    return std::make_shared<T>();
}

inline void start_peer() {
}
#endif

inline void start() {
    if (std::getenv("BENCH_THREADED") != nullptr) {
        std::thread([] {}).join();
    }
    start_peer();
}

#endif
