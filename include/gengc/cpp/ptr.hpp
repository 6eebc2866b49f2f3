/* gengc::ptr. Include <gengc/gc.hpp>. */
#ifndef GENGC_CPP_PTR_HPP
#define GENGC_CPP_PTR_HPP

#include "../gc.h"

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

namespace gengc {

template <class T> class ptr;

namespace detail {

template <class From, class To>
using if_converts = std::enable_if_t<std::is_convertible_v<From *, To *>, int>;

/* The way in for the other parts of the library. */
struct access {
    template <class T> static gc_slot *slot(ptr<T> &pointer) noexcept {
        return &pointer.slot_;
    }
    template <class T> static const gc_slot *slot(const ptr<T> &pointer) noexcept {
        return &pointer.slot_;
    }
};

} // namespace detail

template <class T> class ptr {
  public:
    using element_type = T;

    constexpr ptr() noexcept = default;
    constexpr ptr(std::nullptr_t) noexcept {
    }
    /* Holds the object that the pointer points into. A pointer to anything else is only stored. */
    template <class U, detail::if_converts<U, T> = 0> ptr(U *raw) noexcept {
        reset(raw);
    }
    ptr(const ptr &other) noexcept {
        copy(other, other.get());
    }
    ptr(ptr &&other) noexcept {
        take(other, other.get());
    }
    template <class U, detail::if_converts<U, T> = 0> ptr(const ptr<U> &other) noexcept {
        copy(other, other.get());
    }
    template <class U, detail::if_converts<U, T> = 0> ptr(ptr<U> &&other) noexcept {
        take(other, other.get());
    }
    /* Points to `part`, and holds what `owner` holds. */
    template <class U> ptr(const ptr<U> &owner, T *part) noexcept {
        copy(owner, part);
    }
    ~ptr() {
        if (slot_.hold) {
            gc_slot_clear(&slot_);
        }
    }

    /* NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp): a slot may be copied to itself. */
    ptr &operator=(const ptr &other) noexcept {
        copy(other, other.get());
        return *this;
    }
    ptr &operator=(ptr &&other) noexcept {
        take(other, other.get());
        return *this;
    }
    template <class U, detail::if_converts<U, T> = 0> ptr &operator=(const ptr<U> &other) noexcept {
        copy(other, other.get());
        return *this;
    }
    template <class U, detail::if_converts<U, T> = 0> ptr &operator=(ptr<U> &&other) noexcept {
        take(other, other.get());
        return *this;
    }
    template <class U, detail::if_converts<U, T> = 0> ptr &operator=(U *raw) noexcept {
        reset(raw);
        return *this;
    }
    ptr &operator=(std::nullptr_t) noexcept {
        reset();
        return *this;
    }

    void reset() noexcept {
        slot_.pointer = nullptr;
        if (slot_.hold) {
            gc_slot_clear(&slot_);
        }
    }
    void reset(T *raw) noexcept {
        gc_slot_set(&slot_, gengc_unconst(raw));
    }
    void swap(ptr &other) noexcept {
        ptr between(std::move(other));
        other = std::move(*this);
        *this = std::move(between);
    }

    T *get() const noexcept {
        return static_cast<T *>(slot_.pointer);
    }
    T *operator->() const noexcept {
        if (__builtin_expect((slot_.hold & GC_SLOT_DEAD) != 0, 0)) {
            gc_slot_report(&slot_);
        }
        return get();
    }
    std::add_lvalue_reference_t<T> operator*() const noexcept {
        return *operator->();
    }
    explicit operator bool() const noexcept {
        return slot_.pointer != nullptr;
    }

  private:
    template <class> friend class ptr;
    friend struct detail::access;

    template <class U> void copy(const ptr<U> &other, T *pointer) noexcept {
        if (slot_.hold | other.slot_.hold) {
            gc_slot_copy(&slot_, &other.slot_, gengc_unconst(pointer));
        } else {
            slot_.pointer = gengc_unconst(pointer);
        }
    }
    template <class U> void take(ptr<U> &other, T *pointer) noexcept {
        if (slot_.hold | other.slot_.hold) {
            gc_slot_move(&slot_, &other.slot_, gengc_unconst(pointer));
        } else {
            other.slot_.pointer = nullptr;
            slot_.pointer = gengc_unconst(pointer);
        }
    }

    gc_slot slot_{};
};

template <class T> ptr(T *) -> ptr<T>;

template <class T> void swap(ptr<T> &left, ptr<T> &right) noexcept {
    left.swap(right);
}

template <class T, class U> ptr<T> static_pointer_cast(const ptr<U> &from) noexcept {
    return ptr<T>(from, static_cast<T *>(from.get()));
}

template <class T, class U> ptr<T> const_pointer_cast(const ptr<U> &from) noexcept {
    return ptr<T>(from, const_cast<T *>(from.get()));
}

#ifdef __cpp_rtti
template <class T, class U> ptr<T> dynamic_pointer_cast(const ptr<U> &from) noexcept {
    T *const found = dynamic_cast<T *>(from.get());
    return found ? ptr<T>(from, found) : ptr<T>();
}
#endif

namespace detail {

/* The address that stands for each side of a comparison. */
template <class T> T *address(const ptr<T> &pointer) noexcept {
    return pointer.get();
}
template <class T> T *address(T *pointer) noexcept {
    return pointer;
}
inline std::nullptr_t address(std::nullptr_t) noexcept {
    return nullptr;
}

template <class T> inline constexpr bool is_ptr = false;
template <class T> inline constexpr bool is_ptr<ptr<T>> = true;

/* The type in which a ptr is compared with another, a raw pointer or nullptr. */
template <class L, class R, std::enable_if_t<is_ptr<L> || is_ptr<R>, int> = 0>
using compared = std::common_type_t<decltype(address(std::declval<const L &>())),
                                    decltype(address(std::declval<const R &>()))>;

} // namespace detail

template <class L, class R, class As = detail::compared<L, R>>
bool operator==(const L &left, const R &right) noexcept {
    return std::equal_to<As>()(detail::address(left), detail::address(right));
}
template <class L, class R, class As = detail::compared<L, R>>
bool operator!=(const L &left, const R &right) noexcept {
    return !std::equal_to<As>()(detail::address(left), detail::address(right));
}
template <class L, class R, class As = detail::compared<L, R>>
bool operator<(const L &left, const R &right) noexcept {
    return std::less<As>()(detail::address(left), detail::address(right));
}
template <class L, class R, class = detail::compared<L, R>>
bool operator>(const L &left, const R &right) noexcept {
    return right < left;
}
template <class L, class R, class = detail::compared<L, R>>
bool operator<=(const L &left, const R &right) noexcept {
    return !(right < left);
}
template <class L, class R, class = detail::compared<L, R>>
bool operator>=(const L &left, const R &right) noexcept {
    return !(left < right);
}

} // namespace gengc

template <class T> struct std::hash<gengc::ptr<T>> {
    std::size_t operator()(const gengc::ptr<T> &pointer) const noexcept {
        return std::hash<T *>()(pointer.get());
    }
};

#endif
