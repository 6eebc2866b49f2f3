/* gengc::make and gengc::adopt. Include <gengc/gc.hpp>. */
#ifndef GENGC_CPP_MAKE_HPP
#define GENGC_CPP_MAKE_HPP

#include "weak.hpp"

namespace gengc {
namespace detail {

template <class T>
const enable_shared_from_this<T> *self_base(const enable_shared_from_this<T> *base) noexcept {
    return base;
}

/* A base that is private or ambiguous does not count. */
template <class T, class = void> inline constexpr bool knows_itself = false;
template <class T>
inline constexpr bool knows_itself<T, std::void_t<decltype(detail::self_base(std::declval<T *>()))>> = true;

/* The first pointer to an object. */
template <class T> ptr<T> first_owner(gc_control *control, std::remove_extent_t<T> *object) noexcept {
    ptr<T> first = access::assemble<T>(control, object);
    if constexpr (knows_itself<T>) {
        if (object != nullptr) {
            access::introduce(*detail::self_base(object), first);
        }
    }
    return first;
}

template <class T, class Construct> ptr<T> make_object(Construct construct) {
    gc_control *const made = new_object<std::remove_cv_t<T>, false>(construct);
    return first_owner<T>(made, static_cast<T *>(gengc_object_of(made)));
}

/* ---- Arrays. A word before the elements says how many have been constructed. */

template <class T> T *elements_of(void *array) noexcept {
    return static_cast<T *>(static_cast<void *>(static_cast<char *>(array) + offset_after<std::size_t, T>()));
}

template <class T> void destroy_array(void *array) noexcept {
    for (std::size_t left = *static_cast<std::size_t *>(array); left > 0; left--) {
        elements_of<T>(array)[left - 1].~T();
    }
}

/* `construct` is given the place and number of each innermost element. */
template <class T, class Construct> ptr<T> make_array(std::size_t count, Construct construct) {
    using row = std::remove_extent_t<T>;
    using item = std::remove_cv_t<std::remove_all_extents_t<T>>;
    constexpr bool is_plain = std::is_trivially_destructible_v<item>;
    static gc_class type = {
        is_plain ? nullptr : destroy_array<item>, name_of<T>.data(), alignof(item), !is_plain, false, 0};
    if (count > object_size_max / sizeof(row)) {
        fail<std::bad_array_new_length>();
    }
    /* Even with no elements, their address lies in the object. */
    gc_control *const control =
        new_control(offset_after<std::size_t, item>() + (count > 0 ? count * sizeof(row) : 1), type);
    std::size_t &constructed = *::new (gengc_object_of(control)) std::size_t(0);
    item *const items = elements_of<item>(&constructed);
    ptr<T> made = access::assemble<T>(control, static_cast<row *>(static_cast<void *>(items)));
    for (; constructed < count * sizeof(row) / sizeof(item); constructed++) {
        construct(items + constructed, constructed);
    }
    return made;
}

template <class T> ptr<T> make_filled(std::size_t count) {
    return make_array<T>(count, [](auto *place, std::size_t) {
        ::new (static_cast<void *>(place)) std::remove_pointer_t<decltype(place)>();
    });
}

template <class T> ptr<T> make_filled(std::size_t count, const std::remove_extent_t<T> &value) {
    using item = std::remove_cv_t<std::remove_all_extents_t<T>>;
    const auto *const items = static_cast<const item *>(static_cast<const void *>(std::addressof(value)));
    constexpr std::size_t item_size = sizeof(item);
    return make_array<T>(count, [items](void *place, std::size_t number) {
        ::new (place) item(items[number % (sizeof(std::remove_extent_t<T>) / item_size)]);
    });
}

/* ---- What is not in the heap, but is owned from there. */

template <class Deleter> struct adopted {
    void *raw;
    Deleter deleter;
    void (*call)(Deleter &deleter, void *raw);

    ~adopted() {
        call(deleter, raw);
    }
};

template <class Raw, class Deleter> gc_control *new_adopted(Raw *raw, Deleter &&deleter) {
    using kept = std::decay_t<Deleter>;
    return new_object<adopted<kept>, false>([&](void *place) {
        ::new (place) adopted<kept>{gengc_unconst(raw), std::forward<Deleter>(deleter),
                                    [](kept &called, void *erased) { called(static_cast<Raw *>(erased)); }};
    });
}

template <class Raw, class Deleter> ptr<Raw> own(Raw *raw, Deleter &&deleter) {
    struct unless_owned {
        Raw *unowned;
        std::remove_reference_t<Deleter> *called;

        ~unless_owned() {
            if (called != nullptr) {
                (*called)(unowned);
            }
        }
    } guard{raw, std::addressof(deleter)};
    gc_control *const control = new_adopted(raw, std::forward<Deleter>(deleter));
    guard.called = nullptr;
    return first_owner<Raw>(control, raw);
}

template <class Raw, class Deleter> ptr<Raw> own(std::unique_ptr<Raw, Deleter> &&unique) {
    gc_control *control = nullptr;
    if constexpr (std::is_reference_v<Deleter>) {
        control = unique ? new_adopted(unique.get(), std::ref(unique.get_deleter())) : nullptr;
    } else {
        control = unique ? new_adopted(unique.get(), std::move(unique.get_deleter())) : nullptr;
    }
    return first_owner<Raw>(control, unique.release());
}

} // namespace detail

/* An aggregate may be given its members, and an array its length and a value. Throws std::bad_alloc, or
 * without exceptions aborts. */
template <class T, class... Arguments> ptr<T> make(Arguments &&...arguments) {
    using plain = std::remove_cv_t<T>;
    if constexpr (std::extent_v<T> != 0) {
        return detail::make_filled<T>(std::extent_v<T>, arguments...);
    } else if constexpr (std::is_array_v<T>) {
        return [](auto count, const auto &...value) {
            return detail::make_filled<T>(static_cast<std::size_t>(count), value...);
        }(arguments...);
    } else {
        return detail::make_object<T>([&](void *place) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
            if constexpr (std::is_aggregate_v<plain> && !std::is_constructible_v<plain, Arguments...>) {
                ::new (place) plain{std::forward<Arguments>(arguments)...};
            } else {
                ::new (place) plain(std::forward<Arguments>(arguments)...);
            }
#pragma GCC diagnostic pop
        });
    }
}

/* These two take a value in braces. */
template <class T, std::enable_if_t<std::is_array_v<T> && std::extent_v<T> == 0, int> = 0>
ptr<T> make(std::size_t count, const std::remove_extent_t<T> &value) {
    return detail::make_filled<T>(count, value);
}
template <class T, std::enable_if_t<std::extent_v<T> != 0, int> = 0>
ptr<T> make(const std::remove_extent_t<T> &value) {
    return detail::make_filled<T>(std::extent_v<T>, value);
}

/* As make, but it default-initialises. */
template <class T> ptr<T> make_for_overwrite([[maybe_unused]] std::size_t count = std::extent_v<T>) {
    using item = std::remove_cv_t<std::remove_all_extents_t<T>>;
    if constexpr (std::is_array_v<T>) {
        return detail::make_array<T>(count, [](void *place, std::size_t) { ::new (place) item; });
    } else {
        return detail::make_object<T>([](void *place) { ::new (place) item; });
    }
}

/* The object is in the heap, whatever the allocator. */
template <class T, class Allocator, class... Arguments>
ptr<T> allocate_shared(const Allocator &, Arguments &&...arguments) {
    return gengc::make<T>(std::forward<Arguments>(arguments)...);
}

/* Owns what `new` has made. For an array, name its type: gengc::adopt<T[]>(new T[n]). */
template <class Named = void, class Raw> auto adopt(Raw *raw) {
    if constexpr (std::is_array_v<Named>) {
        return ptr<Named>(raw, std::default_delete<Raw[]>());
    } else {
        return ptr<std::conditional_t<std::is_void_v<Named>, Raw, Named>>(raw, std::default_delete<Raw>());
    }
}
template <class Raw, class Deleter> ptr<Raw> adopt(Raw *raw, Deleter deleter) {
    return ptr<Raw>(raw, std::move(deleter));
}
template <class Raw, class Deleter> ptr<Raw> adopt(std::unique_ptr<Raw, Deleter> &&unique) {
    return std::move(unique);
}

template <class Deleter, class T> Deleter *get_deleter(const ptr<T> &pointer) noexcept {
    using holder = detail::adopted<std::remove_cv_t<Deleter>>;
    const gc_control *const control = detail::access::control(pointer);
    return control != nullptr && gc_use_class(control) == &detail::class_of<holder, false>
               ? std::addressof(static_cast<holder *>(gengc_object_of(control))->deleter)
               : nullptr;
}

} // namespace gengc

#endif
