/* Large structures, and long runs with no scope at all. */
#include "cases.hpp"

#include <algorithm>
#include <thread>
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

/* The objects stand for descriptors, beside a heap that is too large to search for the sake of each. */
CASE_WITH(few_dead_cycles_wait_at_any_time, "") {
    const gengc::vector<ptr<long>> lasting = [] {
        gengc::vector<ptr<long>> made(300000);
        std::generate(made.begin(), made.end(), [] { return make<long>(); });
        return made;
    }();
    struct connection {
        gengc::function<void()> on_close;
        tracked life;
    };
    for (int i = 0; i < 500000; i++) {
        const auto opened = make<connection>();
        opened->on_close = [opened] {};
        EXPECT(i < 300000 || tracked::living < 1000);
    }
}

CASE_WITH(cycles_that_have_lived_long_are_found_by_their_number, "max_pause=50us") {
    std::vector<ptr<item>> roots(5000);
    for (std::size_t i = 0; i < 500000; i++) {
        ptr<item> &root = roots[i % roots.size()] = make<item>();
        root->next = root;
        EXPECT(tracked::living < 15000);
    }
}

CASE_WITH(threads_do_not_outrun_the_destruction_of_their_cycles, "shared=on") {
    static std::atomic<long> living;
    struct knot {
        knot() {
            living++;
        }
        ~knot() {
            living--;
        }
        ptr<knot> self;
    };
    std::vector<std::thread> threads(8);
    for (std::thread &each : threads) {
        each = std::thread([] {
            std::vector<ptr<knot>> roots(5000);
            for (std::size_t i = 0; i < 250000; i++) {
                ptr<knot> &root = roots[i % roots.size()] = make<knot>();
                root->self = root;
                EXPECT(living < 8 * 5000 * 6);
            }
        });
    }
    for (std::thread &each : threads) {
        each.join();
    }
}

CASE_WITH(a_ring_of_a_million_dies_without_recursion, "") {
    const ptr<item> first = make<item>();
    first->next = first;
    for (int i = 0; i < 1000000; i++) {
        ptr<item> added = make<item>();
        added->next = std::move(first->next);
        first->next = std::move(added);
    }
}

CASE_WITH(a_million_roots_come_and_go, "") {
    const ptr<item> shared = make<item>();
    std::vector<ptr<item>>(1000000, shared).clear();
    gc_collect();
    gc_trim();
    EXPECT(gc_stats().committed_bytes < 4 << 20);
}

CASE_WITH(cycles_with_finalizers_keep_within_a_limit, "soft_limit=6M,hard_limit=8M") {
    static int finalized;
    finalized = 0;
    struct group {
        gengc::vector<ptr<group>> members;
        std::array<char, 400> text;
    };
    std::vector<ptr<group>> latest(1000);
    for (std::size_t i = 0; i < 200000; i++) {
        const gengc::scope request;
        ptr<group> &made = latest[i % latest.size()] = make<group>();
        made->members.assign(1 + i % 100, made);
        if (i % 50 == 0) {
            gc_set_finalizer(made.get(), [](void *) { finalized++; });
        }
    }
    latest.clear();
    gc_collect();
    gc_collect();
    EXPECT(finalized == 4000);
}
