/* Large structures, and long runs with no scope at all. */
#include "cases.hpp"

#include <algorithm>
#include <vector>

using gengc::make;
using gengc::ptr;

CASE_WITH(a_list_of_ten_million_dies_without_recursion, "") {
    ptr<item> head;
    for (int i = 0; i < 10000000; i++) {
        ptr<item> added = make<item>(i);
        added->next = std::move(head);
        head = std::move(added);
    }
    EXPECT(tracked::living == 10000000);
}

/* `turn` replaces one of the thousand objects that live. */
template <class Turn> static void check_memory_is_level(Turn turn) {
    /* As docs/limits.md allows for what waits for the library's thread. */
    const std::uint64_t most = gc_get_option(GC_OPT_BACKGROUND) != 0 ? 17 << 20 : 10 << 20;
    for (std::size_t i = 0; i < 2000000; i++) {
        turn(i % 1000);
        EXPECT(i % 1000 != 0 || gc_stats().committed_bytes < most);
    }
}

CASE_WITH(memory_is_level_with_roots_and_cycles, "") {
    std::vector<ptr<item>> roots(1000);
    check_memory_is_level([&](std::size_t at) { roots[at] = make<item>(); });
    check_memory_is_level([&](std::size_t at) {
        roots[at] = make<item>();
        roots[at]->next = roots[at];
    });
}

CASE_WITH(memory_is_level_with_weak_pointers, "") {
    const ptr<item> lasting = make<item>();
    gengc::vector<gengc::weak<item>> watchers(1000);
    check_memory_is_level([&](std::size_t at) { watchers[at] = at % 2 == 0 ? lasting : make<item>(); });
}

CASE_WITH(memory_is_level_with_only_vectors, "") {
    std::vector<gengc::vector<tracked>> vectors(1000);
    check_memory_is_level([&](std::size_t at) { vectors[at] = gengc::vector<tracked>(3); });
    EXPECT(tracked::living == 3000);
}

CASE_WITH(a_million_roots_come_and_go, "") {
    const ptr<item> shared = make<item>();
    std::vector<ptr<item>>(1000000, shared).clear();
    gc_collect();
    gc_trim();
    EXPECT(gc_stats().committed_bytes < 4 << 20);
}
