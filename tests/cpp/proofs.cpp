/* The proof that a cycle is dead (weak/use_graph.h), with the program acting in the middle of it. */
#include "cases.hpp"

#include <thread>

using gengc::make;
using gengc::ptr;

extern "C" void (*interleaving_hook)(bool is_waiting);

namespace {

struct twin {
    ptr<twin> first;
    ptr<twin> second;
    tracked life;
};

bool is_watched(const ptr<twin> &subject) {
    return (gengc_word_of(gengc::detail::access::control(subject)) & GENGC_WATCHED) != 0;
}

/* Collects, and calls `act` with 1, 2 and so on as the proof comes to each member of a pair. */
void act_during_proof(const twin &one, std::function<void(int)> act) {
    static const twin *watched;
    static std::function<void(int)> action;
    static int calls;
    static std::thread::id prover;
    watched = &one;
    action = std::move(act);
    calls = 0;
    prover = std::this_thread::get_id();
    interleaving_hook = [](bool) {
        if (std::this_thread::get_id() == prover && calls < 4 && (calls > 0 || is_watched(watched->first))) {
            action(++calls);
        }
    };
    gc_collect();
    interleaving_hook = nullptr;
    EXPECT(calls == 4);
}

twin &new_dead_pair() {
    const ptr<twin> one = make<twin>();
    one->first = make<twin>();
    one->first->first = one;
    return *one;
}

bool has_background() {
    return gc_get_option(GC_OPT_BACKGROUND) != 0;
}

using starter = std::function<void()>;

/* Another thread tries something during the proof, and has to wait for its end. `plan` sees to its start. */
template <class Attempt>
void check_waiting(
    twin &one, Attempt attempt,
    const std::function<void(const starter &)> &plan = [](const starter &start) { start(); }) {
    std::atomic<bool> has_begun = false;
    std::atomic<bool> has_ended = false;
    std::thread other;
    plan([&] {
        other = std::thread([&] {
            while (!has_begun) {
                std::this_thread::yield();
            }
            attempt();
            has_ended = true;
        });
    });
    act_during_proof(one, [&](int call) {
        has_begun = true;
        std::this_thread::sleep_for(std::chrono::milliseconds(call == 1 ? 30 : 0));
        EXPECT(!has_ended);
    });
    other.join();
}

/* A destructor that runs just before the proof brings the pair back, which the search cannot know. */
struct reviver {
    ptr<reviver> self;
    ptr<void> below;
    std::function<void()> revive;

    ~reviver() {
        below.reset();
        revive();
    }
};

void revive_before_proof(const ptr<void> &member, const std::function<void()> &revive) {
    const ptr<reviver> above = make<reviver>(nullptr, member, revive);
    above->self = above;
}

twin &new_revived_pair(ptr<twin> &spared) {
    twin &one = new_dead_pair();
    revive_before_proof(&one, [&] { spared = &one; });
    return one;
}

} // namespace

/* The thread of a heap that is not shared never waits, so its move stands for one that another has under
 * way. Whichever of the pair is checked first, the use is seen there and again in the other. */
CASE_WITH(a_use_that_moves_unseen_is_not_counted_twice, "") {
    for (int from = 0; from < 2 && gc_get_option(GC_OPT_SHARED) == 0; from++) {
        ptr<twin> spared;
        twin &one = new_dead_pair();
        ptr<twin> &source = from == 0 ? one.second : one.first->second;
        ptr<twin> &target = from == 0 ? one.first->second : one.second;
        source = target = &one;
        revive_before_proof(&one, [&] { spared = std::move(target); });
        act_during_proof(one, [&](int call) {
            if (call == 2) {
                target = std::move(source);
            }
        });
        EXPECT(tracked::living == 2 && one.first && one.first->first);
        spared.reset();
        gc_collect();
    }
}

/* The other thread stands for one that has broken the same cycle at its other use. */
CASE_WITH(a_cycle_is_not_broken_under_a_running_destructor, "shared=on") {
    static std::atomic<int> stage;
    struct slow {
        ptr<slow> other;
        ~slow() {
            if (int waiting = 0; stage.compare_exchange_strong(waiting, 1)) {
                while (stage != 2) {
                    std::this_thread::yield();
                }
                EXPECT(other != nullptr);
            }
        }
    };
    for (int from = 0; from < 2 && !has_background(); from++) {
        std::thread breaker;
        {
            const std::array<ptr<slow>, 2> pair = {make<slow>(), make<slow>()};
            pair[0]->other = pair[1];
            pair[1]->other = pair[0];
            slow *const emptied = pair[static_cast<std::size_t>(from)].get();
            revive_before_proof(pair[0], [&breaker, emptied] {
                stage = 0;
                breaker = std::thread([emptied] { emptied->other.reset(); });
                while (stage != 1) {
                    std::this_thread::yield();
                }
            });
        }
        gc_collect();
        stage = 2;
        breaker.join();
    }
}

CASE_WITH(a_weak_pointer_waits_for_the_proof, "shared=on") {
    if (!has_background()) {
        ptr<twin> spared;
        twin &one = new_revived_pair(spared);
        const gengc::weak<twin> watcher = one.first;
        check_waiting(one, [&] { EXPECT(watcher.lock() != nullptr); });
    }
}

CASE_WITH(a_copy_waits_for_the_proof, "shared=on") {
    if (!has_background()) {
        ptr<twin> spared;
        twin &one = new_revived_pair(spared);
        check_waiting(one, [&] { EXPECT(ptr<twin>(spared)->first != nullptr); });
    }
}

/* Another thread may move a pointer even if the heap is not shared. */
CASE_WITH(a_move_waits_for_the_proof, "") {
    if (!has_background()) {
        ptr<twin> spared;
        ptr<twin> moved;
        twin &one = new_revived_pair(spared);
        check_waiting(one, [&] { moved = std::move(spared); });
    }
}

CASE_WITH(a_move_waits_though_a_destructor_starts_the_first_thread, NO_HEAP) {
    EXPECT(gc_init_with("shared=on") == GC_OK);
    if (!has_background()) {
        ptr<twin> spared;
        ptr<twin> moved;
        twin &one = new_dead_pair();
        check_waiting(
            one, [&] { moved = std::move(spared); },
            [&](const starter &start) {
                revive_before_proof(&one, [&, start] {
                    spared = &one;
                    start();
                });
            });
    }
}
