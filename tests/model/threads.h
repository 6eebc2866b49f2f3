/* The threads of a shared heap. They take turns, and only one runs at a time, so a seed replays. Each turn
 * ends wherever the seed says, and leaves young objects, open scopes and a log for the others to meet.
 * tests/shared/interleaved.c also switches threads inside calls. */
#ifndef TESTS_MODEL_THREADS_H
#define TESTS_MODEL_THREADS_H

#include "model.h"

/* Lets some thread make a few calls, or ends one. */
void threads_take_turn(model *m, void (*make_call)(model *));
void threads_end_all(model *m);
/* The stack is about to be used or freed by the thread whose turn it is. Any other that has it current goes
 * back to its own. */
void threads_take_stack(model *m, const scope_stack *taken);

#endif
