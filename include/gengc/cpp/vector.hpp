/* gengc::vector. Include <gengc/gc.hpp>. */
#ifndef GENGC_CPP_VECTOR_HPP
#define GENGC_CPP_VECTOR_HPP

#include "make.hpp"

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>

namespace gengc {

/* The elements lie in an object of their own, which the vector points to. A vector in a dead object, or whose
 * heap is not current, may not follow that pointer, and leaves them to be destroyed once that object is dead.
 * Iterators and references hold nothing. */
template <class T> class vector {
    template <class Iterator> using if_iterator = typename std::iterator_traits<Iterator>::iterator_category;

  public:
    using value_type = T;
    using size_type = std::size_t;
    using difference_type = std::ptrdiff_t;
    using reference = T &;
    using const_reference = const T &;
    using pointer = T *;
    using const_pointer = const T *;
    using iterator = T *;
    using const_iterator = const T *;
    using reverse_iterator = std::reverse_iterator<iterator>;
    using const_reverse_iterator = std::reverse_iterator<const_iterator>;

    vector() noexcept = default;
    explicit vector(size_type count) {
        resize(count);
    }
    vector(size_type count, const T &value) {
        resize(count, value);
    }
    template <class Iterator, class = if_iterator<Iterator>> vector(Iterator first, Iterator last) {
        append(first, last);
    }
    vector(std::initializer_list<T> values) {
        append(values.begin(), values.end());
    }
    vector(const vector &other) {
        append(other.begin(), other.end());
    }
    vector(vector &&) noexcept = default;

    ~vector() {
        if (take_charge_of_elements()) {
            clear();
        }
    }

    vector &operator=(const vector &other) {
        if (this != &other) {
            assign(other.begin(), other.end());
        }
        return *this;
    }
    /* `other` may lie in one of the elements, so those go last. */
    vector &operator=(vector &&other) noexcept {
        vector replaced;
        if (this != &other && take_charge_of_elements()) {
            replaced.storage_ = std::move(storage_);
        }
        storage_ = std::move(other.storage_);
        return *this;
    }
    vector &operator=(std::initializer_list<T> values) {
        assign(values);
        return *this;
    }
    void assign(size_type count, const T &value) {
        const T kept(value);
        clear();
        resize(count, kept);
    }
    template <class Iterator, class = if_iterator<Iterator>> void assign(Iterator first, Iterator last) {
        clear();
        append(first, last);
    }
    void assign(std::initializer_list<T> values) {
        assign(values.begin(), values.end());
    }

    size_type size() const noexcept {
        return storage_ ? storage_->size : 0;
    }
    size_type capacity() const noexcept {
        return storage_ ? storage_->capacity : 0;
    }
    bool empty() const noexcept {
        return size() == 0;
    }
    /* One object has at most 1 TiB. */
    static constexpr size_type max_size() noexcept {
        return ((size_type{1} << 40) - offset()) / sizeof(T);
    }

    T *data() noexcept {
        return storage_ ? elements(&*storage_) : nullptr;
    }
    const T *data() const noexcept {
        return storage_ ? elements(&*storage_) : nullptr;
    }
    T &operator[](size_type index) noexcept {
        return elements(&*storage_)[index];
    }
    const T &operator[](size_type index) const noexcept {
        return elements(&*storage_)[index];
    }
    T &at(size_type index) {
        return (*this)[checked(index)];
    }
    const T &at(size_type index) const {
        return (*this)[checked(index)];
    }
    T &front() noexcept {
        return (*this)[0];
    }
    const T &front() const noexcept {
        return (*this)[0];
    }
    T &back() noexcept {
        return (*this)[storage_->size - 1];
    }
    const T &back() const noexcept {
        return (*this)[storage_->size - 1];
    }

    iterator begin() noexcept {
        return data();
    }
    iterator end() noexcept {
        return data() + size();
    }
    const_iterator begin() const noexcept {
        return data();
    }
    const_iterator end() const noexcept {
        return data() + size();
    }
    const_iterator cbegin() const noexcept {
        return begin();
    }
    const_iterator cend() const noexcept {
        return end();
    }
    reverse_iterator rbegin() noexcept {
        return reverse_iterator(end());
    }
    reverse_iterator rend() noexcept {
        return reverse_iterator(begin());
    }
    const_reverse_iterator rbegin() const noexcept {
        return const_reverse_iterator(end());
    }
    const_reverse_iterator rend() const noexcept {
        return const_reverse_iterator(begin());
    }

    void reserve(size_type count) {
        if (count > capacity()) {
            reallocate(count);
        }
    }
    void shrink_to_fit() {
        if (empty()) {
            *this = vector();
        } else if (size() < capacity()) {
            reallocate(size());
        }
    }

    /* An argument may be one of the elements, so it is used before they move. */
    template <class... Arguments> T &emplace_back(Arguments &&...arguments) {
        if (size() < capacity()) {
            return construct_last(std::forward<Arguments>(arguments)...);
        }
        T value(std::forward<Arguments>(arguments)...);
        make_room(size() + 1);
        return construct_last(std::move(value));
    }
    void push_back(const T &value) {
        emplace_back(value);
    }
    void push_back(T &&value) {
        emplace_back(std::move(value));
    }
    void pop_back() noexcept {
        truncate(storage_->size - 1);
    }
    void clear() noexcept {
        truncate(0);
    }

    void resize(size_type count) {
        truncate(count);
        for (make_room(count); size() < count;) {
            construct_last();
        }
    }
    void resize(size_type count, const T &value) {
        const T kept(value); // NOLINT(performance-unnecessary-copy-initialization): it may be an element
        truncate(count);
        for (make_room(count); size() < count;) {
            construct_last(kept);
        }
    }

    template <class... Arguments> iterator emplace(const_iterator where, Arguments &&...arguments) {
        return add_at(where, [&] { emplace_back(std::forward<Arguments>(arguments)...); });
    }
    iterator insert(const_iterator where, const T &value) {
        return emplace(where, value);
    }
    iterator insert(const_iterator where, T &&value) {
        return emplace(where, std::move(value));
    }
    iterator insert(const_iterator where, size_type count, const T &value) {
        return add_at(where, [&] { resize(size() + count, value); });
    }
    template <class Iterator, class = if_iterator<Iterator>>
    iterator insert(const_iterator where, Iterator first, Iterator last) {
        return add_at(where, [&] { append(first, last); });
    }
    iterator insert(const_iterator where, std::initializer_list<T> values) {
        return insert(where, values.begin(), values.end());
    }
    iterator erase(const_iterator first, const_iterator last) {
        T *const gap = begin() + (first - cbegin());
        if (first != last) {
            truncate(static_cast<size_type>(std::move(gap + (last - first), end(), gap) - begin()));
        }
        return gap;
    }
    iterator erase(const_iterator where) {
        return erase(where, where + 1);
    }

    void swap(vector &other) noexcept {
        storage_.swap(other.storage_);
    }
    friend void swap(vector &left, vector &right) noexcept {
        left.swap(right);
    }
    friend bool operator==(const vector &left, const vector &right) {
        return std::equal(left.begin(), left.end(), right.begin(), right.end());
    }
    friend bool operator!=(const vector &left, const vector &right) {
        return !(left == right);
    }
    friend bool operator<(const vector &left, const vector &right) {
        return std::lexicographical_compare(left.begin(), left.end(), right.begin(), right.end());
    }

  private:
    /* The elements follow it. */
    struct header {
        size_type size;
        size_type capacity;
    };

    /* These are functions so that T may be incomplete where the vector is declared. */
    static constexpr size_type offset() noexcept {
        return std::max(sizeof(header), alignof(T));
    }
    /* A link belongs to the object and not to a place in it. So a ptr can move with its object, and needs no
     * destructor when that dies. */
    static constexpr bool is_only_bytes_and_links() noexcept {
        return std::is_trivially_copyable_v<T> || detail::is_ptr<T>;
    }

    static T *elements(header *storage) noexcept {
        return static_cast<T *>(
            static_cast<void *>(static_cast<char *>(static_cast<void *>(storage)) + offset()));
    }
    static void destroy_elements(void *storage) {
        std::destroy_n(elements(static_cast<header *>(storage)),
                       std::exchange(static_cast<header *>(storage)->size, 0));
    }

    /* Whether the elements need destroying, and may be now. The storage then loses its destructor. */
    bool take_charge_of_elements() noexcept {
        return !is_only_bytes_and_links() && storage_ && gc_slot_disarm(detail::access::slot(storage_)) != 0;
    }

    size_type checked(size_type index) const {
        if (index >= size()) {
            detail::fail<std::out_of_range>("gengc::vector::at: the index is past the end");
        }
        return index;
    }

    template <class... Arguments> T &construct_last(Arguments &&...arguments) {
        void *const place = elements(&*storage_) + storage_->size;
        T *const made = ::new (place) T(std::forward<Arguments>(arguments)...);
        storage_->size++;
        return *made;
    }

    void truncate(size_type count) noexcept {
        while (size() > count) {
            std::destroy_at(&(*this)[--storage_->size]);
        }
    }

    template <class Iterator> void append(Iterator first, Iterator last) {
        if constexpr (std::is_base_of_v<std::forward_iterator_tag, if_iterator<Iterator>>) {
            make_room(size() + static_cast<size_type>(std::distance(first, last)));
        }
        for (; first != last; ++first) {
            emplace_back(*first);
        }
    }

    template <class Append> iterator add_at(const_iterator where, Append append_them) {
        const difference_type index = where - cbegin();
        const size_type before = size();
        append_them();
        std::rotate(begin() + index, begin() + before, end());
        return begin() + index;
    }

    void make_room(size_type count) {
        if (count > capacity()) {
            reallocate(std::max({count, std::min(2 * capacity(), max_size()), size_type{2}}));
        }
    }

    /* The vector is unchanged if it throws. */
    void reallocate(size_type count) {
        if (count > max_size()) {
            detail::fail<std::length_error>("gengc::vector: past the limit of 1 TiB for one object");
        }
        const size_type bytes = offset() + count * sizeof(T);
        if (storage_ && is_only_bytes_and_links()) {
            if (!gc_slot_resize(detail::access::slot(storage_), bytes)) {
                detail::fail<std::bad_alloc>();
            }
            storage_->capacity = count;
            return;
        }
        static constexpr gc_slot_type type = {std::max(alignof(header), alignof(T)),
                                              is_only_bytes_and_links() ? nullptr : destroy_elements,
                                              detail::name_of<vector>.data(), 0};
        vector larger;
        void *const place = gc_slot_new(detail::access::slot(larger.storage_), bytes, &type);
        if (!place) {
            detail::fail<std::bad_alloc>();
        }
        ::new (place) header{0, count};
        for (T &element : *this) {
            larger.construct_last(std::move_if_noexcept(element));
        }
        *this = std::move(larger);
    }

    ptr<header> storage_;
};

} // namespace gengc

#endif
