/* gengc::ptr on several threads of one shared heap. */
#include "cases.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

using gengc::make;
using gengc::ptr;

namespace {

std::atomic<long> living_notes;

struct note {
    explicit note(int number) : text(std::to_string(number) + std::string(40, '.')) {
        living_notes++;
    }
    note(const note &) = delete;
    note &operator=(const note &) = delete;
    ~note() {
        living_notes--;
    }
    std::string text;
    ptr<note> other;
    gengc::vector<ptr<note>> parts;
};

struct post {
    std::mutex lock;
    std::deque<ptr<note>> queue;
    ptr<note> latest;
    gengc::weak<note> earlier;
};

ptr<note> write_note(int number) {
    ptr<note> made = make<note>(number);
    made->parts.push_back(make<note>(number));
    made->parts[0]->other = number % 2 ? made : nullptr;
    return made;
}

void check_note(const ptr<note> &read) {
    EXPECT(!read || read->parts[0]->text == read->text);
}

/* Roots that one thread has made are copied, moved, assigned and destroyed by others. */
void exchange_notes(post &shared) {
    for (int number = 0; number < 1500; number++) {
        ptr<note> mine = write_note(number);
        ptr<note> copied;
        {
            const std::lock_guard<std::mutex> guard(shared.lock);
            check_note(shared.earlier.lock());
            shared.earlier = copied = shared.latest;
            shared.latest = mine;
            shared.queue.push_back(std::move(mine));
            mine = std::move(shared.queue.front());
            shared.queue.pop_front();
        }
        check_note(mine);
        check_note(copied);
    }
}

void run_threads() {
    {
        post shared;
        shared.queue.resize(8);
        std::vector<std::thread> threads(4);
        for (std::thread &each : threads) {
            each = std::thread(exchange_notes, std::ref(shared));
        }
        for (std::thread &each : threads) {
            each.join();
        }
    }
    EXPECT(survivors() == 0 && living_notes == 0);
}

struct chain {
    ptr<chain> next;
};

void pop_chains(gc_heap *heap) {
    gc_heap_use(heap);
    for (int round = 0; round < 300; round++) {
        ptr<chain> head;
        int length = 0;
        for (; length < 200; length++) {
            ptr<chain> first = make<chain>();
            first->next = std::move(head);
            head = std::move(first);
        }
        for (; head; length--) {
            head = std::move(head->next);
        }
        EXPECT(length == 0);
    }
}

} // namespace

namespace {

/* A ring that its one walker keeps by the one use that it holds, which keeps moving. */
struct stop {
    ~stop() {
        is_alive = false;
    }
    bool is_alive = true;
    ptr<stop> next;
    ptr<stop> spare;
};

ptr<stop> new_ring() {
    ptr<stop> first = make<stop>();
    first->next = make<stop>();
    first->next->next = make<stop>();
    first->next->next->next = first;
    return first;
}

void walk_rings(std::atomic<gengc::weak<stop>> &dropped) {
    for (int round = 0; round < 400; round++) {
        ptr<stop> at = new_ring();
        for (int step = 0; step < 200; step++) {
            stop &here = *at;
            ptr<stop> next = std::move(here.next);
            here.spare = std::move(at);
            here.next = next;
            at = std::move(next);
            here.spare.reset();
            EXPECT(at->is_alive && at->next);
        }
        const ptr<stop> revived = dropped.exchange(at).lock();
        EXPECT(!revived || revived->is_alive);
        dropped = gengc::weak<stop>();
        const ptr<stop> own = gengc::weak<stop>(new_ring()).lock();
        EXPECT(!own || own->next->next->next == own);
    }
}

} // namespace

CASE_WITH(rings_live_while_threads_walk_them_and_others_search, "shared=on,max_pause=50us") {
    std::atomic<gengc::weak<stop>> dropped;
    std::atomic<int> walking = 3;
    std::vector<std::thread> threads(3);
    for (std::thread &each : threads) {
        each = std::thread([&] {
            walk_rings(dropped);
            walking--;
        });
    }
    while (walking > 0) {
        gc_collect();
    }
    for (std::thread &each : threads) {
        each.join();
    }
}

/* Each of their searches finds the cycles that another thread is still destroying. */
CASE_WITH(threads_destroy_the_same_cycles_once, "shared=on") {
    std::vector<std::thread> threads(4);
    for (std::thread &each : threads) {
        each = std::thread([] {
            std::vector<ptr<note>> recent(300);
            for (std::size_t i = 0; i < 4000; i++) {
                recent[i % recent.size()] = write_note(1);
            }
        });
    }
    for (std::thread &each : threads) {
        each.join();
    }
    EXPECT(survivors() == 0 && living_notes == 0);
}

CASE_WITH(a_thread_that_only_drops_pointers_needs_no_heap, "shared=on") {
    std::vector<ptr<note>> notes(3000);
    std::generate(notes.begin(), notes.end(), [] { return make<note>(1); });
    std::thread([&notes] {
        notes.clear();
        EXPECT(living_notes == 0 && gc_heap_current() == nullptr);
    }).join();
}

/* The source of the move lies in the object that the assignment lets go of. */
CASE_WITH(threads_pop_lists_by_moving_from_the_head, "shared=on,minor=4K,major=64K") {
    std::vector<std::thread> threads(4);
    for (std::thread &each : threads) {
        each = std::thread(pop_chains, gc_heap_current());
    }
    for (std::thread &each : threads) {
        each.join();
    }
    EXPECT(survivors() == 0);
}

CASE_WITH(a_thread_of_a_pool_outlasts_the_heap, "shared=on") {
    std::promise<void> has_made;
    std::promise<void> has_new_heap;
    std::thread pooled([&] {
        ptr<note> kept = write_note(1);
        has_made.set_value();
        has_new_heap.get_future().wait();
        kept = write_note(2);
        gc_collect();
        check_note(kept);
    });
    has_made.get_future().wait();
    gc_exit();
    EXPECT(living_notes == 0 && gc_init_with("shared=on") == GC_OK);
    has_new_heap.set_value();
    pooled.join();
}

CASE_WITH(threads_pass_pointers_around, "shared=on,minor=8K,major=64K") {
    run_threads();
}

CASE_WITH(threads_pass_pointers_beside_the_background, "background=on,major=64K") {
    run_threads();
}
