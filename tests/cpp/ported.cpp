/* A program for std::shared_ptr. `ported` moves it to gengc::ptr as the manual says, and it has to print the
 * same. It makes no call of the C interface, and does not end the heap. */
#include <fstream>
#include <iostream>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace {

struct speaker {
    explicit speaker(const char *given) : name(given) {
    }
    speaker(const speaker &) = delete;
    speaker &operator=(const speaker &) = delete;
    virtual ~speaker() {
        std::cout << name << " ends\n";
    }

    const char *name;
};

/* NOLINTNEXTLINE(cert-err58-cpp) */
const std::shared_ptr<speaker> before_main = std::make_shared<speaker>("static");

struct client : std::enable_shared_from_this<client> {
    explicit client(std::set<const client *> &list) : listed(list) {
        listed.insert(this);
    }
    client(const client &) = delete;
    client &operator=(const client &) = delete;
    ~client() {
        listed.erase(this);
        std::cout << "client leaves, and finds its " << log->name << '\n';
    }

    std::set<const client *> &listed;
    std::shared_ptr<speaker> log = std::make_shared<speaker>("log");
};

struct reply {
    ~reply() {
        ++*ended;
    }

    long *ended = nullptr;
    std::string body = std::string(1000, 'x');
    std::vector<std::shared_ptr<reply>> answers;
};

void drop_a_thread_of_replies() {
    long ended = 0;
    std::shared_ptr<reply> latest;
    for (int depth = 0; depth < 1000; depth++) {
        const auto next = std::make_shared<reply>();
        next->ended = &ended;
        next->answers.push_back(std::move(latest));
        latest = next;
    }
    latest.reset();
    std::cout << ended << " replies have ended\n";
}

void drop_a_client() {
    std::set<const client *> listed;
    auto owner = std::make_shared<client>(listed);
    const std::weak_ptr<const client> observer = (*listed.begin())->shared_from_this();
    owner.reset();
    std::cout << listed.size() << " listed, expired " << observer.expired() << '\n';
}

void work_on_a_thread() {
    std::shared_ptr<const speaker> copied;
    std::thread([&copied] {
        thread_local const speaker pool("thread_local");
        copied = std::const_pointer_cast<const speaker>(before_main);
        std::make_shared<speaker>("request");
    }).join();
    std::cout << copied->name << " has " << copied.use_count() << " owners\n";
}

} // namespace

int main() {
    drop_a_thread_of_replies();
    drop_a_client();
    work_on_a_thread();
    const auto unflushed = std::make_shared<std::ofstream>("/dev/stderr");
    *unflushed << "the journal is written\n";
}
