#include "cases.hpp"

#include <cstdlib>
#include <cstring>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

#ifdef __SANITIZE_THREAD__
#define UNDER_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif
#endif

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

/* Each is given through the environment, so that further heaps which a case makes are of that kind too. */
const char *options_of_kind(const std::string &kind) {
    EXPECT(kind == "plain" || kind == "shared" || kind == "background");
    return kind == "plain" ? "" : kind == "shared" ? "shared=on" : "background=on";
}

/* With verify=on the library's thread reads payloads while the case writes them, which ThreadSanitizer
 * reports. */
bool would_race([[maybe_unused]] const char *options) {
#ifdef UNDER_THREAD_SANITIZER
    return std::strstr(options, "verify=on") != nullptr &&
           std::strstr(std::getenv("GENGC_OPTIONS"), "background") != nullptr;
#else
    return false;
#endif
}

/* A mere fork would leave jemalloc's locks in a state that ThreadSanitizer reports. */
void run_in_new_process(const test_case &chosen) {
    const pid_t child = fork();
    if (child == 0) {
        execl("/proc/self/exe", "test-cpp", NO_HEAP, chosen.name, nullptr);
        std::abort();
    }
    int status = 0;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

void run(const test_case &chosen, const char *options) {
    if (would_race(options)) {
        return;
    }
    std::fprintf(stderr, "%s with \"%s\"\n", chosen.name, options);
    if (options == NO_HEAP) {
        run_in_new_process(chosen);
        return;
    }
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

int main(int argc, char **argv) {
    const std::string kind = argc > 1 ? argv[1] : "plain";
    EXPECT(kind == NO_HEAP || setenv("GENGC_OPTIONS", options_of_kind(kind), 1) == 0);
    gc_on_error(
        [](gc_error, const char *message, void *) {
            std::fprintf(stderr, "  reported: %s\n", message);
            errors.emplace_back(message);
        },
        nullptr);
    EXPECT(!all_cases().empty());
    for (const test_case &each : all_cases()) {
        if (argc > 2 && std::strstr(each.name, argv[2]) == nullptr) {
            continue;
        }
        if (kind == NO_HEAP) {
            each.body();
            return errors.empty() ? 0 : 1;
        }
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
