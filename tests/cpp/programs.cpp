/* Runs the programs of programs.hpp. SEEDS in the environment says how many of each kind. */
#include "programs.hpp"

namespace {

unsigned next_seed() {
    static unsigned seed = 0;
    std::fprintf(stderr, "  seed %u\n", ++seed);
    return seed;
}

unsigned seeds() {
    const char *const given = std::getenv("SEEDS");
    return given != nullptr ? static_cast<unsigned>(std::strtoul(given, nullptr, 10)) : 1;
}

bool is_shared() {
    return gc_get_option(GC_OPT_SHARED) != 0;
}

/* Keeps a major going, a slice at a time. */
void collect_a_little(int step) {
    if (step % 7 == 0) {
        gc_step(0);
    }
    if (step % 300 == 0) {
        gc_request_major();
    }
}

template <class With> std::vector<long> history_of(unsigned seed) {
    program<With> subject(seed, shape::acyclic, is_shared());
    for (int step = 0; step < 6000; step++) {
        subject.step();
        collect_a_little(step);
    }
    EXPECT(subject.count_reachable() == subject.count_alive());
    subject.drop_roots();
    EXPECT(subject.count_alive() == 0);
    return subject.history();
}

/* About one seed in 500 differs only in the order in which a std::deque destroys its elements. The standard
 * leaves that open, and libstdc++ goes by where they lie in its blocks. */
void compare_with_shared_ptr() {
    for (unsigned left = seeds(); left > 0; left--) {
        const unsigned seed = next_seed();
        EXPECT(history_of<with_gengc>(seed) == history_of<with_std>(seed));
    }
}

void run_with_cycles(shape wanted) {
    for (unsigned left = seeds(); left > 0; left--) {
        const unsigned seed = next_seed();
        program<with_gengc> subject(seed, wanted, is_shared());
        for (int step = 1; step <= 6000; step++) {
            subject.step();
            collect_a_little(step);
            EXPECT(step % 50 != 0 || subject.count_reachable() <= subject.count_alive());
            EXPECT(step % 500 != 0 || gc_verify() == 0);
            if (step % 2000 == 0) {
                gc_collect();
                EXPECT(subject.count_reachable() == subject.count_alive());
            }
        }
        subject.drop_roots();
        gc_collect();
        EXPECT(subject.count_alive() == 0);
    }
}

void run_all_shapes() {
    compare_with_shared_ptr();
    run_with_cycles(shape::cyclic);
    run_with_cycles(shape::mixed);
}

} // namespace

CASE_WITH(by_default, "") {
    run_all_shapes();
}

CASE_WITH(with_short_slices, "minor=4K,stepsize=6,max_pause=50us") {
    run_all_shapes();
}

CASE_WITH(with_ages, "minor=8K,tenure=4,stepsize=8") {
    run_with_cycles(shape::mixed);
}

CASE_WITH(incrementally, "mode=incremental,stepsize=8") {
    run_with_cycles(shape::mixed);
}

CASE_WITH(verify_makes_no_false_report, "verify=strict") {
    run_all_shapes();
}
