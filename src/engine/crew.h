/* Threads that share a list of independent items with the thread that calls them. */
#pragma once

#include <stddef.h>

typedef struct Crew Crew;

/* `threads` counts the caller's. The others start when they are needed, and end when they have been idle. */
Crew *crew_new(unsigned threads);
void crew_free(Crew *crew);

/* Calls `work` for each index below `count`, and returns when all calls have. Only as many threads join in as the
 * recent items' times say are worth waking. */
void crew_run(Crew *crew, void (*work)(void *data, size_t index), void *data, size_t count);
