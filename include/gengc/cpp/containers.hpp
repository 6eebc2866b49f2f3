/* The standard containers on gengc::allocator. Include <gengc/gc.hpp>.
 *
 * The standard lets nodes pass only between containers whose allocators are equal, which ours seldom are. So
 * these classes move each node's block along with it. While it is not sure where a list's node will end up,
 * its block is in no arena. */
#ifndef GENGC_CPP_CONTAINERS_HPP
#define GENGC_CPP_CONTAINERS_HPP

#include "allocator.hpp"

#include <deque>
#include <iterator>
#include <list>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace gengc {
namespace detail {

template <class Iterator> using value_at = typename std::iterator_traits<Iterator>::value_type;

/* Disowns the elements of a list, and at its end has the two lists claim what each then has. */
template <class List> class shuffle {
  public:
    shuffle(List &taker, List &giver) noexcept
        : taker_(taker), giver_(giver), accepts_(taker.get_allocator()) {
        for (const auto &element : giver) {
            arena_holder::disown(std::addressof(element));
        }
    }
    shuffle(const shuffle &) = delete;
    shuffle &operator=(const shuffle &) = delete;
    ~shuffle() {
        for (const List *const each : {&taker_, &giver_}) {
            const auto own = each->get_allocator();
            for (const auto &element : *each) {
                own.claim(std::addressof(element));
            }
        }
    }

  private:
    List &taker_;
    List &giver_;
    arena_holder::accepting accepts_;
};

/* A map or set, ordered or not. */
template <class Base> class keyed : public Base {
    static constexpr bool is_set = std::is_same_v<typename Base::key_type, typename Base::value_type>;

  public:
    using Base::Base;
    using Base::insert;
    using Base::operator=;
    using typename Base::const_iterator;
    using typename Base::insert_return_type;
    using typename Base::iterator;
    using typename Base::node_type;

    insert_return_type insert(node_type &&node) {
        return take_node(node, [&] { return Base::insert(std::move(node)); });
    }
    iterator insert(const_iterator hint, node_type &&node) {
        return take_node(node, [&] { return Base::insert(hint, std::move(node)); });
    }

    template <class Source> void merge(Source &&source) {
        for (auto next = source.begin(); next != source.end();) {
            if (this->count(key_of(*next)) == 0) {
                insert(source.extract(next++));
            } else {
                ++next;
            }
        }
    }

  private:
    template <class Value> static const auto &key_of(const Value &value) noexcept {
        if constexpr (is_set) {
            return value;
        } else {
            return value.first;
        }
    }
    static const void *element_in(const node_type &node) noexcept {
        if constexpr (is_set) {
            return std::addressof(node.value());
        } else {
            return std::addressof(node.key());
        }
    }
    static const void *element_at(const iterator &position) noexcept {
        return std::addressof(key_of(*position));
    }
    static const void *element_at(const insert_return_type &result) noexcept {
        return element_at(result.position);
    }

    /* The block stays in the handle's arena, which `given` keeps alive, until the node has been taken. One
     * that is refused must not be touched again: after a hint, libstdc++ destroys it. */
    template <class Insert> auto take_node(node_type &node, Insert insert_it) {
        if (node.empty()) {
            return insert_it();
        }
        const void *const element = element_in(node);
        const auto given = node.get_allocator();
        const auto own = this->get_allocator();
        const arena_holder::accepting accepts(own);
        auto result = insert_it();
        if (element_at(result) == element) {
            own.claim(element);
            given.drop_copy_in(node);
        }
        return result;
    }
};

} // namespace detail

/* A class deduces its arguments from a list only by a constructor of its own. */
template <class T> class vector : public std::vector<T, allocator<T>> {
  public:
    using std::vector<T, allocator<T>>::vector;
    using std::vector<T, allocator<T>>::operator=;

    vector() = default;
    vector(std::initializer_list<T> values) : std::vector<T, allocator<T>>(values) {
    }
};

template <class T> class deque : public std::deque<T, allocator<T>> {
  public:
    using std::deque<T, allocator<T>>::deque;
    using std::deque<T, allocator<T>>::operator=;

    deque() = default;
    deque(std::initializer_list<T> values) : std::deque<T, allocator<T>>(values) {
    }
};

template <class T> class list : public std::list<T, allocator<T>> {
    using base = std::list<T, allocator<T>>;

  public:
    using base::base;
    using base::operator=;
    using typename base::const_iterator;

    list() = default;
    list(std::initializer_list<T> values) : base(values) {
    }

    void splice(const_iterator where, list &other, const_iterator first, const_iterator last) noexcept {
        const auto own = this->get_allocator();
        const detail::arena_holder::accepting accepts(own);
        for (auto next = first; this != &other && next != last; ++next) {
            own.claim(std::addressof(*next));
        }
        base::splice(where, other, first, last);
    }
    void splice(const_iterator where, list &other, const_iterator element) noexcept {
        if (where != element) {
            splice(where, other, element, std::next(element));
        }
    }
    void splice(const_iterator where, list &other) noexcept {
        splice(where, other, other.begin(), other.end());
    }
    template <class... Range> void splice(const_iterator where, list &&other, Range... range) noexcept {
        splice(where, other, range...);
    }

    template <class Less = std::less<>> void merge(list &other, Less less = Less()) {
        const detail::shuffle<base> merging(*this, other);
        base::merge(other, less);
    }
    template <class Less = std::less<>> void merge(list &&other, Less less = Less()) {
        merge(other, less);
    }
    /* Some standard libraries sort by way of other lists. */
    template <class Less = std::less<>> void sort(Less less = Less()) {
        const detail::shuffle<base> sorting(*this, *this);
        base::sort(less);
    }
};

template <class Key, class T, class Less = std::less<Key>>
class map : public detail::keyed<std::map<Key, T, Less, allocator<std::pair<const Key, T>>>> {
  public:
    using map::keyed::keyed;
    using map::keyed::operator=;
};

template <class Key, class Less = std::less<Key>>
class set : public detail::keyed<std::set<Key, Less, allocator<Key>>> {
  public:
    using set::keyed::keyed;
    using set::keyed::operator=;

    set() = default;
    set(std::initializer_list<Key> values) : set::keyed(values) {
    }
};

template <class Key, class T, class Hash = std::hash<Key>, class Equal = std::equal_to<Key>>
class unordered_map
    : public detail::keyed<std::unordered_map<Key, T, Hash, Equal, allocator<std::pair<const Key, T>>>> {
  public:
    using unordered_map::keyed::keyed;
    using unordered_map::keyed::operator=;
};

template <class Key, class Hash = std::hash<Key>, class Equal = std::equal_to<Key>>
class unordered_set : public detail::keyed<std::unordered_set<Key, Hash, Equal, allocator<Key>>> {
  public:
    using unordered_set::keyed::keyed;
    using unordered_set::keyed::operator=;

    unordered_set() = default;
    unordered_set(std::initializer_list<Key> values) : unordered_set::keyed(values) {
    }
};

template <class T> vector(std::size_t, T) -> vector<T>;
template <class Iterator> vector(Iterator, Iterator) -> vector<detail::value_at<Iterator>>;
template <class Iterator> deque(Iterator, Iterator) -> deque<detail::value_at<Iterator>>;
template <class Iterator> list(Iterator, Iterator) -> list<detail::value_at<Iterator>>;
template <class Iterator> set(Iterator, Iterator) -> set<detail::value_at<Iterator>>;
template <class Iterator> unordered_set(Iterator, Iterator) -> unordered_set<detail::value_at<Iterator>>;

} // namespace gengc

#endif
