/* A function on a stack of its own, which can be left and resumed. Fibers stay on one thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Fiber Fiber;

/* Keeps some stacks whose functions have returned, for the next ones. */
typedef struct {
    size_t stack_size;
    GQueue spare;
} Fibers;

void fibers_clear(Fibers *fibers);

/* NULL, with errno, if there is no memory for it. `run` begins at the first fiber_resume. */
Fiber *fiber_new(Fibers *fibers, void (*run)(void *data), void *data);
/* Returns when the function yields or, with false, when it has returned. */
bool fiber_resume(Fiber *fiber);
void fiber_yield(Fiber *fiber);
/* A function that has not returned is abandoned. */
void fiber_free(Fibers *fibers, Fiber *fiber);
