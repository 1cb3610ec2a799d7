/* For "did you mean". */
#pragma once

#include "base/fragment.h"

/* The one of `names` that `word` may be a slip for, or NULL. */
const char *nearest_name(Fragment word, const char *const *names);
