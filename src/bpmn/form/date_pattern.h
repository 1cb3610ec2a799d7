/* The patterns of Java's SimpleDateFormat, in English and the server's zone: y, M, d, E, H, h, a, m, s, S, Z and X. */
#pragma once

#include "base/text.h"

/* False if the text does not fit, or the pattern has another letter. */
bool date_pattern_read(const char *pattern, const char *text, int64_t *time);
/* NULL if the pattern has another letter. */
Text *date_pattern_write(const char *pattern, int64_t time);
