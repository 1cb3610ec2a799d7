/* The `shared` and `ref` forms, by which Node keeps an object that occurs twice. */
#pragma once

#include <pawl.h>

/* Consumes `value`, and gives it with each such object in all of its places. A value that has a cycle, or that would
 * pass the limits when written out, is left as it is. */
json_t *resolve_sharing(json_t *value);
