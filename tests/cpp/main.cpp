#include "cases.hpp"

#include <string>
#include <vector>

namespace {

struct test_case {
    const char *name;
    void (*body)();
    const char *options;
};

std::vector<test_case> &all_cases() {
    static std::vector<test_case> cases;
    return cases;
}

std::vector<std::string> errors;

void run(const test_case &chosen, const char *options) {
    std::fprintf(stderr, "%s with \"%s\"\n", chosen.name, options);
    EXPECT(gc_init_with(options) == GC_OK);
    chosen.body();
    EXPECT(gc_verify() == 0 && gc_stats().scope_entries == 0);
    EXPECT(survivors() == 0 && tracked::living == 0);
    gc_exit();
    EXPECT(errors.empty());
}

} // namespace

bool add_case(const char *name, void (*body)(), const char *options) noexcept {
    all_cases().push_back({name, body, options});
    return true;
}

bool claim_error(const char *text) {
    const bool is_expected = errors.size() == 1 && errors[0].find(text) != std::string::npos;
    errors.clear();
    return is_expected;
}

int main() {
    gc_on_error(
        [](gc_error, const char *message, void *) {
            std::fprintf(stderr, "  reported: %s\n", message);
            errors.emplace_back(message);
        },
        nullptr);
    EXPECT(!all_cases().empty());
    for (const test_case &each : all_cases()) {
        if (each.options != nullptr) {
            run(each, each.options);
            continue;
        }
        for (const char *options :
             {"", "tenure=3,minor=2K", "mode=incremental", "stress=on,verify=on", "shared=on,minor=2K"}) {
            run(each, options);
        }
    }
}
