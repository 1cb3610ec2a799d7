/* Measures the matching of a regular expression that was compiled with PCRE2_AUTO_CALLOUT. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* What one callout counts for, in bytes of work. `position` is where the one before was, and moves on. */
size_t pattern_step_work(const char *pattern, const pcre2_callout_block *step, size_t *position);
