/* A shared cache in which every request replaces four entries. */
#include "table.h"

const uint64_t team_operations = 1500000;

uint64_t team_work(team_part part) {
    return serve_all(part, 1, 4);
}
