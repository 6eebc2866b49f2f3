/* gengc::make, on every shape of class. */
#include "cases.hpp"

#include <array>
#include <map>
#include <memory>
#include <string>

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

CASE_WITH(make_runs_destructors_unless_they_are_manual, "minor=2K") {
    for (int i = 0; i < 10000; i++) {
        make<item>();
    }
    /* In a shared heap those that minors find alive wait for an epoch, and then for the library's thread if
     * there is one. */
    if (gc_get_option(GC_OPT_BACKGROUND) == 0) {
        EXPECT(tracked::living < (gc_get_option(GC_OPT_SHARED) != 0 ? 1000 : 100));
    }
    gc_configure("finalizers=manual");
    for (int i = 0; i < 10000; i++) {
        make<item>();
    }
    EXPECT(tracked::living >= 10000);
    gc_configure("finalizers=auto");
}

CASE_WITH(verify_reports_a_destructor_that_follows_a_member, "verify=on") {
    struct follows {
        ptr<item> child = make<item>();
        ~follows() {
            static_cast<void>(child.operator->());
        }
    };
    make<follows>();
    gc_collect();
    EXPECT(claim_error("a destructor follows its member"));
}

CASE(a_destructor_cannot_copy_a_member_out) {
    static ptr<item> stolen;
    struct steals {
        ptr<item> child = make<item>();
        ~steals() {
            stolen = child;
        }
    };
    make<steals>();
    gc_collect();
    EXPECT(claim_error("member of a dead object") && !stolen);
}

CASE(a_scope_serves_the_c_interface) {
    const gengc::scope inner;
    auto *const pair = gc_new(std::array<int *, 2>);
    gc_assign(&(*pair)[1], gc_new(int));
    gc_assign(pair->data(), nullptr);
    EXPECT(survivors() == 2);
}

#ifdef __cpp_exceptions
template <class Error, class Action> static bool throws(Action action) {
    try {
        action();
    } catch (const Error &) {
        return true;
    }
    return false;
}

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
}

CASE_WITH(make_throws_without_memory_or_a_heap, "hard_limit=4M") {
    EXPECT(throws<std::bad_alloc>([] { make<std::array<char, 5000000>>(); }) && claim_error("out of memory"));
    for (int i = 0; i < 2000; i++) {
        make<shaped<16, 100000>>();
    }
    gc_heap *const heap = gc_heap_use(nullptr);
    EXPECT(throws<std::bad_alloc>([] { make<int>(); }) && claim_error("no heap"));
    gc_heap_use(heap);
    EXPECT(throws<std::out_of_range>([] { gengc::vector<int>(2).at(2); }));
    EXPECT(throws<std::length_error>([] { gengc::vector<int>().reserve(SIZE_MAX / 2); }));
}
#endif
