/* What the charts and the steps' statistics share. */
#pragma once

#include "api/http/listing.h"

extern const char *const RANGE_NAMES[];

/* The place of one of RANGE_NAMES, or of the default for NULL. */
size_t range_index(const Text *name);
/* Of counts for each class of durations. NAN if there are none. */
double seconds_at_quantile(const int64_t *classes, int percent);
