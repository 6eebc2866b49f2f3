/* Random changes to a graph of gengc::ptr, whose pointers are their own model: what they reach must be
 * intact, and after a collection nothing else may be left. */
#include "cases.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <unordered_set>
#include <vector>

using gengc::ptr;

namespace {

struct vertex {
    ~vertex() {
        self = 0;
    }

    std::uintptr_t self = ~reinterpret_cast<std::uintptr_t>(this);
    std::array<ptr<vertex>, 4> members;
    gengc::vector<ptr<vertex>> more;
    gengc::weak<vertex> watched;
    tracked life;
};

class graph {
  public:
    void change() {
        ptr<vertex> owner = pick_root();
        ptr<vertex> &from = pick_pointer();
        ptr<vertex> &to = pick_pointer();
        switch (random_() % 12) {
        case 0:
            to.reset();
            break;
        case 1:
            to = std::move(from);
            break;
        case 2:
            std::swap(to, from);
            break;
        case 3:
        case 4:
            to = from;
            break;
        case 5:
            to = from.get();
            break;
        case 6:
            owner->more.resize(random_() % 50, from);
            break;
        case 7:
            owner->watched = from;
            break;
        case 8:
            to = owner->watched.lock();
            break;
        default:
            to = gengc::make<vertex>();
        }
    }

    long count_reachable() const {
        std::unordered_set<const vertex *> seen = {nullptr};
        std::vector<const vertex *> waiting;
        const auto visit = [&](const auto &pointers) {
            for (const ptr<vertex> &next : pointers) {
                if (seen.insert(next.get()).second) {
                    waiting.push_back(next.get());
                }
            }
        };
        for (visit(roots_); !waiting.empty();) {
            const vertex *const next = waiting.back();
            waiting.pop_back();
            EXPECT(gc_owns(next) == 1 && next->self == ~reinterpret_cast<std::uintptr_t>(next));
            visit(next->members);
            visit(next->more);
        }
        return static_cast<long>(seen.size()) - 1;
    }

  private:
    ptr<vertex> &pick_root() {
        ptr<vertex> &root = roots_[random_() % roots_.size()];
        return root ? root : root = gengc::make<vertex>();
    }

    ptr<vertex> &pick_pointer() {
        ptr<vertex> *found = &pick_root();
        while (*found && random_() % 4 != 0) {
            vertex &owner = **found;
            found = !owner.more.empty() && random_() % 3 == 0 ? &owner.more[random_() % owner.more.size()]
                                                              : &owner.members[random_() % 4];
        }
        return *found;
    }

    std::minstd_rand random_;
    std::vector<ptr<vertex>> roots_ = std::vector<ptr<vertex>>(400);
};

void change_at_random() {
    graph subject;
    for (int round = 1; round <= 60; round++) {
        for (int step = 0; step < 1000; step++) {
            subject.change();
            if (step % 10 == 0) {
                gc_step(0);
            }
        }
        EXPECT(gc_verify() == 0 && subject.count_reachable() <= tracked::living);
        if (round % 10 == 0) {
            gc_collect();
            EXPECT(subject.count_reachable() == tracked::living);
        }
        gc_request_major();
    }
}

} // namespace

CASE_WITH(by_default, "") {
    change_at_random();
}

CASE_WITH(with_short_slices, "minor=4K,stepsize=6,max_pause=50us") {
    change_at_random();
}

CASE_WITH(with_ages, "minor=8K,tenure=4,stepsize=8") {
    change_at_random();
}

CASE_WITH(incrementally, "mode=incremental,stepsize=8") {
    change_at_random();
}
