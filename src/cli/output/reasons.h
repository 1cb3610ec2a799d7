/* Why work waits. */
#pragma once

#include "base/fragment.h"

/* For a "why" of the API: its sentence, and when that changes. */
char *reason_in_words(Fragment why);
