/* gengc::weak. Include <gengc/gc.hpp>. */
#ifndef GENGC_CPP_WEAK_HPP
#define GENGC_CPP_WEAK_HPP

#include "make.hpp"

#include <cstdint>

namespace gengc {

template <class T> class weak {
  public:
    using element_type = T;

    constexpr weak() noexcept = default;
    /* It makes a small object, and so may throw std::bad_alloc. */
    template <class U, detail::if_converts<U, T> = 0>
    weak(const ptr<U> &target)
        : negated_(0 - reinterpret_cast<std::uintptr_t>(static_cast<T *>(target.get()))) {
        if (!gc_slot_weaken(detail::access::slot(ref_), detail::access::slot(target))) {
            detail::fail<std::bad_alloc>();
        }
    }
    template <class U, detail::if_converts<U, T> = 0> weak(const weak<U> &other) : weak(other.lock()) {
    }
    weak(const weak &) noexcept = default;
    weak(weak &&other) noexcept : ref_(std::move(other.ref_)), negated_(std::exchange(other.negated_, 0)) {
    }
    weak &operator=(const weak &) noexcept = default;
    weak &operator=(weak &&other) noexcept {
        ref_ = std::move(other.ref_);
        negated_ = std::exchange(other.negated_, 0);
        return *this;
    }
    ~weak() = default;

    /* Empty once the object is dead. */
    ptr<T> lock() const noexcept {
        ptr<T> found;
        void *const pointer = reinterpret_cast<void *>(0 - negated_);
        if (ref_) {
            gc_slot_lock(detail::access::slot(found), detail::access::slot(ref_), pointer);
        } else {
            detail::access::slot(found)->pointer = pointer;
        }
        return found;
    }
    bool expired() const noexcept {
        return !lock();
    }
    void reset() noexcept {
        ref_.reset();
        negated_ = 0;
    }

  private:
    ptr<void> ref_; /* empty if the target is no object of the heap */
    /* The target's address, in a form that `verify` does not take for a pointer with no link. */
    std::uintptr_t negated_ = 0;
};

template <class T> weak(ptr<T>) -> weak<T>;

} // namespace gengc

#endif
