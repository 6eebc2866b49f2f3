/* gengc::make. Include <gengc/gc.hpp>. */
#ifndef GENGC_CPP_MAKE_HPP
#define GENGC_CPP_MAKE_HPP

#include "ptr.hpp"

#include <array>
#include <cstdlib>
#include <new>
#include <string_view>

namespace gengc {
namespace detail {

template <class Error, class... Arguments> [[noreturn]] void fail([[maybe_unused]] Arguments... arguments) {
#ifdef __cpp_exceptions
    throw Error(arguments...);
#else
    std::abort();
#endif
}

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

template <class T> void destroy(void *object) {
    static_cast<T *>(object)->~T();
}

template <class T>
inline constexpr gc_slot_type type_of = {
    alignof(T), std::is_trivially_destructible_v<T> ? nullptr : destroy<T>, name_of<T>.data(), 1};

/* Takes the destructor back if the constructor throws. */
struct construction {
    void *unfinished;

    ~construction() {
        if (unfinished) {
            gc_set_destructor(unfinished, nullptr);
        }
    }
};

} // namespace detail

/* An aggregate may be given its members. Throws std::bad_alloc, or without exceptions aborts. */
template <class T, class... Arguments> ptr<T> make(Arguments &&...arguments) {
    static_assert(!std::is_array_v<T>, "for an array, use gengc::vector or std::array");
    using plain = std::remove_cv_t<T>;
    ptr<T> made;
    void *const place = gc_slot_new(detail::access::slot(made), sizeof(T), &detail::type_of<plain>);
    if (!place) {
        detail::fail<std::bad_alloc>();
    }
    detail::construction under_way{place};
    if constexpr (std::is_aggregate_v<plain> && !std::is_constructible_v<plain, Arguments...>) {
        ::new (place) plain{std::forward<Arguments>(arguments)...};
    } else {
        ::new (place) plain(std::forward<Arguments>(arguments)...);
    }
    under_way.unfinished = nullptr;
    return made;
}

} // namespace gengc

#endif
