/* Allocation speed: binary trees are built, counted and dropped beside one that stays. */
#include "peer.h"

enum { LASTING_DEPTH = 20, DEPTH_STEP = 4, DEEPEST = 16, TREES_LOG2_AT_DEPTH_ZERO = 23 };

typedef struct node {
    struct node *left;
    struct node *right;
} node;
PEER_TYPE(node, left, right);

static size_t nodes_at_depth(unsigned depth) {
    return ((size_t)2 << depth) - 1;
}

/* NOLINTBEGIN(misc-no-recursion): the trees are balanced. */
static node *tree_grow(node *top, size_t nodes) {
    PEER_CLEAR(top);
    if (nodes > 1) {
        tree_grow(PEER_NEW_IN(top, left, node), nodes / 2);
    }
    if (nodes > 2) {
        tree_grow(PEER_NEW_IN(top, right, node), (nodes - 1) / 2);
    }
    return top;
}

static size_t tree_count(const node *top) {
    return top == NULL ? 0 : 1 + tree_count(top->left) + tree_count(top->right);
}

static void tree_free(node *top) {
    if (top != NULL) {
        tree_free(top->left);
        tree_free(top->right);
        peer_free(top);
    }
}
/* NOLINTEND(misc-no-recursion) */

outcome workload_run(meter *run) {
    peer_start();
    const size_t lasting_nodes = meter_scaled(run, nodes_at_depth(LASTING_DEPTH));
    operation_begin();
    const node *const lasting = tree_grow(PEER_NEW(node, PEER_ROOT), lasting_nodes);
    operation_end(run);

    uint64_t checksum = 0;
    for (unsigned depth = DEPTH_STEP; depth <= DEEPEST; depth += DEPTH_STEP) {
        const size_t trees = meter_scaled(run, (size_t)1 << (TREES_LOG2_AT_DEPTH_ZERO - depth));
        for (size_t built = 0; built < trees; built++) {
            operation_begin();
            node *const tree = tree_grow(PEER_NEW(node, NULL), nodes_at_depth(depth));
            checksum = checksum_add(checksum, tree_count(tree));
            if (PEER_FREES) {
                tree_free(tree);
            }
            operation_end(run);
        }
    }
    meter_stop(run);
    return (outcome){.checksum = checksum_add(checksum, tree_count(lasting)), .live_objects = lasting_nodes};
}
