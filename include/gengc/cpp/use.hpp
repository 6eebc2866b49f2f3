/* What all of gc.hpp is made of: one use of an object, and the making of objects. Include <gengc/gc.hpp>. */
#ifndef GENGC_CPP_USE_HPP
#define GENGC_CPP_USE_HPP

#include "../uses.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <sched.h>
#include <string_view>
#include <type_traits>
#include <utility>

namespace gengc::detail {

template <class Error> [[noreturn]] void fail() {
#ifdef __cpp_exceptions
    throw Error();
#else
    std::abort();
#endif
}

/* Null if the control block is, or after a report. */
GENGC_INLINE gc_control *counted_again(gc_control *control) noexcept {
    return control != nullptr && gengc_use_add(control) ? control : nullptr;
}

GENGC_INLINE void drop(gc_control *control) noexcept {
    if (control != nullptr) {
        gengc_use_drop(control);
    }
}

/* A gc_use, which the collector finds if it lies in an object. A control block that is passed in or out
 * carries one use with it. */
template <std::uintptr_t kind> class basic_use {
  public:
    constexpr basic_use() noexcept = default;
    explicit basic_use(gc_control *control) noexcept {
        write(control); /* NOLINT(clang-analyzer-core.CallAndMessage): no new object lies at null */
    }
    basic_use(const basic_use &) = delete;
    basic_use &operator=(const basic_use &) = delete;
    ~basic_use() {
        if (gc_control *const held = get()) {
            write(nullptr);
            gengc_use_drop(held);
        }
    }

    /* It counts nothing. */
    gc_control *get() const noexcept {
        const std::uintptr_t bits = kind == 0 ? word_.bits : __atomic_load_n(&word_.bits, __ATOMIC_ACQUIRE);
        if (bits == 0) {
            return nullptr;
        }
        auto *const control = reinterpret_cast<gc_control *>(bits - gengc_key_of(&word_) - kind);
        if (control == nullptr) {
            __builtin_unreachable();
        }
        return control;
    }
    gc_control *copy() const noexcept {
        return counted_again(get());
    }
    gc_control *take() noexcept {
        gc_control *const held = get();
        if (held != nullptr) {
            gengc_use_moves(held);
            write(nullptr);
        }
        return held;
    }
    /* A destructor may run, and finds the new value in place. */
    void replace(gc_control *control) noexcept {
        gc_control *const held = get();
        write(control);
        drop(held);
    }
    /* As replace for an empty one, which other threads may be filling too. */
    void fill(gc_control *control) noexcept {
        std::uintptr_t empty = 0;
        if (!__atomic_compare_exchange_n(&word_.bits, &empty, bits_for(&word_, control), false,
                                         __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            drop(control);
        }
    }

    static std::uintptr_t bits_for(const gc_use *place, const gc_control *control) noexcept {
        return control != nullptr ? reinterpret_cast<std::uintptr_t>(control) + kind + gengc_key_of(place)
                                  : 0;
    }

  private:
    /* The release lets a thread that finds a dead cycle see all that was done to it. */
    void write(gc_control *control) noexcept {
        __atomic_store_n(&word_.bits, bits_for(&word_, control), __ATOMIC_RELEASE);
    }

    gc_use word_{};
};

/* It has to follow a pointer, since the collector empties the two together. */
using pointer_use = basic_use<0>;
using part_use = basic_use<GENGC_USE_OF_PART>;

/* GCC and Clang both end this function's name with "T = NAME]". That needs no RTTI. */
template <class T> constexpr auto spelling() {
    constexpr std::string_view whole = __PRETTY_FUNCTION__;
    constexpr std::size_t start = whole.find("T = ") + 4;
    std::array<char, whole.size() - start> name{};
    for (std::size_t i = 0; i + 1 < name.size(); i++) {
        name[i] = whole[start + i];
    }
    return name;
}

template <class T> inline constexpr auto name_of = spelling<T>();

template <class T> void destroy(void *object) noexcept {
    static_cast<T *>(object)->~T();
}

/* Only the storage of containers is a part with no destructor. */
template <class T, bool is_part>
inline gc_class class_of = {std::is_trivially_destructible_v<T> && !is_part ? nullptr : destroy<T>,
                            name_of<T>.data(),
                            alignof(T),
                            !std::is_trivially_destructible_v<T>,
                            is_part,
                            0};

inline gc_control *new_control(std::size_t size, gc_class &type) {
    gc_control *const made = gc_use_new(size, &type);
    if (made == nullptr) {
        fail<std::bad_alloc>();
    }
    return made;
}

/* Makes an object, and has `construct` construct a T at its address. If that throws, ~T does not run. */
template <class T, bool is_part, class Construct> gc_control *new_object(Construct construct) {
    struct construction {
        gc_control *unfinished;

        ~construction() {
            if (unfinished != nullptr) {
                gc_use_disarm(unfinished);
                gc_use_drop(unfinished);
            }
        }
    } under_way{new_control(sizeof(T), class_of<T, is_part>)};
    construct(gengc_object_of(under_way.unfinished));
    /* The use is on its way to wherever the caller writes it. */
    gengc_use_moves(under_way.unfinished);
    return std::exchange(under_way.unfinished, nullptr);
}

/* Where elements start that follow a Header. */
template <class Header, class Element> constexpr std::size_t offset_after() noexcept {
    return (sizeof(Header) + alignof(Element) - 1) / alignof(Element) * alignof(Element);
}

/* One object has at most 1 TiB. */
inline constexpr std::size_t object_size_max = std::size_t{1} << 40;

/* For a few instructions, none of which are the program's. */
class spin_lock {
  public:
    class guard {
      public:
        explicit guard(spin_lock &lock) noexcept : lock_(lock) {
            while (!GENGC_IS_ALONE && lock_.is_held_.exchange(true, std::memory_order_acquire)) {
                sched_yield();
            }
        }
        guard(const guard &) = delete;
        guard &operator=(const guard &) = delete;
        ~guard() {
            lock_.is_held_.store(false, std::memory_order_release);
        }

      private:
        spin_lock &lock_;
    };

  private:
    std::atomic<bool> is_held_{false};
};

} // namespace gengc::detail

#endif
