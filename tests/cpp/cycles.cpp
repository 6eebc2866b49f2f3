/* How dead cycles end, those that pass through the C interface, and those that cannot be seen. */
#include "cases.hpp"

#include <cstring>
#include <thread>

using gengc::make;
using gengc::ptr;
using gengc::weak;

namespace {

struct link_to_item {
    item *target;
};

struct typed_link {
    item *target;
};
GC_TYPE(typed_link, target);

ptr<item> new_pair() {
    ptr<item> first = make<item>(1);
    first->next = make<item>(2);
    first->next->next = first;
    return first;
}

} // namespace

CASE(what_hangs_off_a_cycle_goes_after_it) {
    static std::string order;
    struct named {
        explicit named(char given) : name(given) {
        }
        ~named() {
            order += next ? name : '!';
            EXPECT(!below || order.find(below->name) == std::string::npos);
        }
        char name;
        ptr<named> next;
        ptr<named> below;
    };
    order.clear();
    {
        const ptr<named> lower = make<named>('c');
        const ptr<named> upper = make<named>('a');
        lower->next = lower;
        upper->next = make<named>('a');
        upper->next->next = upper;
        upper->below = upper->next->below = lower;
    }
    gc_collect();
    EXPECT(order == "a!!");
}

CASE(what_a_destructor_copies_is_spared_whole) {
    static ptr<item> spared;
    struct sparing {
        ptr<sparing> self;
        ptr<item> below = new_pair();
        ~sparing() {
            spared = below->next;
        }
    };
    weak<item> watcher;
    {
        const ptr<sparing> made = make<sparing>();
        made->self = made;
        watcher = made->below;
    }
    gc_collect();
    EXPECT(tracked::living == 2 && spared->next->next == spared && watcher.lock() == spared->next);
    spared.reset();
}

CASE(a_member_of_the_cycle_may_be_spared_too) {
    struct peer;
    static ptr<peer> spared;
    struct peer : gengc::enable_shared_from_this<peer> {
        ptr<peer> other;
        ~peer() {
            spared = other;
        }
    };
    {
        const ptr<peer> first = make<peer>();
        first->other = make<peer>();
        first->other->other = first;
    }
    EXPECT(survivors() == 1 && !spared->other && spared->shared_from_this() == spared);
    EXPECT(weak<peer>(spared).lock() == spared);
    std::exchange(spared, nullptr).reset();
}

CASE(a_member_of_a_dead_cycle_can_share_itself) {
    struct peer : gengc::enable_shared_from_this<peer> {
        ptr<peer> other;
        ~peer() {
            EXPECT(!other ||
                   (other->shared_from_this() == other && std::as_const(*other).shared_from_this() == other));
        }
    };
    const ptr<peer> first = make<peer>();
    first->other = make<peer>();
    first->other->other = first;
}

CASE(weak_pointers_expire_before_a_cycle_is_destroyed) {
    struct peer {
        ptr<peer> other;
        weak<peer> watched;
        ~peer() {
            EXPECT(watched.expired() && !watched.lock());
        }
    };
    const ptr<peer> first = make<peer>();
    first->watched = first->other = make<peer>();
    first->other->watched = first->other->other = first;
}

CASE_WITH(a_cycle_that_is_read_weakly_all_the_time_still_dies, "") {
    const weak<item> watcher = new_pair();
    ptr<item> growing;
    for (int i = 0; i < 2000 && watcher.lock(); i++) {
        ptr<item> added = make<item>();
        added->next = std::move(growing);
        growing = std::move(added);
    }
    EXPECT(watcher.expired());
}

CASE_WITH(a_dead_cycle_waits_for_manual_finalizers, "finalizers=manual") {
    new_pair();
    gc_collect();
    EXPECT(tracked::living == 2 && gc_run_finalizers(0) == 2);
    gc_configure("finalizers=auto");
}

CASE_WITH(an_idle_heap_collects_cycles, "idle=1ms") {
    new_pair();
    for (int wait = 0; wait < 20000 && tracked::living > 0; wait++) {
        gc_step(1000);
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    EXPECT(tracked::living == 0);
}

CASE(what_the_c_interface_was_given_waits_for_the_collector) {
    weak<item> watcher;
    gc_handle *handle = nullptr;
    {
        const ptr<item> given = make<item>(1);
        given->next = make<item>(2);
        handle = gc_hold(given.get(), "given");
        watcher = given;
    }
    EXPECT(survivors() == 2 && watcher.lock()->next->value == 2 && !watcher.expired());
    const ptr<item> again = watcher.lock();
    gc_release(handle);
    EXPECT(survivors() == 2 && again.use_count() == 1);
}

CASE(a_young_cycle_that_the_c_interface_holds_stays_whole) {
    ptr<item> pair = new_pair();
    item *const kept = pair.get();
    gc_handle *const handle = gc_hold(kept, "kept");
    pair.reset();
    gc_collect_minor();
    EXPECT(tracked::living == 2 && kept->next->next == kept);
    gc_release(handle);
}

/* The later stores to an old object wait in a buffer. */
CASE(a_store_gives_an_object_to_the_c_interface) {
    const gengc::scope outer;
    typed_link *const typed = gc_make(typed_link);
    link_to_item *const linked = gc_new(link_to_item);
    gc_collect();
    for (int i = 0; i < 300; i++) {
        const gengc::scope inner;
        gc_store(typed, target, make<item>(i).get());
        EXPECT(tracked::living > 0 && typed->target->value == i);
        gc_store(linked, target, make<item>(-i).get());
    }
    EXPECT(survivors() == 4 && typed->target->value == 299 && linked->target->value == -299);
}

CASE(a_pointer_to_a_c_object_holds_it_and_a_weak_one_does_not) {
    ptr<int> number;
    gc_handle *handle = nullptr;
    {
        const gengc::scope making;
        number = gc_new(int);
        handle = gc_hold(number.get(), "number");
    }
    const weak<int> watcher = number;
    number.reset();
    EXPECT(survivors() == 1 && (number = watcher.lock()));
    gc_release(handle);
    EXPECT(survivors() == 1 && ptr<int>(number.get()).use_count() == 2);
    number.reset();
    EXPECT(survivors() == 0 && watcher.expired());
}

namespace {

struct bridged : item {
    ptr<link_to_item> back;
    ~bridged() {
        EXPECT(gc_owns(back.get()) == 1);
    }
};

/* One object of the cycle is never given to the C interface. */
ptr<bridged> new_mixed_cycle() {
    const gengc::scope making;
    const ptr<item> first = make<item>(1);
    ptr<bridged> second = make<bridged>();
    first->next = second;
    second->back = gc_new(link_to_item);
    gc_store(second->back.get(), target, first.get());
    return second;
}

} // namespace

CASE(a_cycle_through_a_c_object_is_collected) {
    ptr<bridged> kept = new_mixed_cycle();
    EXPECT(survivors() == 3);
    gc_handle *const handle = gc_hold(kept->back.get(), "back");
    kept.reset();
    EXPECT(survivors() == 3 && tracked::living == 2);
    gc_release(handle);
}

CASE(a_finalizer_may_revive_what_it_reaches) {
    static ptr<item> revived;
    {
        const gengc::scope making;
        const gc_finalizer revive = [](void *dead) { revived = static_cast<link_to_item *>(dead)->target; };
        auto *const finalized =
            static_cast<link_to_item *>(gc_calloc(1, sizeof(link_to_item), nullptr, revive));
        gc_store(finalized, target, new_mixed_cycle()->back->target);
    }
    gc_collect();
    EXPECT(tracked::living == 2 && weak<item>(revived).lock() == revived);
    revived.reset();
}

/* At each point of a major in turn, the program takes the cycle back, or finds it gone for good. */
CASE_WITH(a_weak_pointer_may_revive_a_cycle_during_its_trial, "auto=off,stepsize=1,max_pause=50us") {
    const gengc::scope outer;
    for (int i = 0; i < 3000; i++) {
        gc_new(long);
    }
    for (int steps = 0; steps < 40; steps++) {
        const weak<bridged> watcher = new_mixed_cycle();
        gc_collect_minor();
        gc_request_major();
        for (int step = 0; step < steps && gc_step(0) != 0; step++) {
        }
        ptr<bridged> revived = watcher.lock();
        while (gc_step(0) != 0) {
        }
        EXPECT(!revived || (tracked::living == 2 && revived->back->target->next == revived));
        revived.reset();
        gc_collect();
        EXPECT(tracked::living == 0);
    }
}

namespace {

template <class Holder> struct leaking { Holder holder; };

/* While a pointer outside holds the cycle it is no leak. */
template <class Holder, class Fill> void check_leak_is_named(const char *name, Fill fill) {
    ptr<leaking<Holder>> owner = make<leaking<Holder>>();
    leaking<Holder> &leaked = *owner;
    fill(leaked.holder, ptr<void>(owner));
    gc_collect();
    owner.reset();
    gc_collect();
    gc_collect();
    EXPECT(claim_error(name));
    const Holder last = std::exchange(leaked.holder, Holder());
}

} // namespace

#ifndef __SANITIZE_THREAD__
CASE_WITH(verify_names_a_cycle_through_memory_from_malloc, "verify=on") {
    using held = ptr<void>;
    const auto push = [](auto &items, const held &self) { items = {nullptr, self, nullptr}; };
    const auto enter = [](auto &items, const held &self) { items = {{1, {}}, {2, {self}}, {3, {}}}; };
    check_leak_is_named<std::vector<held>>("std::vector", push);
    check_leak_is_named<std::list<held>>("std::list", push);
    check_leak_is_named<std::map<int, std::vector<held>>>("std::map", enter);
    check_leak_is_named<std::unordered_map<int, held>>("std::unordered_map", enter);
    check_leak_is_named<held>(
        "`new`", [](held &adopted, const held &self) { adopted = gengc::adopt(new held(self)); });
#ifdef __GLIBCXX__
    check_leak_is_named<std::deque<held>>("std::deque", push);
    check_leak_is_named<std::function<void()>>("std::function",
                                               [](auto &action, const held &self) { action = [self] {}; });
#endif
}
#endif

CASE_WITH(verify_takes_no_raw_pointer_for_an_owner, "verify=on") {
    struct server;
    struct connection {
        server *owner;
        const std::vector<ptr<connection>> *all;
        const ptr<connection> *place;
        tracked life;
    };
    struct server {
        std::vector<ptr<connection>> connections = std::vector<ptr<connection>>(1);
        ptr<connection> latest;
    };
    const auto listening = std::make_unique<server>();
    listening->latest = listening->connections[0] =
        make<connection>(listening.get(), &listening->connections, listening->connections.data());
    EXPECT(survivors() == 1 && gc_verify() == 0);
}
