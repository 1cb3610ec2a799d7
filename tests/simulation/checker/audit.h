/* The promises that hold in the end, once the faults have stopped. */
#pragma once

/* What has yet to come to rest, or NULL. An instance rests when it has ended, has an incident that its code has earned,
 * or waits for an event that nobody sends. A node rests when all its records may leave its memory. */
const char *audit_find_unrest(void);
/* Each order has the right result, each event is somewhere, and the hints are those that the records call for. */
void audit_results(void);
