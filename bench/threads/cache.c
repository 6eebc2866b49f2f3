/* A shared cache that is mostly read. */
#include "table.h"

const uint64_t team_operations = 5000000;

uint64_t team_work(team_part part) {
    return serve_all(part, 10, 1);
}
