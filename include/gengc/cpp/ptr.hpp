/* gengc::ptr and gengc::root. Include <gengc/gc.hpp>. */
#ifndef GENGC_CPP_PTR_HPP
#define GENGC_CPP_PTR_HPP

#include "use.hpp"

#include <functional>
#include <iosfwd>
#include <memory>

#ifdef __cpp_impl_three_way_comparison
#include <compare>
#endif

namespace gengc {

template <class T> class ptr;
template <class T> class root;
template <class T> class weak;

namespace detail {

template <class From, class To> inline constexpr bool converts = std::is_convertible_v<From *, To *>;
template <class From, std::size_t count, class To>
inline constexpr bool converts<From[count], To[]> = std::is_convertible_v<From (*)[], To (*)[]>;

template <class From, class To> using if_converts = std::enable_if_t<converts<From, To>, int>;

/* The way in for the other parts of the library. */
struct access {
    template <class Pointer> static gc_control *control(const Pointer &pointer) noexcept {
        return pointer.control();
    }
    template <class Pointer> static auto *stored(const Pointer &pointer) noexcept {
        return pointer.pointer_;
    }
    /* The control block brings a use with it. */
    template <class T>
    static ptr<T> assemble(gc_control *control, std::remove_extent_t<T> *pointer) noexcept {
        return ptr<T>(access(), control, pointer);
    }
    template <class T> static gc_control *take(ptr<T> &pointer) noexcept {
        pointer.pointer_ = nullptr;
        return pointer.use_.take();
    }
    template <class Base, class T> static void introduce(const Base &base, const ptr<T> &owner) noexcept {
        base.introduce(owner);
    }
};

/* In make.hpp. If it fails, it calls the deleter. */
template <class Raw, class Deleter> ptr<Raw> own(Raw *raw, Deleter &&deleter);
template <class Raw, class Deleter> ptr<Raw> own(std::unique_ptr<Raw, Deleter> &&unique);

/* What gengc::ptr, root and weak have for the sake of their control block. */
template <class Self> class owner_base {
  public:
    long use_count() const noexcept {
        const gc_control *const control = access::control(static_cast<const Self &>(*this));
        return control != nullptr ? static_cast<long>(gengc_uses_in(gengc_word_of(control))) : 0;
    }
    template <class Other> bool owner_before(const owner_base<Other> &other) const noexcept {
        return std::less<>()(access::control(static_cast<const Self &>(*this)),
                             access::control(static_cast<const Other &>(other)));
    }
};

/* What gengc::ptr and root have for the sake of their pointer. */
template <class Self, class T> class pointer_base : public owner_base<Self> {
  public:
    using element_type = std::remove_extent_t<T>;
    using weak_type = weak<T>;

    element_type *get() const noexcept {
        return pointer_;
    }
    element_type *operator->() const noexcept {
        return pointer_;
    }
    std::add_lvalue_reference_t<element_type> operator*() const noexcept {
        return *pointer_; /* NOLINT(clang-analyzer-core.uninitialized.UndefReturn): as for any pointer */
    }
    template <class Array = T, std::enable_if_t<std::is_array_v<Array>, int> = 0>
    std::remove_extent_t<Array> &operator[](std::ptrdiff_t index) const noexcept {
        return pointer_[index];
    }
    explicit operator bool() const noexcept {
        return pointer_ != nullptr;
    }
    bool unique() const noexcept {
        return this->use_count() == 1;
    }

    /* For NULL and 0, which a template would take for numbers. */
    friend bool operator==(const pointer_base &left, std::nullptr_t) noexcept {
        return !left;
    }
    friend bool operator==(std::nullptr_t, const pointer_base &right) noexcept {
        return !right;
    }
    friend bool operator!=(const pointer_base &left, std::nullptr_t) noexcept {
        return static_cast<bool>(left);
    }
    friend bool operator!=(std::nullptr_t, const pointer_base &right) noexcept {
        return static_cast<bool>(right);
    }

  private:
    friend Self;
    template <class> friend class gengc::ptr;
    friend struct access;

    constexpr explicit pointer_base(element_type *pointer = nullptr) noexcept : pointer_(pointer) {
    }

    element_type *pointer_;
};

} // namespace detail

template <class T> class ptr : public detail::pointer_base<ptr<T>, T> {
    using base = detail::pointer_base<ptr, T>;
    template <class U> using if_points_to = detail::if_converts<U, std::remove_extent_t<T>>;
    template <class U, class Deleter>
    using if_deletes = std::enable_if_t<std::is_invocable_v<Deleter &, U>, int>;

  public:
    using element_type = std::remove_extent_t<T>;

    constexpr ptr() noexcept : base() {
    }
    constexpr ptr(std::nullptr_t) noexcept : base() {
    }
    /* Holds the object that the pointer points into. A pointer to anything else is only stored. */
    template <class U, if_points_to<U> = 0>
    ptr(U *raw) noexcept : base(raw), use_(raw != nullptr ? gc_use_of(gengc_unconst(raw)) : nullptr) {
    }
    template <class U, class Deleter, if_points_to<U> = 0, if_deletes<U *, Deleter> = 0>
    ptr(U *raw, Deleter deleter) : ptr(detail::own(raw, std::move(deleter)), raw) {
    }
    template <class Deleter, if_deletes<std::nullptr_t, Deleter> = 0>
    ptr(std::nullptr_t, Deleter deleter)
        : ptr(static_cast<element_type *>(nullptr),
              [called = std::move(deleter)](element_type *) mutable { called(nullptr); }) {
    }
    /* The control block is in the heap, whatever the allocator. */
    template <class Raw, class Deleter, class Allocator, if_deletes<Raw, Deleter> = 0>
    ptr(Raw raw, Deleter deleter, const Allocator &) : ptr(raw, std::move(deleter)) {
    }
    template <class U, class Deleter, detail::if_converts<U, T> = 0>
    ptr(std::unique_ptr<U, Deleter> &&unique) : ptr(detail::own(std::move(unique))) {
    }

    ptr(const ptr &other) noexcept : ptr(other, other.get()) {
    }
    ptr(ptr &&other) noexcept : ptr(std::move(other), other.get()) {
    }
    template <class U, detail::if_converts<U, T> = 0>
    ptr(const ptr<U> &other) noexcept : ptr(other, other.get()) {
    }
    template <class U, detail::if_converts<U, T> = 0>
    ptr(ptr<U> &&other) noexcept : ptr(std::move(other), other.get()) {
    }
    template <class U, detail::if_converts<U, T> = 0>
    ptr(const root<U> &other) noexcept
        : ptr(detail::access(), detail::counted_again(detail::access::control(other)), other.get()) {
    }
    /* These point to `part`, and hold what `owner` holds. */
    template <class U> ptr(const ptr<U> &owner, element_type *part) noexcept : base(part) {
        gc_control *const control = owner.control();
        if (control != nullptr && gengc_use_add(control)) {
            use_.replace(control);
        } else if (control != nullptr) {
            this->pointer_ = nullptr;
        }
    }
    template <class U>
    ptr(ptr<U> &&owner, element_type *part) noexcept : base(part), use_(detail::access::take(owner)) {
    }
    template <class U, detail::if_converts<U, T> = 0> explicit ptr(const weak<U> &other) : ptr(other.lock()) {
        if (control() == nullptr && !*this) {
            detail::fail<std::bad_weak_ptr>();
        }
    }
    ~ptr() = default;

    /* NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp): the copy comes before the drop. */
    ptr &operator=(const ptr &other) noexcept {
        copy(other);
        return *this;
    }
    ptr &operator=(ptr &&other) noexcept {
        take(other);
        return *this;
    }
    template <class U, detail::if_converts<U, T> = 0> ptr &operator=(const ptr<U> &other) noexcept {
        copy(other);
        return *this;
    }
    template <class U, detail::if_converts<U, T> = 0> ptr &operator=(ptr<U> &&other) noexcept {
        take(other);
        return *this;
    }
    ptr &operator=(std::nullptr_t) noexcept {
        reset();
        return *this;
    }

    void reset() noexcept {
        this->pointer_ = nullptr;
        use_.replace(nullptr);
    }
    void reset(element_type *raw) noexcept {
        *this = ptr(raw);
    }
    template <class Raw, class Deleter, class... Allocator>
    void reset(Raw raw, Deleter deleter, const Allocator &...) {
        *this = ptr(raw, std::move(deleter));
    }
    void swap(ptr &other) noexcept {
        ptr between(std::move(other));
        other = std::move(*this);
        *this = std::move(between);
    }

  private:
    template <class> friend class ptr;
    friend struct detail::access;

    ptr(detail::access, gc_control *control, element_type *pointer) noexcept : base(pointer), use_(control) {
    }

    gc_control *control() const noexcept {
        return use_.get();
    }
    /* `other` may lie in the object that these let go of, so that comes last. */
    template <class U> void copy(const ptr<U> &other) noexcept {
        gc_control *const control = other.control();
        const bool is_refused = control != nullptr && !gengc_use_add(control);
        this->pointer_ = is_refused ? nullptr : other.get();
        use_.replace(is_refused ? nullptr : control);
    }
    template <class U> void take(ptr<U> &other) noexcept {
        element_type *const pointer = other.get();
        gc_control *const control = detail::access::take(other);
        this->pointer_ = pointer;
        use_.replace(control);
    }

    detail::pointer_use use_;
};

template <class T> ptr(T *) -> ptr<T>;
template <class T> ptr(weak<T>) -> ptr<T>;
template <class T> ptr(root<T>) -> ptr<T>;
template <class T, class Deleter> ptr(std::unique_ptr<T, Deleter>) -> ptr<T>;

/* A ptr that the collector cannot see, so that it keeps its object even from inside a cycle. */
template <class T> class root : public detail::pointer_base<root<T>, T> {
    using base = detail::pointer_base<root, T>;

  public:
    constexpr root() noexcept : base() {
    }
    template <class From,
              std::enable_if_t<
                  std::is_convertible_v<From, ptr<T>> && !std::is_same_v<std::decay_t<From>, root>, int> = 0>
    /* NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it does not take a root<T>. */
    root(From &&from) : base() {
        ptr<T> held(std::forward<From>(from));
        this->pointer_ = held.get();
        control_ = detail::access::take(held);
    }
    root(const root &other) noexcept : base(other.get()), control_(detail::counted_again(other.control_)) {
    }
    root(root &&other) noexcept : base() {
        swap(other);
    }
    ~root() {
        detail::drop(control_);
    }
    root &operator=(root other) noexcept {
        swap(other);
        return *this;
    }

    void reset() noexcept {
        root().swap(*this);
    }
    void swap(root &other) noexcept {
        std::swap(this->pointer_, other.pointer_);
        std::swap(control_, other.control_);
    }

  private:
    friend struct detail::access;

    gc_control *control() const noexcept {
        return control_;
    }

    gc_control *control_ = nullptr;
};

template <class T> root(ptr<T>) -> root<T>;

template <class T> void swap(ptr<T> &left, ptr<T> &right) noexcept {
    left.swap(right);
}

namespace detail {

template <class Self, class T> std::true_type has_pointer_base(const pointer_base<Self, T> *);
std::false_type has_pointer_base(...);

/* A ptr, a root, or a class derived from one. */
template <class T>
inline constexpr bool is_ptr = decltype(detail::has_pointer_base(std::declval<T *>()))::value;

template <class From> using if_ptr = std::enable_if_t<is_ptr<std::decay_t<From>>, int>;

/* Points to `part`, and holds what `from` holds, which gives that up if it is an rvalue. */
template <class T, class From> ptr<T> recast(From &&from, std::remove_extent_t<T> *part) noexcept {
    return ptr<T>(ptr(std::forward<From>(from)), part);
}

/* The address that stands for each side of a comparison. */
template <class Self, class T> auto *address(const pointer_base<Self, T> &pointer) noexcept {
    return pointer.get();
}
template <class T> T *address(T *pointer) noexcept {
    return pointer;
}
inline std::nullptr_t address(std::nullptr_t) noexcept {
    return nullptr;
}

/* The type in which a ptr is compared with another, a raw pointer or nullptr. */
template <class L, class R, std::enable_if_t<is_ptr<L> || is_ptr<R>, int> = 0>
using compared = std::common_type_t<decltype(address(std::declval<const L &>())),
                                    decltype(address(std::declval<const R &>()))>;

template <class Pointer> struct hash_by_address {
    std::size_t operator()(const Pointer &pointer) const noexcept {
        return std::hash<typename Pointer::element_type *>()(pointer.get());
    }
};

} // namespace detail

template <class T, class From, detail::if_ptr<From> = 0> ptr<T> static_pointer_cast(From &&from) noexcept {
    return detail::recast<T>(std::forward<From>(from), static_cast<std::remove_extent_t<T> *>(from.get()));
}

template <class T, class From, detail::if_ptr<From> = 0> ptr<T> const_pointer_cast(From &&from) noexcept {
    return detail::recast<T>(std::forward<From>(from), const_cast<std::remove_extent_t<T> *>(from.get()));
}

template <class T, class From, detail::if_ptr<From> = 0>
ptr<T> reinterpret_pointer_cast(From &&from) noexcept {
    return detail::recast<T>(std::forward<From>(from),
                             reinterpret_cast<std::remove_extent_t<T> *>(from.get()));
}

#ifdef __cpp_rtti
template <class T, class From, detail::if_ptr<From> = 0> ptr<T> dynamic_pointer_cast(From &&from) noexcept {
    T *const found = dynamic_cast<T *>(from.get());
    return found != nullptr ? detail::recast<T>(std::forward<From>(from), found) : ptr<T>();
}
#endif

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
#ifdef __cpp_impl_three_way_comparison
template <class L, class R, class = detail::compared<L, R>>
std::strong_ordering operator<=>(const L &left, const R &right) noexcept {
    using as = detail::compared<L, R>;
    const as first = detail::address(left);
    const as second = detail::address(right);
    return reinterpret_cast<std::uintptr_t>(first) <=> reinterpret_cast<std::uintptr_t>(second);
}
#endif

template <class Char, class Traits, class Self, class T>
std::basic_ostream<Char, Traits> &operator<<(std::basic_ostream<Char, Traits> &out,
                                             const detail::pointer_base<Self, T> &pointer) {
    return out << pointer.get();
}

} // namespace gengc

template <class T> struct std::hash<gengc::ptr<T>> : gengc::detail::hash_by_address<gengc::ptr<T>> {};
template <class T> struct std::hash<gengc::root<T>> : gengc::detail::hash_by_address<gengc::root<T>> {};

#endif
