/* std::atomic of gengc::ptr and gengc::weak, and the atomic functions on a plain ptr. Include <gengc/gc.hpp>.
 *
 * Each operation takes a lock, and so is sequentially consistent. What it replaces is dropped afterwards,
 * since that may run a destructor. */
#ifndef GENGC_CPP_ATOMIC_HPP
#define GENGC_CPP_ATOMIC_HPP

#include "weak.hpp"

namespace gengc {
namespace detail {

template <class Pointer> bool are_equivalent(const Pointer &left, const Pointer &right) noexcept {
    return access::control(left) == access::control(right) && access::stored(left) == access::stored(right);
}

template <class Pointer> Pointer load_under(spin_lock &lock, const Pointer &shared) noexcept {
    const spin_lock::guard held(lock);
    return shared;
}

template <class Pointer> Pointer exchange_under(spin_lock &lock, Pointer &shared, Pointer desired) noexcept {
    {
        const spin_lock::guard held(lock);
        shared.swap(desired);
    }
    return desired;
}

template <class Pointer>
bool compare_exchange_under(spin_lock &lock, Pointer &shared, Pointer &expected, Pointer desired) noexcept {
    Pointer found;
    {
        const spin_lock::guard held(lock);
        if (are_equivalent(shared, expected)) {
            shared.swap(desired);
            return true;
        }
        found = shared;
    }
    expected = std::move(found);
    return false;
}

template <class Pointer> class atomic_pointer {
    using order = std::memory_order;
    static constexpr order strict = std::memory_order_seq_cst;

  public:
    using value_type = Pointer;
    static constexpr bool is_always_lock_free = false;

    constexpr atomic_pointer() noexcept = default;
    atomic_pointer(Pointer first) noexcept : value_(std::move(first)) {
    }
    atomic_pointer(const atomic_pointer &) = delete;
    atomic_pointer &operator=(const atomic_pointer &) = delete;
    ~atomic_pointer() = default;

    bool is_lock_free() const noexcept {
        return false;
    }
    Pointer load(order = strict) const noexcept {
        return load_under(lock_, value_);
    }
    operator Pointer() const noexcept {
        return load();
    }
    void store(Pointer desired, order = strict) noexcept {
        exchange(std::move(desired));
    }
    Pointer exchange(Pointer desired, order = strict) noexcept {
        return exchange_under(lock_, value_, std::move(desired));
    }
    bool compare_exchange_strong(Pointer &expected, Pointer desired, order = strict,
                                 order = strict) noexcept {
        return compare_exchange_under(lock_, value_, expected, std::move(desired));
    }
    bool compare_exchange_weak(Pointer &expected, Pointer desired, order = strict, order = strict) noexcept {
        return compare_exchange_strong(expected, std::move(desired));
    }

#ifdef __cpp_lib_atomic_wait
    void wait(const Pointer &old, order = strict) const noexcept {
        for (unsigned heard = notices_; are_equivalent(load(), old); heard = notices_) {
            notices_.wait(heard);
        }
    }
    void notify_all() noexcept {
        notices_++;
        notices_.notify_all();
    }
    void notify_one() noexcept {
        notify_all();
    }
#endif

  private:
    Pointer value_;
    mutable spin_lock lock_;
    std::atomic<unsigned> notices_{0};
};

/* Plain pointers share a few locks, by their address. */
inline spin_lock &lock_for(const void *address) noexcept {
    struct alignas(64) apart {
        spin_lock lock;
    };
    static std::array<apart, 31> locks;
    return locks[reinterpret_cast<std::uintptr_t>(address) % locks.size()].lock;
}

} // namespace detail

template <class T> bool atomic_is_lock_free(const ptr<T> *) noexcept {
    return false;
}
template <class T> ptr<T> atomic_load(const ptr<T> *shared) noexcept {
    return detail::load_under(detail::lock_for(shared), *shared);
}
template <class T> ptr<T> atomic_exchange(ptr<T> *shared, ptr<T> desired) noexcept {
    return detail::exchange_under(detail::lock_for(shared), *shared, std::move(desired));
}
template <class T> void atomic_store(ptr<T> *shared, ptr<T> desired) noexcept {
    gengc::atomic_exchange(shared, std::move(desired));
}
template <class T>
bool atomic_compare_exchange_strong(ptr<T> *shared, ptr<T> *expected, ptr<T> desired) noexcept {
    return detail::compare_exchange_under(detail::lock_for(shared), *shared, *expected, std::move(desired));
}
template <class T>
bool atomic_compare_exchange_weak(ptr<T> *shared, ptr<T> *expected, ptr<T> desired) noexcept {
    return gengc::atomic_compare_exchange_strong(shared, expected, std::move(desired));
}

template <class T> ptr<T> atomic_load_explicit(const ptr<T> *shared, std::memory_order) noexcept {
    return gengc::atomic_load(shared);
}
template <class T>
ptr<T> atomic_exchange_explicit(ptr<T> *shared, ptr<T> desired, std::memory_order) noexcept {
    return gengc::atomic_exchange(shared, std::move(desired));
}
template <class T> void atomic_store_explicit(ptr<T> *shared, ptr<T> desired, std::memory_order) noexcept {
    gengc::atomic_exchange(shared, std::move(desired));
}
template <class T>
bool atomic_compare_exchange_strong_explicit(ptr<T> *shared, ptr<T> *expected, ptr<T> desired,
                                             std::memory_order, std::memory_order) noexcept {
    return gengc::atomic_compare_exchange_strong(shared, expected, std::move(desired));
}
template <class T>
bool atomic_compare_exchange_weak_explicit(ptr<T> *shared, ptr<T> *expected, ptr<T> desired,
                                           std::memory_order, std::memory_order) noexcept {
    return gengc::atomic_compare_exchange_strong(shared, expected, std::move(desired));
}

} // namespace gengc

/* NOLINTBEGIN(misc-unconventional-assign-operator): the standard has these return nothing. */
template <class T> struct std::atomic<gengc::ptr<T>> : gengc::detail::atomic_pointer<gengc::ptr<T>> {
    using gengc::detail::atomic_pointer<gengc::ptr<T>>::atomic_pointer;

    constexpr atomic() noexcept = default;
    constexpr atomic(std::nullptr_t) noexcept {
    }
    void operator=(gengc::ptr<T> desired) noexcept {
        this->store(std::move(desired));
    }
    void operator=(std::nullptr_t) noexcept {
        this->store(nullptr);
    }
};

template <class T> struct std::atomic<gengc::weak<T>> : gengc::detail::atomic_pointer<gengc::weak<T>> {
    using gengc::detail::atomic_pointer<gengc::weak<T>>::atomic_pointer;

    void operator=(gengc::weak<T> desired) noexcept {
        this->store(std::move(desired));
    }
};
/* NOLINTEND(misc-unconventional-assign-operator) */

#endif
