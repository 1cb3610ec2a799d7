/* camunda:historyTimeToLive, which processes and decisions both have. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* The days in "30" or "P30D". Gives -1 for NULL, and along with the error for anything else. */
int64_t history_days_parse(const char *text, GError **error);
