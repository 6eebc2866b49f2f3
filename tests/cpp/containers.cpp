/* gengc::vector, against std::vector. */
#include "cases.hpp"

#include <algorithm>
#include <random>
#include <string>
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
    EXPECT(local.empty() && survivors() == 4 && owner->data() == elements);
    local = std::move(*owner);
    owner.reset();
    EXPECT(survivors() == 3 && local.back()->value == 2);
    local.clear();
    EXPECT(survivors() == 1);
}
