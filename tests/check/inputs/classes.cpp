#include <gengc/gc.hpp>
#include <string>

struct managed {
    gengc::ptr<managed> next;
    std::string name;
};

template <class type> struct raw {
    type *target;

    void set(type *value) {
        target = value; /* listed */
    }
};

struct built {
    explicit built(char *given)
        : text(given), /* listed */
          empty(nullptr), literal("text") {
    }

    char *text, *empty;
    const char *literal; /* gengc: plain */
};

void stores(managed &safe, raw<int> &first, raw<char> &second, int *&out) {
    safe.next = gengc::make<managed>();
    safe = *safe.next;
    first.set(nullptr);
    second.set(nullptr);
    first = raw<int>(); /* listed */
    out = nullptr;      /* listed */
}
