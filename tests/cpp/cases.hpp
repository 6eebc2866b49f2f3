/* Each CASE runs on a fresh heap in several modes. When it ends, no error may be left unclaimed, and one
 * collection must reclaim everything. The cases also build without exceptions and RTTI. The program's
 * argument chooses the kind of heap: plain, which is the default, shared or background. A second one picks
 * the cases with that in their names. */
#ifndef GENGC_TESTS_CPP_CASES_HPP
#define GENGC_TESTS_CPP_CASES_HPP

#include "header/expect.h"

#include <gengc/gc.hpp>

#include <cstdint>
#include <string>

/* With NULL options it runs in every mode, and with these in a process of its own that has made no heap. */
inline constexpr char NO_HEAP[] = "no heap";

bool add_case(const char *name, void (*body)(), const char *options) noexcept;

#define CASE_WITH(name, options)                                                                             \
    static void name();                                                                                      \
    [[maybe_unused]] static const bool name##_is_added = add_case(#name, name, options);                     \
    static void name()
#define CASE(name) CASE_WITH(name, nullptr)

/* Whether exactly one error was reported since the last call, with that text in its message. */
bool claim_error(const char *text);

inline std::uint64_t survivors() {
    gc_collect();
    return gc_stats().objects;
}

/* A member that counts the objects which have been constructed and not destroyed. */
struct tracked {
    static inline long living = 0;

    tracked() noexcept {
        living++;
    }

    tracked(const tracked & /*unused*/) noexcept {
        living++;
    }

    tracked &operator=(const tracked &) = default;

    ~tracked() {
        living--;
    }
};

struct item {
    explicit item(int given = 0) : value(given) {
    }

    int value;
    gengc::ptr<item> next;
    tracked life;
};

#ifdef __cpp_exceptions
template <class Error, class Action> bool throws(Action action) {
    try {
        action();
    } catch (const Error &) {
        return true;
    }
    return false;
}
#endif

#endif
