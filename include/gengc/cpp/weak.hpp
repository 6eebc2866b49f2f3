/* gengc::weak, and what is built on it. Include <gengc/gc.hpp>. */
#ifndef GENGC_CPP_WEAK_HPP
#define GENGC_CPP_WEAK_HPP

#include "ptr.hpp"

namespace gengc {

template <class T> class weak : public detail::owner_base<weak<T>> {
  public:
    using element_type = std::remove_extent_t<T>;

    constexpr weak() noexcept = default;
    template <class Pointer, class U, detail::if_converts<U, T> = 0>
    weak(const detail::pointer_base<Pointer, U> &target) noexcept
        : weak(detail::access::control(static_cast<const Pointer &>(target)), target.get()) {
    }
    weak(const weak &other) noexcept : weak(other.control_, other.pointer_) {
    }
    weak(weak &&other) noexcept {
        swap(other);
    }
    template <class U, detail::if_converts<U, T> = 0>
    weak(const weak<U> &other) noexcept : weak(other.control_, converted(other)) {
    }
    template <class U, detail::if_converts<U, T> = 0>
    weak(weak<U> &&other) noexcept : weak(std::as_const(other)) {
        other.reset();
    }
    ~weak() {
        if (control_ != nullptr && gengc_change_weaks(control_, -1) == 1) {
            gc_use_free(control_);
        }
    }
    weak &operator=(weak other) noexcept {
        swap(other);
        return *this;
    }

    /* Empty once the object is dead. A pointer that holds nothing, such as to a static, never is. */
    ptr<T> lock() const noexcept {
        return control_ == nullptr || gengc_use_revive(control_)
                   ? detail::access::assemble<T>(control_, pointer_)
                   : nullptr;
    }
    bool expired() const noexcept {
        if (control_ == nullptr) {
            return pointer_ == nullptr;
        }
        const std::uint64_t word = gengc_word_of(control_);
        if ((word & (GENGC_ORPHANED | GENGC_EXPIRED | GENGC_DISARMED)) != 0) {
            return true;
        }
        /* The C interface may still hold one that has no use. */
        return gengc_uses_in(word) == 0 && ((word & GENGC_TIED) == 0 || lock().use_count() == 0);
    }
    void reset() noexcept {
        weak().swap(*this);
    }
    void swap(weak &other) noexcept {
        std::swap(pointer_, other.pointer_);
        std::swap(control_, other.control_);
    }

  private:
    template <class> friend class weak;
    template <class> friend class enable_shared_from_this;
    friend struct detail::access;

    weak(gc_control *control, element_type *pointer) noexcept : pointer_(pointer), control_(control) {
        if (control != nullptr) {
            gengc_weak_add(control);
        }
    }

    gc_control *control() const noexcept {
        return control_;
    }
    /* Finding a virtual base reads the object. */
    template <class U> static element_type *converted(const weak<U> &other) noexcept {
        if constexpr (std::is_class_v<T> && !std::is_same_v<std::remove_cv_t<T>, std::remove_cv_t<U>>) {
            return other.lock().get();
        } else {
            return other.pointer_;
        }
    }

    element_type *pointer_ = nullptr;
    gc_control *control_ = nullptr;
};

template <class T> weak(ptr<T>) -> weak<T>;
template <class T> weak(root<T>) -> weak<T>;

template <class T> void swap(weak<T> &left, weak<T> &right) noexcept {
    left.swap(right);
}

template <class T> class enable_shared_from_this {
  public:
    ptr<T> shared_from_this() {
        return shared_self();
    }
    ptr<const T> shared_from_this() const {
        return shared_self();
    }
    weak<T> weak_from_this() noexcept {
        return self_;
    }
    weak<const T> weak_from_this() const noexcept {
        return self_;
    }

  protected:
    constexpr enable_shared_from_this() noexcept = default;
    /* A copy is another object, with owners of its own. */
    enable_shared_from_this(const enable_shared_from_this &) noexcept {
    }
    /* NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp) */
    enable_shared_from_this &operator=(const enable_shared_from_this &) noexcept {
        return *this;
    }
    ~enable_shared_from_this() = default;

  private:
    friend struct detail::access;

    /* Weak pointers to a dead cycle have expired, but its destructors may still call the members they hold.
     */
    ptr<T> shared_self() const {
        gc_control *const control = self_.control_;
        std::uint64_t word = control != nullptr ? gengc_word_of(control) : 0;
        while ((word & (GENGC_ORPHANED | GENGC_EXPIRED | GENGC_DISARMED)) == GENGC_EXPIRED &&
               gengc_uses_in(word) > 0) {
            if (__atomic_compare_exchange_n(&control->word, &word, word + 1, true, __ATOMIC_ACQ_REL,
                                            __ATOMIC_RELAXED) &&
                gc_use_confirm(control)) {
                return detail::access::assemble<T>(control, self_.pointer_);
            }
        }
        return ptr<T>(self_);
    }
    template <class U> void introduce(const ptr<U> &owner) const noexcept {
        if (self_.expired()) {
            self_ = weak<T>(detail::access::control(owner), const_cast<std::remove_cv_t<U> *>(owner.get()));
        }
    }

    mutable weak<T> self_;
};

template <class = void> struct owner_less {
    using is_transparent = void;

    template <class L, class R>
    bool operator()(const detail::owner_base<L> &left, const detail::owner_base<R> &right) const noexcept {
        return left.owner_before(right);
    }
};

} // namespace gengc

template <class T> struct std::owner_less<gengc::ptr<T>> : gengc::owner_less<> {};
template <class T> struct std::owner_less<gengc::weak<T>> : gengc::owner_less<> {};

#endif
