/* A request server in C++: each request makes a graph of objects with std::string members, and one in eight
 * replaces a session. */
#include "pointers.hpp"

namespace {

enum { SESSIONS = 100000, REQUESTS = 400000, HEADERS = 8, REQUESTS_PER_REPLACEMENT = 8 };

struct user : managed {
    std::string name;
};

struct session : managed {
    std::string token;
    pointer<user> owner{};
};

struct header : managed {
    std::string name;
    std::string value;
    pointer<header> next{};
};

struct request : managed {
    std::string body;
    pointer<header> headers{};
    pointer<session> client{};
};

void fill(std::string &text, dice &random, uint32_t least, uint32_t most) {
    const uint32_t length = dice_between(&random, least, most);
    text.assign(length, static_cast<char>('a' + length % 16));
}

uint64_t digest(const std::string &text) {
    return text_digest(text.data(), text.size());
}

pointer<session> session_new(dice &random) {
    pointer<session> made = make<session>();
    fill(made->token, random, 24, 48);
    made->owner = make<user>();
    fill(made->owner->name, random, 4, 24);
    return made;
}

uint64_t serve(const pointer<session> &client, dice &random) {
    const pointer<request> served = make<request>();
    served->client = client;
    fill(served->body, random, 64, 512);
    for (int i = 0; i < HEADERS; i++) {
        pointer<header> line = make<header>();
        fill(line->name, random, 4, 20);
        fill(line->value, random, 8, 60);
        line->next = std::move(served->headers); // NOLINT(performance-move-const-arg): raw on one peer
        served->headers = std::move(line);       // NOLINT(performance-move-const-arg)
    }
    uint64_t sum = digest(served->body) + digest(served->client->token) + digest(served->client->owner->name);
    for (pointer<header> line = served->headers; line; line = line->next) {
        sum += digest(line->name) + digest(line->value);
    }
    return sum;
}

} // namespace

outcome workload_run(meter *run) {
    start();
    dice random{};
    table<session> sessions(meter_scaled(run, SESSIONS));
    meter_skip(run);
    for (pointer<session> &slot : sessions) {
        slot = session_new(random);
        meter_count_operation(run);
    }
    outcome result{0, 2 * sessions.size()};
    for (size_t left = meter_scaled(run, REQUESTS); left > 0; left--) {
        result.checksum =
            checksum_add(result.checksum, serve(sessions[dice_below(&random, sessions.size())], random));
        if (left % REQUESTS_PER_REPLACEMENT == 0) {
            const size_t slot = dice_below(&random, sessions.size());
            sessions[slot] = session_new(random);
        }
        meter_count_operation(run);
    }
    meter_stop(run);
    return result;
}
