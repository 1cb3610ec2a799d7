/* Values that Jansson takes for null, and that the library knows by their addresses. */
#pragma once

#include <pawl.h>

typedef enum {
    MARK_NO_VALUE,
    MARK_NULL_POINTER,
    MARK_BAD_BIGINT,
    MARK_BAD_DATE,
} Mark;

json_t *marked(Mark mark);
/* Why `value` cannot be stored, in words that follow its place. NULL unless it marks a failure. */
const char *fault_marked_by(const json_t *value);
