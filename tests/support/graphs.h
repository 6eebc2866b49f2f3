/* Objects, shapes and steps that tests are written in. All use the current heap, and none needs Criterion. */
#ifndef GENGC_TESTS_GRAPHS_H
#define GENGC_TESTS_GRAPHS_H

#include <gengc/gc.h>
#include <stdbool.h>

typedef struct node {
    struct node *next;
    struct node *other;
    uint64_t id;
    uint64_t stamp; /* tells a node from garbage that took its address */
} node;

node *node_new(void *parent);
/* A node that nothing holds: it stays only until the next collection. */
node *node_unheld(void);
/* True while a node is allocated and intact. Ask before another node can take its address. */
bool alive(const node *object);
/* Removes one link, and leaves the child in no scope. */
void cut(void *parent, void *child);

/* Each returns a node that has one link from parent. Ids count from 0 along a list. */
node *list_new(void *parent, size_t length);
node *ring_new(void *parent, size_t length);
node *fan_new(void *parent, size_t children);
/* The number of nodes of a list that are intact and in order. */
size_t list_length(const node *head);

/* Allocates and overwrites objects that die at once. */
void make_garbage(size_t count, size_t size);
/* Runs enough minors to turn all that lives old. */
void make_old(void);
/* Calls gc_step until nothing is due. */
void step_until_idle(void);
/* Requests a major and runs it in slices, to its end. */
void run_sliced_major(void);

uint64_t object_count(void);
/* The work of minors, majors and early freeing together. */
uint64_t total_work(void);

/* A finalizer that counts its calls on this thread. */
void count_finalized(void *object);
extern _Thread_local size_t finalized_count;

#endif
