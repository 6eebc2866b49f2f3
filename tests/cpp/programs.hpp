/* Seeded random programs, written once for std::shared_ptr and for gengc::ptr. Their objects hold each other
 * through every kind of container, and check in their destructors that what they hold is intact. */
#ifndef GENGC_TESTS_CPP_PROGRAMS_HPP
#define GENGC_TESTS_CPP_PROGRAMS_HPP

#include "cases.hpp"

#include <algorithm>
#include <optional>
#include <random>
#include <thread>

struct with_std {
    template <class T> using ptr = std::shared_ptr<T>;
    template <class T> using weak = std::weak_ptr<T>;
    template <class T> using self = std::enable_shared_from_this<T>;
    template <class T> using allocator = std::allocator<T>;
    template <class T> using vector = std::vector<T>;
    template <class T> using deque = std::deque<T>;
    template <class T> using list = std::list<T>;
    template <class... T> using map = std::map<T...>;
    template <class... T> using set = std::set<T...>;
    template <class... T> using unordered_map = std::unordered_map<T...>;
    template <class... T> using unordered_set = std::unordered_set<T...>;
    template <class T> using function = std::function<T>;
    using any = std::any;

    template <class T, class... Arguments> static ptr<T> make(Arguments... arguments) {
        return std::make_shared<T>(arguments...);
    }
    template <class T> static ptr<T> adopt(T *made) {
        return ptr<T>(made);
    }
};

struct with_gengc {
    template <class T> using ptr = gengc::ptr<T>;
    template <class T> using weak = gengc::weak<T>;
    template <class T> using self = gengc::enable_shared_from_this<T>;
    template <class T> using allocator = gengc::allocator<T>;
    template <class T> using vector = gengc::vector<T>;
    template <class T> using deque = gengc::deque<T>;
    template <class T> using list = gengc::list<T>;
    template <class... T> using map = gengc::map<T...>;
    template <class... T> using set = gengc::set<T...>;
    template <class... T> using unordered_map = gengc::unordered_map<T...>;
    template <class... T> using unordered_set = gengc::unordered_set<T...>;
    template <class T> using function = gengc::function<T>;
    using any = gengc::any;

    template <class T, class... Arguments> static ptr<T> make(Arguments... arguments) {
        return gengc::make<T>(arguments...);
    }
    template <class T> static ptr<T> adopt(T *made) {
        return gengc::adopt(made);
    }
};

enum class shape {
    acyclic, /* an object holds only those of lower levels, also by way of malloc */
    cyclic,
    mixed /* also through objects of the C interface */
};

template <class With> class program {
    struct object;
    using pointer = typename With::template ptr<object>;
    using visitor = std::function<void(const pointer &)>;

    /* By number, so that both kinds of program see the same order. */
    struct by_number {
        bool operator()(const pointer &left, const pointer &right) const {
            return left->number < right->number;
        }
        std::size_t operator()(const pointer &hashed) const {
            return static_cast<std::size_t>(hashed->number);
        }
    };

    struct bridge {
        object *target;
    };

    struct holdings {
        pointer plain;
        std::optional<pointer> maybe;
        typename With::template weak<object> watched;
        typename With::template vector<pointer> vector;
        std::vector<pointer, typename With::template allocator<pointer>> bare_vector;
        typename With::template deque<pointer> deque;
        typename With::template list<pointer> list;
        typename With::template map<int, typename With::template vector<pointer>> map;
        typename With::template set<pointer, by_number> set;
        typename With::template unordered_map<int, pointer> unordered_map;
        typename With::template unordered_set<pointer, by_number> unordered_set;
        typename With::template function<void(const visitor &)> function;
        typename With::any any;
        std::vector<pointer> outside;
        typename With::template ptr<bridge> through_c;

        /* Only the collector empties an element, and only in what is dead. */
        void each(const visitor &visit, bool is_dying) const {
            const auto element = [&](const pointer &held) {
                EXPECT(held || is_dying);
                visit(held);
            };
            const auto all = [&](const auto &items) { std::for_each(items.begin(), items.end(), element); };
            visit(plain);
            if (maybe) {
                element(*maybe);
            }
            all(vector);
            all(bare_vector);
            all(deque);
            all(list);
            all(set);
            all(unordered_set);
            all(outside);
            for (const auto &entry : map) {
                all(entry.second);
            }
            for (const auto &entry : unordered_map) {
                element(entry.second);
            }
            if (function) {
                function(element);
            }
            using gengc::any_cast;
            using std::any_cast;
            if (const auto *const held = any_cast<pointer>(&any)) {
                element(*held);
            }
        }
    };

    struct refusal {};

    struct object : With::template self<object> {
        object(program *maker, int given_level, bool throws)
            : home(maker), number(static_cast<int>(maker->is_alive_.size())), level(given_level) {
            home->is_alive_.push_back(!throws);
            home->note(number);
            if (throws) {
                held.plain = home->new_object(0, false);
                throw refusal();
            }
        }
        object(const object &) = delete;
        object &operator=(const object &) = delete;
        ~object() {
            EXPECT(home->is_alive(this) && !this->weak_from_this().lock());
            held.each([this](const pointer &member) { EXPECT(!member || home->is_alive(member.get())); },
                      home->shape_ != shape::acyclic);
            if (held.through_c) {
                const gengc::scope joining; /* on a new thread, gc_owns knows no heap until then */
                EXPECT(gc_owns(held.through_c.get()) == 1);
            }
            home->is_alive_[static_cast<std::size_t>(number)] = false;
            home->note(-number);
            home->note(held.watched.use_count());
        }

        program *home;
        int number;
        int level;
        holdings held;
    };

  public:
    program(unsigned seed, shape wanted, bool uses_threads)
        : random_(seed), shape_(wanted), uses_threads_(uses_threads) {
    }
    program(const program &) = delete;
    program &operator=(const program &) = delete;

    void step() {
        note(++steps_ * 1000000L);
        if (uses_threads_ && below(300) == 0) {
            std::thread([this] { change(); }).join();
        } else {
            change();
        }
    }

    /* Checks that all which the roots reach is alive, and counts it. */
    long count_reachable() const {
        std::unordered_set<const object *> seen = {nullptr};
        std::vector<const object *> waiting;
        const auto reach = [&](const object *next) {
            if (seen.insert(next).second) {
                EXPECT(is_alive(next));
                waiting.push_back(next);
            }
        };
        const visitor visit = [&](const pointer &next) { reach(next.get()); };
        std::for_each(roots_.begin(), roots_.end(), visit);
        std::for_each(kept_by_c_.begin(), kept_by_c_.end(), reach);
        while (!waiting.empty()) {
            const holdings &held = waiting.back()->held;
            waiting.pop_back();
            held.each(visit, false);
            reach(held.through_c ? held.through_c->target : nullptr);
        }
        return static_cast<long>(seen.size()) - 1;
    }
    long count_alive() const {
        return std::count(is_alive_.begin(), is_alive_.end(), true);
    }
    void drop_roots() {
        std::fill(roots_.begin(), roots_.end(), nullptr);
        for (object *&kept : kept_by_c_) {
            keep_in_c(kept, nullptr);
        }
    }
    /* Every construction, destruction and answer, in order. */
    const std::vector<long> &history() const {
        return history_;
    }

  private:
    static constexpr int levels = 6;

    bool is_alive(const object *subject) const {
        return subject->home == this && is_alive_[static_cast<std::size_t>(subject->number)];
    }
    void note(long event) {
        history_.push_back(event);
    }
    int below(std::size_t end) {
        return static_cast<int>(random_() % end);
    }
    template <class Items> auto place_in(Items &items) {
        return std::next(items.begin(), below(items.size() + 1));
    }
    template <class Items> pointer any_of(const Items &items) {
        return items.empty() ? nullptr : *std::next(items.begin(), below(items.size()));
    }

    pointer new_object(int level, bool throws) {
        return shape_ == shape::acyclic && below(8) == 0 ? With::adopt(new object(this, level, throws))
                                                         : With::template make<object>(this, level, throws);
    }
    pointer &some_root() {
        return roots_[static_cast<std::size_t>(below(roots_.size()))];
    }
    pointer child_of(const holdings &held) {
        switch (below(6)) {
        case 0:
            return held.watched.lock();
        case 1:
            return any_of(held.vector);
        case 2:
            return any_of(held.list);
        case 3:
            return any_of(held.set);
        case 4:
            return held.through_c ? held.through_c->target->shared_from_this() : any_of(held.deque);
        default:
            return held.plain;
        }
    }
    pointer some_object() {
        pointer &root = some_root();
        pointer found = root ? root : root = new_object(below(levels), false);
        for (pointer child; below(3) != 0 && (child = child_of(found->held));) {
            found = std::exchange(child, nullptr);
        }
        return found;
    }
    /* It is never empty. */
    pointer value_for(const object &holder) {
        pointer found = below(3) == 0 ? nullptr : some_object();
        return found && (shape_ != shape::acyclic || found->level < holder.level)
                   ? found
                   : new_object(holder.level - 1 - below(2), false);
    }

    void change() {
        const pointer owner = some_object();
        const pointer other = some_object();
        const int way = below(100);
        if (way < 45) {
            add(owner->held, value_for(*owner));
        } else if (way < 60) {
            remove(owner->held);
        } else if (way < 80) {
            /* Each of the two may get what the other has. */
            if (owner != other && (shape_ != shape::acyclic || owner->level == other->level)) {
                transfer(owner->held, other->held);
            }
        } else {
            change_roots(owner, other);
        }
    }

    void add(holdings &held, pointer value) {
        const int key = below(6);
        switch (below(shape_ == shape::cyclic ? 14 : 17)) {
        case 0:
            held.plain = std::move(value);
            break;
        case 1:
            held.maybe = value;
            break;
        case 2:
            held.watched = value;
            break;
        case 3:
            held.vector.insert(place_in(held.vector), value);
            break;
        case 4:
            held.bare_vector.assign(static_cast<std::size_t>(key), value);
            break;
        case 5:
            held.deque.insert(key % 2 == 0 ? held.deque.begin() : held.deque.end(), key == 0 ? 40 : 1, value);
            break;
        case 6:
            held.list.insert(place_in(held.list), std::move(value));
            break;
        case 7:
            held.map[key].push_back(value);
            break;
        case 8:
            held.set.insert(value);
            break;
        case 9:
            held.unordered_map.insert_or_assign(key, value);
            break;
        case 10:
            held.unordered_set.emplace(std::move(value));
            break;
        case 11:
            held.function = [value](const visitor &visit) { visit(value); };
            break;
        case 12:
            held.any = value;
            break;
        case 13:
            held.bare_vector.push_back(value->shared_from_this());
            break;
        default:
            add_elsewhere(held, value);
        }
    }

    void add_elsewhere(holdings &held, const pointer &value) {
        if (shape_ == shape::acyclic) {
            held.outside.push_back(value);
        } else if constexpr (std::is_same_v<With, with_gengc>) {
            const gengc::scope making;
            if (!held.through_c || below(2) == 0) {
                held.through_c = gc_new(bridge);
            }
            gc_assign(&held.through_c->target, value.get());
        }
    }

    void remove(holdings &held) {
        const auto erase_some = [&](auto &items) { items.erase(place_in(items), items.end()); };
        switch (below(10)) {
        case 0:
            held.plain = held.plain ? std::move(held.plain->held.plain) : nullptr;
            break;
        case 1:
            erase_some(held.vector);
            held.vector.shrink_to_fit();
            break;
        case 2:
            erase_some(held.deque);
            break;
        case 3:
            held.list.sort(by_number());
            held.list.unique();
            held.list.remove_if([](const pointer &element) { return element->number % 3 == 0; });
            break;
        case 4:
            erase_some(held.map);
            break;
        case 5:
            erase_some(held.set);
            break;
        case 6:
            erase_some(held.unordered_map);
            erase_some(held.unordered_set);
            break;
        case 7:
            held.function = nullptr;
            held.any.reset();
            break;
        case 8:
            held.through_c.reset();
            held.maybe.reset();
            break;
        default:
            held = holdings();
        }
    }

    template <class Items> void transfer_whole(Items &to, Items &from) {
        using std::swap;
        switch (below(4)) {
        case 0:
            to = from;
            break;
        case 1:
            swap(to, from);
            break;
        case 2:
            to = Items(std::move(from));
            break;
        default:
            to = std::move(from);
        }
    }
    template <class Items> void transfer_nodes(Items &to, Items &from) {
        const int way = below(4);
        if (way == 0) {
            to.merge(from);
        } else if (way == 1 && !from.empty()) {
            note(to.insert(from.extract(from.begin())).inserted);
        } else if (way == 2 && !from.empty()) {
            auto node = from.extract(from.begin());
            to.insert(to.begin(), std::move(node));
        } else {
            transfer_whole(to, from);
        }
    }

    /* The two kinds of merge would rehash at different moments, and so leave the elements in different
     * orders. */
    template <class Items> void transfer_unordered(Items &to, Items &from) {
        to.reserve(to.size() + from.size());
        transfer_nodes(to, from);
    }

    void transfer(holdings &to, holdings &from) {
        switch (below(13)) {
        case 0:
            return transfer_whole(to.vector, from.vector);
        case 1:
            return transfer_whole(to.bare_vector, from.bare_vector);
        case 2:
            return transfer_whole(to.deque, from.deque);
        case 3:
            return transfer_whole(to.list, from.list);
        case 4:
            return to.list.splice(place_in(to.list), from.list, from.list.begin(), place_in(from.list));
        case 5:
            to.list.sort(by_number());
            from.list.sort(by_number());
            return to.list.merge(from.list, by_number());
        case 6:
            return transfer_nodes(to.map, from.map);
        case 7:
            return transfer_nodes(to.set, from.set);
        case 8:
            return transfer_unordered(to.unordered_map, from.unordered_map);
        case 9:
            return transfer_unordered(to.unordered_set, from.unordered_set);
        case 10:
            return swap(to.function, from.function);
        case 11:
            to.any = from.any;
            return;
        default:
            return transfer_whole(to.plain, from.plain);
        }
    }

    static void keep_in_c(object *&place, object *kept) {
        if (place != kept) {
            const gengc::scope assigning;
            gc_assign(&place, kept);
        }
    }

    void change_roots(const pointer &one, const pointer &other) {
        switch (below(6)) {
        case 0:
            some_root() = one;
            break;
        case 1:
            try {
                const pointer unwound = std::move(some_root());
                new_object(one->level, true);
            } catch (const refusal &) {
                note(one.use_count());
            }
            break;
        case 2:
            note(one->held.watched.expired() ? -1 : one->held.watched.use_count());
            note(one.owner_before(other) || other.owner_before(one));
            break;
        case 3:
            if (shape_ == shape::mixed) {
                object *&kept = kept_by_c_[static_cast<std::size_t>(below(kept_by_c_.size()))];
                some_root() = kept != nullptr ? kept->shared_from_this() : nullptr;
                keep_in_c(kept, below(2) == 0 ? one.get() : nullptr);
            }
            break;
        default:
            some_root().reset();
        }
    }

    std::minstd_rand random_;
    shape shape_;
    bool uses_threads_;
    long steps_ = 0;
    std::vector<bool> is_alive_;
    std::vector<long> history_;
    std::vector<object *> kept_by_c_ = std::vector<object *>(6);
    std::vector<pointer> roots_ = std::vector<pointer>(40);
};

#endif
