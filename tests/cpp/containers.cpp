/* The containers, gengc::function and gengc::any. programs.hpp has more of what they do. */
#include "cases.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include <string>
#include <thread>
#include <vector>

using gengc::make;
using gengc::ptr;

namespace {

struct alignas(64) record {
    std::string text;
    ptr<item> child;
};

template <class Vector, class T>
void change(Vector &values, std::size_t way, std::size_t at, const T &value) {
    const auto place = values.begin() + static_cast<std::ptrdiff_t>(at);
    switch (way) {
    case 0:
        values.insert(place, value);
        break;
    case 1:
        values.insert(place, 3, value);
        break;
    case 2:
        values.erase(place, std::min(place + 2, values.end()));
        break;
    case 3:
        values.resize(at + 4, value);
        break;
    case 4:
        values.shrink_to_fit();
        break;
    case 5:
        values = Vector(values);
        break;
    case 6:
        values.push_back(values.empty() ? value : values.front());
        break;
    default:
        values.insert(place, {value, value});
        values.pop_back();
    }
}

/* The two functions turn a number into an element and back. */
template <class Make, class Read> void compare_with_std_vector(Make element_of, Read number_of) {
    std::minstd_rand random;
    gengc::vector<decltype(element_of(0))> values;
    std::vector<int> expected;
    for (int step = 0; step < 300; step++) {
        const std::size_t way = random() % 8;
        const std::size_t at = random() % (expected.size() + 1);
        change(values, way, at, element_of(step));
        change(expected, way, at, step);
        EXPECT(std::equal(values.cbegin(), values.cend(), expected.begin(), expected.end(),
                          [&](const auto &value, int number) { return number_of(value) == number; }));
    }
}

} // namespace

CASE(a_vector_behaves_as_std_vector_does) {
    compare_with_std_vector([](int number) { return number; }, [](int number) { return number; });
    compare_with_std_vector([](int number) { return make<item>(number); },
                            [](const ptr<item> &element) { return element->value; });
    compare_with_std_vector(
        [](int number) {
            return record{std::string(40, 'x'), make<item>(number)};
        },
        [](const record &element) { return element.child->value; });
}

CASE(a_cycle_through_a_vector_is_collected) {
    struct tree {
        gengc::vector<ptr<tree>> children;
        gengc::vector<tree> inline_children;
        tracked life;
    };
    const ptr<tree> top = make<tree>();
    for (int i = 0; i < 50; i++) {
        top->children.push_back(top);
        top->inline_children.emplace_back().children.push_back(top);
    }
    gc_collect();
    EXPECT(tracked::living == 51);
}

CASE(a_vector_moves_into_and_out_of_an_object) {
    gengc::vector<ptr<item>> local = {make<item>(1), make<item>(2)};
    const ptr<item> *const elements = local.data();
    auto owner = make<gengc::vector<ptr<item>>>(std::move(local));
    /* NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move): it is promised to be empty. */
    EXPECT(local.empty() && survivors() == 5 && owner->data() == elements);
    local = std::move(*owner);
    owner.reset();
    EXPECT(survivors() == 4 && local.back()->value == 2);
    local.clear();
    EXPECT(tracked::living == 0);
}

namespace {

template <class Items> struct ring {
    Items items;
    tracked life;
};

/* The container that was moved from is used again, and neither keeps the other's elements alive. */
template <class Items> void check_moving_into_cycles() {
    Items local;
    for (int round = 0; round < 3; round++) {
        const auto owner = make<ring<Items>>(std::move(local));
        local.clear(); // NOLINT(bugprone-use-after-move)
        local.push_back(make<item>(round));
        owner->items.push_back(owner);
    }
    gc_collect();
    EXPECT(tracked::living == 1 && gengc::static_pointer_cast<item>(local.back())->value == 2);
}

} // namespace

CASE(a_container_that_is_moved_from_starts_afresh) {
    using element = ptr<void>;
    check_moving_into_cycles<gengc::deque<element>>();
    check_moving_into_cycles<std::deque<element, gengc::allocator<element>>>();
    check_moving_into_cycles<std::list<element, gengc::allocator<element>>>();
    check_moving_into_cycles<std::vector<element, gengc::allocator<element>>>();
}

CASE(containers_that_share_an_allocator_die_together) {
    using items = gengc::list<ptr<void>>;
    const gengc::allocator<ptr<void>> common;
    const auto first = make<ring<items>>(items(common));
    const auto second = make<ring<items>>(items(common));
    first->items = {second, first, second};
    second->items = {first, second};
}

CASE(a_node_goes_with_its_handle) {
    using items = gengc::map<int, ptr<void>>;
    items kept = {{1, nullptr}};
    {
        const auto owner = make<ring<items>>();
        owner->items = {{0, owner}, {1, make<item>(1)}, {2, make<item>(2)}};
        items::insert_return_type refused = kept.insert(owner->items.extract(1));
        refused.node.key() = 3;
        EXPECT(!refused.inserted && kept.insert(std::move(refused.node)).inserted);
        kept.insert(kept.end(), owner->items.extract(2));
    }
    gc_collect();
    EXPECT(tracked::living == 2 && kept.size() == 3);
    gengc::unordered_set<int> numbers = {1, 2};
    gengc::set others = {2, 3};
    numbers.merge(gengc::unordered_set<int>{2, 3});
    others.merge(gengc::set<int, std::greater<>>{4});
    gengc::list<int> plain = {1};
    plain.splice(plain.end(), gengc::list{2, 3});
    EXPECT(numbers.size() == 3 && others.size() == 3 && plain.size() == 3);
}

/* libstdc++ destroys a node that it refuses after a hint. The weak stands for the pin of a search for cycles,
 * which keeps the dead block where it can be found. */
CASE(a_refused_node_stays_out_of_its_old_container) {
    gengc::unordered_map<int, ptr<item>> giver = {{1, make<item>()}};
    gengc::unordered_map<int, ptr<item>> taker = {{1, nullptr}};
    gc_control *const block = gc_use_storage(&giver.at(1));
    gengc_change_weaks(block, 1);
    EXPECT(!taker.insert(taker.begin(), giver.extract(1))->second);
    EXPECT(tracked::living == 0 && gengc::detail::arena::links_of(block).home == nullptr);
    if (gengc_change_weaks(block, -1) == 1) {
        gc_use_free(block);
    }
}

/* These copy their allocator as they end. */
CASE(a_container_may_outlive_its_heap) {
    gc_heap *const own = gc_heap_use(gc_heap_new(nullptr));
    const gengc::deque<ptr<item>> queue = {make<item>()};
    const gengc::unordered_map<int, ptr<item>> table = {{1, make<item>()}};
    gengc::list<ptr<item>> chain = {make<item>()};
    gc_heap_free(gc_heap_use(own));
    chain.remove_if([](const ptr<item> &) { return true; });
    EXPECT(tracked::living == 0 && chain.empty());
}

CASE(a_container_may_end_on_another_thread) {
    gengc::deque<ptr<item>> queue = {make<item>()};
    gengc::unordered_map<int, ptr<item>> table = {{1, make<item>()}};
    std::thread([queue = std::move(queue), table = std::move(table)] {
        EXPECT(queue.size() == 1 && table.size() == 1);
    }).join();
    gc_collect();
    EXPECT(tracked::living == 0);
}

CASE(storage_counts_as_the_heaps) {
    const gengc::vector<double> numbers(100000);
    EXPECT(survivors() == 1 && gc_stats().bytes >= 800000);
}

CASE(a_function_behaves_as_std_function_does) {
    gengc::function<int(const item &)> called = &item::value;
    EXPECT(called(item(3)) == 3 && called != nullptr && called.target<int item::*>() != nullptr);
    called = [life = tracked(), calls = 0](const item &) mutable { return ++calls; };
    const auto copy = called;
    EXPECT(called(item()) == 1 && called(item()) == 2 && copy(item()) == 1 && tracked::living > 1);
    called = std::function<int(const item &)>();
    const gengc::function deduced = [](std::unique_ptr<int> moved) { return *moved; };
    const gengc::function<void(const char *)> discards = std::strlen;
    discards("");
    EXPECT(!called && deduced(std::make_unique<int>(4)) == 4 && tracked::living == 1);
#ifdef __cpp_exceptions
    EXPECT(throws<std::bad_function_call>([&] { called(item()); }));
#endif
}

CASE(an_any_behaves_as_std_any_does) {
    gengc::any value = 5;
    EXPECT(gengc::any_cast<int>(value) == 5 && gengc::any_cast<long>(&value) == nullptr);
    value.emplace<std::vector<int>>({1, 2}).push_back(3);
    gengc::any other = gengc::make_any<item>(7);
    swap(value, other);
    gengc::any_cast<item &>(value).value++;
    EXPECT(gengc::any_cast<std::vector<int>>(std::move(other)).size() == 3);
    EXPECT(gengc::any_cast<const item &>(gengc::any(value)).value == 8);
    value = gengc::any_cast<item &>(value).value;
    EXPECT(tracked::living == 0 && value.has_value() && !gengc::any().has_value());
#ifdef __cpp_exceptions
    EXPECT(throws<std::bad_any_cast>([&] { gengc::any_cast<char>(value); }) && value.type() == typeid(int));
#endif
}
