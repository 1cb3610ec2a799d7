/* The instructions of a modification, or of a start at chosen activities. */
#pragma once

#include "api/camunda/rest.h"

/* The body's member of that name as an array of Move, or NULL if it is absent or empty, or sets the request's error. */
GArray *rest_instructions(Rest *rest, const char *name);
