/* The benchmark of Ellis, Kovac and Boehm, written from its description. A tree stretches the heap and goes.
 * Then trees of several depths are built, both from the top down and from the leaves up, beside a tree and an
 * array of numbers that stay. */
#include "peer.h"

enum { STRETCH_DEPTH = 18, LASTING_DEPTH = 16, SHALLOWEST = 4, DEEPEST = 16, NUMBERS = 500000, ROUNDS = 3 };

typedef struct node {
    struct node *left;
    struct node *right;
    int first;
    int second;
} node;
PEER_TYPE(node, left, right);

static size_t nodes_at_depth(unsigned depth) {
    return ((size_t)2 << depth) - 1;
}

static node *node_new(void *parent) {
    node *const made = PEER_NEW(node, parent);
    PEER_CLEAR(made);
    return made;
}

/* NOLINTBEGIN(misc-no-recursion): the trees are balanced. */
static node *build_down(node *top, unsigned depth) {
    if (depth > 0) {
        node *const left = PEER_NEW_IN(top, left, node);
        node *const right = PEER_NEW_IN(top, right, node);
        PEER_CLEAR(left);
        PEER_CLEAR(right);
        build_down(left, depth - 1);
        build_down(right, depth - 1);
    }
    return top;
}

static node *build_up(unsigned depth) {
    if (depth == 0) {
        return node_new(NULL);
    }
    PEER_SCOPE_BEGINS();
    node *const left = build_up(depth - 1);
    node *const right = build_up(depth - 1);
    node *const top = node_new(NULL);
    PEER_STORE(top, left, left);
    PEER_STORE(top, right, right);
    PEER_SCOPE_RETURNS(top);
    return top;
}

static void tree_free(node *top) {
    if (top != NULL) {
        tree_free(top->left);
        tree_free(top->right);
        peer_free(top);
    }
}
/* NOLINTEND(misc-no-recursion) */

static uint64_t height_of(const node *top) {
    uint64_t height = 0;
    for (; top != NULL; top = height % 2 ? top->left : top->right) {
        height++;
    }
    return height;
}

static uint64_t build_and_drop(meter *run, unsigned depth, bool from_the_top) {
    operation_begin();
    node *const tree = from_the_top ? build_down(node_new(NULL), depth) : build_up(depth);
    const uint64_t height = height_of(tree);
    if (PEER_FREES) {
        tree_free(tree);
    }
    operation_end(run);
    return height;
}

outcome workload_run(meter *run) {
    peer_start();
    uint64_t checksum = build_and_drop(run, STRETCH_DEPTH, false);
    operation_begin();
    const node *const lasting = build_down(node_new(PEER_ROOT), LASTING_DEPTH);
    double *const numbers = peer_new_bytes(NUMBERS * sizeof(double), PEER_ROOT);
    for (size_t i = 0; i < NUMBERS / 2; i++) {
        numbers[i] = 1.0 / (double)(i + 1);
    }
    operation_end(run);

    for (unsigned depth = SHALLOWEST; depth <= DEEPEST; depth += 2) {
        const size_t trees =
            meter_scaled(run, 2 * nodes_at_depth(STRETCH_DEPTH) / nodes_at_depth(depth) * ROUNDS);
        for (size_t built = 0; built < 2 * trees; built++) {
            checksum = checksum_add(checksum, build_and_drop(run, depth, built < trees));
        }
    }
    meter_stop(run);
    return (outcome){.checksum = checksum_add(checksum, height_of(lasting) + (uint64_t)(1 / numbers[999])),
                     .live_objects = nodes_at_depth(LASTING_DEPTH) + 1};
}
