/* The allocator keeps what a burst has used until the next one, unless it is told otherwise. */
#pragma once

/* What is freed between these two goes back to the system, with what else is free of this thread's. */
void memory_begin_giving_back(void);
void memory_end_giving_back(void);
