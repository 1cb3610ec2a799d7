/* The two ways in which a command fails. Each sets `error` and returns false. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The command line is wrong: exit status 2. The error has the domain of GOption's own, G_OPTION_ERROR. */
bool usage_failure(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Anything else: exit status 1. */
bool command_failure(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
