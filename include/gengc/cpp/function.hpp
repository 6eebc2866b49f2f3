/* gengc::function and gengc::any. Include <gengc/gc.hpp>. */
#ifndef GENGC_CPP_FUNCTION_HPP
#define GENGC_CPP_FUNCTION_HPP

#include "use.hpp"

#include <any>
#include <functional>
#include <typeinfo>

namespace gengc {
namespace detail {

/* A value of any type that can be copied. A few plain bytes lie in place, and anything else in the heap. */
class box {
  public:
    constexpr box() noexcept = default;
    box(const box &other) {
        if (other.kind_ != nullptr) {
            other.kind_->copy(*this, other.value());
        }
    }
    box(box &&other) noexcept
        : body_(other.body_.take()), bytes_(other.bytes_), kind_(std::exchange(other.kind_, nullptr)) {
    }
    /* The old value goes last, since `other` may lie in it. */
    box &operator=(box other) noexcept {
        const box replaced(std::move(*this));
        body_.replace(other.body_.take());
        bytes_ = other.bytes_;
        kind_ = other.kind_;
        return *this;
    }
    ~box() = default;

    /* It is empty. */
    template <class T, class... Arguments> T &emplace(Arguments &&...arguments) {
        const auto construct = [&](void *place) { ::new (place) T(std::forward<Arguments>(arguments)...); };
        if constexpr (is_in_place<T>) {
            construct(bytes_.data());
        } else {
            body_.replace(new_object<T, true>(construct));
        }
        kind_ = &kind_of<T>;
        return *static_cast<T *>(value());
    }

    bool is_empty() const noexcept {
        return kind_ == nullptr;
    }
    void *value() const noexcept {
        const gc_control *const body = body_.get();
        return body != nullptr ? gengc_object_of(body) : bytes_.data();
    }
    /* A shared library with hidden symbols has kinds of its own. */
    template <class T> T *value_if() const noexcept {
        using plain = std::remove_cv_t<T>;
        if constexpr (std::is_copy_constructible_v<plain>) {
#ifdef __cpp_rtti
            return kind_ == &kind_of<plain> || type() == typeid(T) ? static_cast<T *>(value()) : nullptr;
#else
            return kind_ == &kind_of<plain> ? static_cast<T *>(value()) : nullptr;
#endif
        } else {
            return nullptr;
        }
    }
#ifdef __cpp_rtti
    const std::type_info &type() const noexcept {
        return kind_ != nullptr && kind_->type != nullptr ? *kind_->type : typeid(void);
    }
#endif

  private:
    using bytes = std::array<unsigned char, 2 * sizeof(void *)>;

    struct kind {
        void (*copy)(box &empty, const void *value);
        const std::type_info *type;
    };

    template <class T>
    static constexpr bool is_in_place = std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(bytes) &&
                                        alignof(T) <= alignof(void *);

    template <class T> static void copy(box &empty, const void *value) {
        empty.emplace<T>(*static_cast<const T *>(value));
    }
#ifdef __cpp_rtti
    template <class T> static constexpr kind kind_of = {copy<T>, &typeid(T)};
#else
    template <class T> static constexpr kind kind_of = {copy<T>, nullptr};
#endif

    part_use body_;
    alignas(void *) mutable bytes bytes_{};
    const kind *kind_ = nullptr;
};

template <class T> inline constexpr bool is_in_place_tag = false;
template <class T> inline constexpr bool is_in_place_tag<std::in_place_type_t<T>> = true;

template <class Function> struct signature_of;
template <class Signature> struct signature_of<std::function<Signature>> { using type = Signature; };

} // namespace detail

template <class Signature> class function;

namespace detail {

template <class F> inline constexpr bool may_be_null = std::is_pointer_v<F> || std::is_member_pointer_v<F>;
template <class Signature> inline constexpr bool may_be_null<function<Signature>> = true;
template <class Signature> inline constexpr bool may_be_null<std::function<Signature>> = true;

} // namespace detail

template <class Result, class... Arguments> class function<Result(Arguments...)> {
    template <class F>
    using if_callable =
        std::enable_if_t<std::conjunction_v<std::negation<std::is_same<std::decay_t<F>, function>>,
                                            std::is_invocable_r<Result, std::decay_t<F> &, Arguments...>>,
                         int>;

  public:
    using result_type = Result;

    function() noexcept = default;
    function(std::nullptr_t) noexcept {
    }
    /* NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it does not take a function of this type. */
    template <class F, if_callable<F> = 0> function(F &&callable) : call_(call<std::decay_t<F>>) {
        if constexpr (detail::may_be_null<std::remove_cv_t<std::remove_reference_t<F>>>) {
            if (!callable) {
                return;
            }
        }
        target_.emplace<std::decay_t<F>>(std::forward<F>(callable));
    }
    function(const function &) = default;
    function(function &&) noexcept = default;
    /* The old target goes last, and finds the new one in place. */
    function &operator=(function other) noexcept {
        call_ = other.call_;
        target_ = std::move(other.target_);
        return *this;
    }
    ~function() = default;

    void swap(function &other) noexcept {
        std::swap(*this, other);
    }
    friend void swap(function &left, function &right) noexcept {
        left.swap(right);
    }

    explicit operator bool() const noexcept {
        return !target_.is_empty();
    }
    Result operator()(Arguments... arguments) const {
        if (target_.is_empty()) {
            detail::fail<std::bad_function_call>();
        }
        return call_(target_.value(), std::forward<Arguments>(arguments)...);
    }

    template <class F> F *target() noexcept {
        return target_.value_if<F>();
    }
    template <class F> const F *target() const noexcept {
        return target_.value_if<F>();
    }
#ifdef __cpp_rtti
    const std::type_info &target_type() const noexcept {
        return target_.type();
    }
#endif

    friend bool operator==(const function &left, std::nullptr_t) noexcept {
        return !left;
    }
    friend bool operator==(std::nullptr_t, const function &right) noexcept {
        return !right;
    }
    friend bool operator!=(const function &left, std::nullptr_t) noexcept {
        return static_cast<bool>(left);
    }
    friend bool operator!=(std::nullptr_t, const function &right) noexcept {
        return static_cast<bool>(right);
    }

  private:
    template <class F> static Result call(void *target, Arguments &&...arguments) {
        if constexpr (std::is_void_v<Result>) {
            std::invoke(*static_cast<F *>(target), std::forward<Arguments>(arguments)...);
        } else {
            return std::invoke(*static_cast<F *>(target), std::forward<Arguments>(arguments)...);
        }
    }

    detail::box target_;
    Result (*call_)(void *target, Arguments &&...arguments) = nullptr;
};

template <class F>
function(F) -> function<typename detail::signature_of<decltype(std::function(std::declval<F>()))>::type>;

class any {
    template <class T, class Plain = std::decay_t<T>>
    using if_value = std::enable_if_t<
        std::conjunction_v<std::bool_constant<!std::is_same_v<Plain, any> && !detail::is_in_place_tag<Plain>>,
                           std::is_copy_constructible<Plain>>,
        int>;

  public:
    constexpr any() noexcept = default;
    /* NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it does not take an any. */
    template <class T, if_value<T> = 0> any(T &&value) {
        value_.emplace<std::decay_t<T>>(std::forward<T>(value));
    }
    template <class T, class... Arguments> explicit any(std::in_place_type_t<T>, Arguments &&...arguments) {
        emplace<T>(std::forward<Arguments>(arguments)...);
    }
    template <class T, class U, class... Arguments>
    explicit any(std::in_place_type_t<T>, std::initializer_list<U> values, Arguments &&...arguments) {
        emplace<T>(values, std::forward<Arguments>(arguments)...);
    }

    template <class T, class... Arguments> std::decay_t<T> &emplace(Arguments &&...arguments) {
        reset();
        return value_.emplace<std::decay_t<T>>(std::forward<Arguments>(arguments)...);
    }
    template <class T, class U, class... Arguments>
    std::decay_t<T> &emplace(std::initializer_list<U> values, Arguments &&...arguments) {
        reset();
        return value_.emplace<std::decay_t<T>>(values, std::forward<Arguments>(arguments)...);
    }
    void reset() noexcept {
        value_ = detail::box();
    }
    void swap(any &other) noexcept {
        std::swap(value_, other.value_);
    }
    friend void swap(any &left, any &right) noexcept {
        left.swap(right);
    }

    bool has_value() const noexcept {
        return !value_.is_empty();
    }
#ifdef __cpp_rtti
    const std::type_info &type() const noexcept {
        return value_.type();
    }
#endif

  private:
    template <class T> friend const T *any_cast(const any *holder) noexcept;

    detail::box value_;
};

template <class T, class... Arguments> any make_any(Arguments &&...arguments) {
    return any(std::in_place_type<T>, std::forward<Arguments>(arguments)...);
}

template <class T> const T *any_cast(const any *holder) noexcept {
    return holder != nullptr ? holder->value_.value_if<const T>() : nullptr;
}
template <class T> T *any_cast(any *holder) noexcept {
    return const_cast<T *>(gengc::any_cast<T>(static_cast<const any *>(holder)));
}

/* Throws std::bad_any_cast. */
template <class T, class Any, std::enable_if_t<std::is_same_v<std::decay_t<Any>, any>, int> = 0>
T any_cast(Any &&holder) {
    auto *const found = gengc::any_cast<std::remove_cv_t<std::remove_reference_t<T>>>(&holder);
    if (found == nullptr) {
        detail::fail<std::bad_any_cast>();
    }
    if constexpr (std::is_lvalue_reference_v<Any>) {
        return static_cast<T>(*found);
    } else {
        return static_cast<T>(std::move(*found));
    }
}

} // namespace gengc

#endif
