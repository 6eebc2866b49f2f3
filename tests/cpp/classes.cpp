/* gengc::make, on every shape of class. */
#include "cases.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <string>
#include <thread>

using gengc::make;
using gengc::ptr;

namespace {

struct common {
    virtual ~common() = default;
    ptr<item> shared = make<item>(1);
};

struct left : virtual common {
    std::string text = std::string(100, 'l');
};

struct right : virtual common {
    ptr<item> own = make<item>(2);
};

struct both : left, right {
    tracked life;
};

template <std::size_t alignment, std::size_t size> struct alignas(alignment) shaped {
    std::array<char, size> bytes;
    ptr<item> last = make<item>(3);
};

template <std::size_t alignment, std::size_t size> void check_shape() {
    const auto made = make<shaped<alignment, size>>();
    EXPECT(reinterpret_cast<std::uintptr_t>(made.get()) % alignment == 0);
    EXPECT(survivors() == 2 && made->last->value == 3);
}

} // namespace

CASE(a_pointer_to_any_base_holds_the_whole_object) {
    ptr<right> second = make<both>();
    EXPECT(gc_base(second.get()) != second.get());
    EXPECT(survivors() == 3 && second->own->value == 2);
    const ptr<const common> base = std::move(second);
    EXPECT(survivors() == 3 && base->shared->value == 1);
#ifdef __cpp_rtti
    EXPECT(gengc::dynamic_pointer_cast<const left>(base)->text.size() == 100);
    EXPECT(!gengc::dynamic_pointer_cast<left>(make<common>()));
#endif
}

CASE(classes_may_be_large_or_over_aligned) {
    check_shape<16, 1>();
    check_shape<64, 1>();
    check_shape<4096, 100>();
    check_shape<16, 5000>();
    check_shape<256, 100000>();
    check_shape<16, 6000000>();
}

CASE(make_takes_aggregates_constants_and_arguments_that_only_move) {
    struct point {
        int x;
        int y;
    };
    EXPECT(make<point>(1, 2)->y == 2 && *make<const int>(5) == 5 && *make<int>() == 0);
    EXPECT(**make<std::unique_ptr<int>>(std::make_unique<int>(6)) == 6);
    EXPECT((make<std::map<int, int>>()->empty()));
}

namespace {
class made_only_by_make {
    made_only_by_make() = default;
    template <class T, class... Arguments> friend ptr<T> gengc::make(Arguments &&...arguments);
    tracked life_;
};
} // namespace

CASE(a_class_may_have_make_for_a_friend) {
    EXPECT(make<made_only_by_make>() && tracked::living == 1);
}

CASE_WITH(an_object_outlasts_gc_freeze_and_still_ends_at_once, "") {
    ptr<item> early = make<item>(1);
    gc_freeze();
    early->next = make<item>(2);
    EXPECT(survivors() == 2 && gc_verify() == 0);
    early.reset();
    EXPECT(tracked::living == 0);
}

CASE(an_object_is_held_while_it_is_constructed) {
    struct collects {
        collects() : self(this), first(make<item>(1)) {
            EXPECT(survivors() == 2);
        }
        ptr<collects> self;
        ptr<item> first;
    };
    EXPECT(make<collects>()->self->first->value == 1);
}

CASE(manual_finalizers_defer_destructors_but_not_expiry) {
    gc_configure("finalizers=manual");
    ptr<item> first = make<item>();
    first->next = make<item>();
    const gengc::weak<item> watcher = first;
    first.reset();
    for (int i = 0; i < 300; i++) {
        make<item>();
    }
    gengc::function<void()>([life = tracked()] {})();
    EXPECT(tracked::living == 302 && watcher.expired() && gc_stats().pending_finalizers == 301);
    EXPECT(gc_run_finalizers(100) == 100 && gc_run_finalizers(0) == 202 && tracked::living == 0);
    gc_configure("finalizers=auto");
}

CASE(a_destructor_runs_at_once_with_its_members_intact) {
    static ptr<item> kept;
    struct follows {
        ptr<item> child = make<item>(4);
        int *field = nullptr;
        ~follows() {
            EXPECT(tracked::living == 1 && child->value == 4 && ptr<follows>(this).use_count() == 0);
            kept = child;
            gc_assign(&field, nullptr);
        }
    };
    make<follows>();
    EXPECT(kept->value == 4 && kept.use_count() == 1);
    kept.reset();
}

CASE(the_end_of_the_heap_destroys_holders_first) {
    struct chained {
        ptr<chained> next;
        bool is_alive = true;
        tracked life;
        ~chained() {
            EXPECT(!next || next->is_alive);
            *static_cast<volatile bool *>(&is_alive) = false;
        }
    };
    gc_heap *const own = gc_heap_use(gc_heap_new(nullptr));
    std::vector<ptr<chained>> all(50);
    for (ptr<chained> &each : all) {
        each = make<chained>();
    }
    for (std::size_t i = 0; i < all.size(); i++) {
        all[i]->next = all[i * 7 % all.size()];
    }
    gc_heap_free(gc_heap_use(own));
    EXPECT(tracked::living == 0);
}

template <std::size_t alignment, std::size_t size> static void check_c_calls_on() {
    using object = std::pair<item *, shaped<alignment, size>>;
    const gengc::scope inner;
    object *const given = static_cast<object *>(gc_keep(make<object>().get()));
    gc_store(given, first, make<item>(5).get());
    gc_set_external(given, 1000);
    EXPECT(gc_base(&given->second.last) == given && gc_size(given) >= sizeof(object));
    EXPECT(survivors() == 3 && gc_verify() == 0 && given->first->value == 5 &&
           given->second.last->value == 3);
    EXPECT(ptr<object>(given).use_count() == 1);
    EXPECT(gc_realloc(given, 1, nullptr) == nullptr && claim_error("from gengc::make"));
    EXPECT(gc_set_destructor(given, nullptr) == GC_ERR_POINTER && claim_error("from gengc::make"));
}

CASE(the_c_interface_takes_objects_of_any_shape) {
    check_c_calls_on<8, 1>();
    check_c_calls_on<64, 1>();
    check_c_calls_on<8, 5000>();
    check_c_calls_on<8, 100000>();
}

CASE(arrays_are_destroyed_from_their_end) {
    static std::string order;
    struct letter {
        char name = '?';
        ~letter() {
            order += name;
        }
    };
    order.clear();
    {
        const ptr<letter[]> letters = make<letter[]>(3);
        letters[0].name = 'a';
        letters[2].name = 'c';
        const ptr<const letter[]> same = letters;
    }
    EXPECT(order == "c?a" && make<int[]>(0) && make<char[]>(5, 'x')[4] == 'x' && make<int[3]>()[2] == 0);
    EXPECT(make<int[][2]>(3, {1, 2})[2][1] == 2 && ptr<long[]>(make<long[2]>(7))[1] == 7);
    EXPECT(gengc::make_for_overwrite<item[]>(2)[1].value == 0 &&
           gengc::make_for_overwrite<item>()->value == 0);
    const auto ring = make<ptr<void>[]>(2000);
    ring[1999] = ring;
}

CASE(what_new_has_made_is_deleted) {
    struct counting {
        int *calls;
        void operator()(const item *deleted) const {
            ++*calls;
            delete deleted;
        }
    };
    int calls = 0;
    {
        const ptr<common> base = gengc::adopt(new both);
        const ptr<item[]> several = gengc::adopt<item[]>(new item[3]);
        ptr<item> counted(new item, counting{&calls});
        EXPECT(gengc::get_deleter<counting>(counted)->calls == &calls && !gengc::get_deleter<counting>(base));
        counted.reset(new item, counting{&calls});
        counted = std::unique_ptr<item, counting>(new item, counting{&calls});
        const ptr<item[]> unique = std::make_unique<item[]>(2);
        const ptr<void> nothing(nullptr, [&](void *) { calls++; });
        EXPECT(calls == 2 && nothing.use_count() == 1 && ptr<item>(std::unique_ptr<item>()).use_count() == 0);
        EXPECT(tracked::living == 9);
    }
    EXPECT(calls == 4 && tracked::living == 0);
}

CASE(a_bare_pointer_from_new_is_reported) {
    const auto outside = std::make_unique<item>();
    EXPECT(ptr<item>(outside.get()).use_count() == 0 && claim_error("gengc::adopt"));
    static thread_local int of_thread;
    int local = 0;
    EXPECT(ptr<int>(&local) && ptr<int>(&of_thread) && ptr<const char>("text"));
}

CASE(an_object_can_share_itself) {
    struct session : tracked, gengc::enable_shared_from_this<session> {
        session() {
            EXPECT(weak_from_this().expired());
        }
    };
    struct secure : item, session {};
    for (const ptr<session> &owner : {ptr<session>(make<secure>()), gengc::adopt(new session)}) {
        const ptr<const session> again = std::as_const(*owner).shared_from_this();
        EXPECT(again == owner && owner.use_count() == 2);
        EXPECT(make<session>(*owner)->shared_from_this() != owner);
    }
#ifdef __cpp_exceptions
    EXPECT(throws<std::bad_weak_ptr>([] { session().shared_from_this(); }));
#endif
}

CASE_WITH(make_starts_the_default_heap_and_gc_init_takes_it, NO_HEAP) {
    static const ptr<item> early = make<item>(1);
    gc_heap *const started = gc_heap_current();
    ptr<item> copied;
    std::thread([&copied] {
        copied = early;
        copied->next = make<item>(2);
    }).join();
    EXPECT(gc_init_with("idle=7s") == GC_OK && gc_heap_current() == started);
    EXPECT(gc_get_option(GC_OPT_IDLE_MS) == 7000 && gc_get_option(GC_OPT_SHARED) == 1 && survivors() == 2);
    EXPECT(gc_init() == GC_ERR_STATE && claim_error("has a heap already"));
    gc_exit();
    EXPECT(tracked::living == 0 && make<item>(3)->value == 3);
}

CASE_WITH(threads_that_start_the_default_heap_at_once_get_the_same, NO_HEAP) {
    std::array<gc_heap *, 4> heaps{};
    std::vector<std::thread> threads;
    threads.reserve(heaps.size());
    for (gc_heap *&heap : heaps) {
        threads.emplace_back([&heap] { heap = make<int>() ? gc_heap_current() : nullptr; });
    }
    for (std::thread &each : threads) {
        each.join();
    }
    EXPECT(heaps[0] != nullptr && std::count(heaps.begin(), heaps.end(), heaps[0]) == 4);
}

CASE(a_scope_serves_the_c_interface) {
    const gengc::scope inner;
    auto *const pair = gc_new(std::array<int *, 2>);
    gc_assign(&(*pair)[1], gc_new(int));
    gc_assign(pair->data(), nullptr);
    EXPECT(survivors() == 2);
}

#ifdef __cpp_exceptions
CASE(a_constructor_that_throws_is_not_followed_by_the_destructor) {
    struct fails {
        fails() {
            throw std::runtime_error("no");
        }
        ~fails() {
            EXPECT(false);
        }
        ptr<item> child = make<item>();
        tracked life;
    };
    EXPECT(throws<std::runtime_error>([] { make<fails>(); }));
    struct fails_third {
        fails_third() {
            if (tracked::living == 3) {
                throw std::runtime_error("no");
            }
        }
        tracked life;
    };
    EXPECT(throws<std::runtime_error>([] { make<fails_third[]>(5); }) && tracked::living == 0);
}

CASE_WITH(make_throws_without_memory, "hard_limit=4M") {
    EXPECT(throws<std::bad_alloc>([] { make<std::array<char, 5000000>>(); }) && claim_error("out of memory"));
    for (int i = 0; i < 2000; i++) {
        make<shaped<16, 100000>>();
    }
    for (int i = 0; i < 200; i++) {
        const auto large = make<std::pair<ptr<void>, shaped<16, 500000>>>();
        large->first = large;
    }
    EXPECT(throws<std::bad_alloc>([] { make<long[]>(SIZE_MAX / 4); }));
    EXPECT(throws<std::out_of_range>([] { return gengc::vector<int>(2).at(2); }));
    EXPECT(throws<std::length_error>([] { gengc::vector<int>().reserve(SIZE_MAX / 2); }));
}
#endif
