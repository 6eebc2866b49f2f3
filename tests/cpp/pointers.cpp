/* gengc::ptr and gengc::weak. */
#include "cases.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <functional>
#include <optional>
#include <sstream>
#include <thread>
#include <unistd.h>
#include <unordered_set>
#include <variant>
#include <vector>

using gengc::make;
using gengc::ptr;
using gengc::weak;

CASE(a_cycle_is_collected) {
    ptr<item> first = make<item>(1);
    first->next = make<item>(2);
    first->next->next = first;
    first = first->next;
    EXPECT(survivors() == 2 && first->next->value == 1);
}

CASE(a_member_may_replace_the_pointer_that_holds_it) {
    ptr<item> head = make<item>(1);
    head->next = make<item>(2);
    head->next->next = make<item>(3);
    head->next = std::move(head->next->next);
    head = std::move(head->next);
    EXPECT(survivors() == 1 && head->value == 3);
}

CASE(pointers_compare_and_hash_by_address) {
    const ptr<item> one = make<item>();
    const ptr<const item> same = one;
    const ptr<item> other = make<item>();
    EXPECT(one == same && one != other && one == one.get() && one != nullptr && nullptr == ptr<item>());
    EXPECT((one < other) == (other > one) && one <= same && one >= same && (one < other) != (other < one));
    EXPECT((std::unordered_set<ptr<item>>{one, other, one}.size() == 2));
}

CASE(a_pointer_compares_with_the_null_of_c) {
    const ptr<item> one = make<item>();
    const gengc::root<item> none;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
    EXPECT(one != NULL && NULL != one && none == NULL && NULL == none); /* NOLINT(modernize-use-nullptr) */
#pragma GCC diagnostic pop
}

CASE(a_class_derived_from_a_pointer_compares_and_casts) {
    struct handle : ptr<item> {};
    const handle one{make<item>()};
    const handle same{{one}};
    EXPECT(one == same && one != nullptr && !(one < same) && gengc::static_pointer_cast<void>(one) == one);
}

CASE(a_pointer_may_be_to_a_member_or_to_no_object) {
    static int constant = 4;
    const ptr<int> member = &make<item>(5)->value;
    const ptr<int> outside = &constant;
    EXPECT(survivors() == 1 && *member == 5 && *ptr<int>(outside) == 4 && *weak<int>(outside).lock() == 4);
}

CASE(optional_and_variant_keep_and_drop_links) {
    struct holder {
        std::optional<ptr<item>> maybe = make<item>();
        std::variant<long, ptr<item>> either = make<item>();
    };
    const ptr<holder> owner = make<holder>();
    EXPECT(survivors() == 3);
    owner->maybe.reset();
    owner->either = -1L;
    EXPECT(survivors() == 1);
    owner->either = owner->maybe.emplace(make<item>());
    EXPECT(survivors() == 2);
}

template <class Items> static void sort_and_check(Items &items) {
    int value = 0;
    for (ptr<item> &each : items) {
        each = make<item>(value = (value * 21 + 13) % 100);
    }
    std::sort(items.begin(), items.end(), [](const auto &a, const auto &b) { return a->value < b->value; });
    gc_collect();
    for (std::size_t i = 0; i < items.size(); i++) {
        EXPECT(items[i]->value == static_cast<int>(i));
    }
    EXPECT(tracked::living == 100);
}

CASE(sorting_keeps_every_hold) {
    {
        std::vector<ptr<item>> roots(100);
        sort_and_check(roots);
    }
    {
        gengc::vector<ptr<item>> links(100);
        sort_and_check(links);
    }
    const auto members = make<std::array<ptr<item>, 100>>();
    sort_and_check(*members);
}

CASE(swapping_a_root_and_a_link_swaps_their_holds) {
    ptr<item> owner = make<item>(0);
    ptr<item> root = make<item>(1);
    owner->next = make<item>(2);
    std::swap(root, owner->next);
    swap(root, root);
    EXPECT(survivors() == 3 && owner->next->value == 1);
    owner.reset();
    EXPECT(survivors() == 1 && root->value == 2);
}

CASE(a_pointer_may_end_on_another_thread) {
    for (int is_old = 0; is_old < 2; is_old++) {
        ptr<item> moved = make<item>();
        if (is_old != 0) {
            gc_collect();
        }
        std::thread other([taken = std::move(moved)]() mutable { taken.reset(); });
        for (int i = 0; i < 200; i++) {
            make<int>();
        }
        other.join();
    }
}

CASE(a_root_may_outlive_its_heap) {
    gc_heap *const own = gc_heap_use(gc_heap_new(nullptr));
    std::vector<ptr<item>> roots(2000, make<item>());
    const weak<item> watcher = roots[0];
    const ptr<std::vector<ptr<item>>> inside = make<std::vector<ptr<item>>>(roots);
    gc_heap_free(gc_heap_use(own));
    EXPECT(tracked::living == 0 && watcher.expired());
    const ptr<item> copy = roots[0];
    EXPECT(!copy && claim_error("one that is gone"));
    std::thread([last = std::move(roots[2])]() mutable { last.reset(); }).join();
    roots[1] = make<item>(1);
    EXPECT(survivors() == 1);
}

CASE(a_weak_pointer_empties_when_its_object_dies) {
    struct parent {
        ptr<item> child = make<item>(1);
        weak<item> same = child;
    };
    const ptr<parent> owner = make<parent>();
    const weak<const item> copy = owner->same;
    gc_collect();
    EXPECT(copy.lock() == owner->child && weak<item>().expired());
    owner->child.reset();
    EXPECT(!copy.lock() && owner->same.expired());
}

CASE(owners_compare_whatever_they_point_to) {
    const ptr<item> whole = make<item>();
    const ptr<int> part(whole, &whole->value);
    weak<item> expired = make<item>();
    std::set<weak<item>, std::owner_less<weak<item>>> owners = {whole, whole, expired, expired};
    EXPECT(owners.size() == 2 && !gengc::owner_less<>()(part, whole) && !whole.owner_before(part));
    EXPECT(part.use_count() == 2 && expired.use_count() == 0 && weak<const void>(expired).expired());
    std::ostringstream printed;
    std::ostringstream expected;
    printed << whole;
    expected << whole.get();
    EXPECT(printed.str() == expected.str());
#ifdef __cpp_impl_three_way_comparison
    EXPECT(std::is_eq(whole <=> whole) && std::is_gt(whole <=> nullptr));
#endif
}

CASE(a_cast_of_an_rvalue_takes_its_use) {
    ptr<const void> erased = make<item>(3);
    const auto same = gengc::reinterpret_pointer_cast<const int>(erased);
    const auto back =
        gengc::const_pointer_cast<item>(gengc::static_pointer_cast<const item>(std::move(erased)));
    EXPECT(*same == 3 && back->value == 3 && back.use_count() == 2);
}

CASE(a_root_keeps_its_object_from_inside) {
    struct pending {
        gengc::root<pending> self;
        tracked life;
    };
    weak<pending> watcher;
    {
        const ptr<pending> made = make<pending>();
        made->self = made;
        watcher = made->self;
        EXPECT(made == made->self && made.use_count() == 2 && ptr<pending>(made->self).use_count() == 3);
    }
    EXPECT(survivors() == 1);
    watcher.lock()->self.reset();
    EXPECT(tracked::living == 0);
}

CASE(atomic_pointers_exchange_by_owner_and_address) {
    const ptr<item> first = make<item>(1);
    std::atomic<ptr<item>> shared = first;
    ptr<item> expected(make<int>(), first.get());
    EXPECT(!shared.compare_exchange_strong(expected, nullptr) && expected.use_count() == 3);
    EXPECT(shared.compare_exchange_weak(expected, make<item>(2)) && shared.exchange(first)->value == 2);
    shared = nullptr;
    const std::atomic<weak<item>> watcher(first);
    EXPECT(!shared.load() && watcher.load().lock() == first);
    ptr<item> plain;
    gengc::atomic_store(&plain, first);
    EXPECT(gengc::atomic_compare_exchange_strong(&plain, &expected, ptr<item>()) &&
           !gengc::atomic_load(&plain));
#ifdef __cpp_lib_atomic_wait
    shared.notify_one();
    shared.wait(first);
#endif
}

CASE_WITH(a_copy_on_another_thread_aborts_unless_the_heap_is_shared, NO_HEAP) {
    static FILE *const heard = std::tmpfile();
    dup2(fileno(heard), STDERR_FILENO);
    std::signal(SIGABRT, [](int) {
        std::array<char, 1000> words{};
        _exit(pread(STDERR_FILENO, words.data(), words.size() - 1, 0) > 0 &&
                      std::strstr(words.data(), "shared=on")
                  ? 0
                  : 1);
    });
    gc_init_with("shared=off,background=off");
    const ptr<item> made = make<item>();
    std::thread([&made] { ptr<item>(made).reset(); }).join();
    _exit(1);
}

CASE(a_heap_may_become_shared_after_its_objects_are_made) {
    ptr<item> made = make<item>(1);
    gc_configure("shared=on");
    std::thread([&made] {
        const ptr<item> copy = made;
        made.reset();
        EXPECT(copy.use_count() == 1);
    }).join();
    EXPECT(tracked::living == 0);
}

CASE_WITH(gc_why_shows_a_cycle_through_std_function, "labels=on") {
    struct button {
        std::function<void()> action;
    };
    button *leaked = nullptr;
    {
        const ptr<button> made = make<button>();
        /* libc++ would keep a small capture in the object itself, where it is seen. */
        made->action = [made, padding = std::array<char, 64>{}] { return padding.front(); };
        leaked = made.get();
    }
    EXPECT(survivors() == 1);
    std::array<char, 1000> text{};
    FILE *const out = fmemopen(text.data(), text.size(), "w");
    gc_why(leaked, out);
    std::fclose(out);
    EXPECT(std::strstr(text.data(), "button") != nullptr &&
           std::strstr(text.data(), "std::function") != nullptr);
    leaked->action = nullptr;
}

CASE_WITH(reports_follow_containers_and_links_from_c, "labels=on,verify=surplus") {
    const gengc::scope held;
    const ptr<gengc::vector<ptr<item>>> shelf = make<gengc::vector<ptr<item>>>();
    shelf->push_back(make<item>());
    auto **const of_c = static_cast<item **>(gc_calloc(1, sizeof(item *), nullptr, nullptr));
    gc_assign(of_c, make<item>().get());

    std::array<char, 4000> text{};
    FILE *const out = fmemopen(text.data(), text.size(), "w");
    gc_why(shelf->front().get(), out);
    gc_why(*of_c, out);
    gc_census(out);
    std::fclose(out);
    EXPECT(gc_verify() == 0 && std::strstr(text.data(), "by a link alone") == nullptr);
    const char *const retained = std::strstr(text.data(), "retained only by\n");
    EXPECT(retained != nullptr);
    /* The vector, its arena, its storage and the item. */
    EXPECT(std::strtol(std::strchr(retained, '\n'), nullptr, 10) == 4);
}
