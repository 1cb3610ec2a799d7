/* A thread that runs the event loop while the loop's own thread is held up elsewhere, as by a disk that stalls. */
#pragma once

#include <uv.h>

typedef struct Relief Relief;

/* `wake` is a handle of the loop. The calling thread is the loop's own. */
Relief *relief_new(uv_async_t *wake);
void relief_free(Relief *relief);

/* Between these two, the loop's own thread must not touch the loop or anything that its callbacks do. Neither makes a
 * system call unless the absence is the first in a while, or lasts for milliseconds. */
void relief_leave(Relief *relief);
void relief_return(Relief *relief);
