/* IANA time zones, from the system's tzdata. */
#pragma once

#include <glib.h>

/* The zone of that name, which stays loaded for the life of the process. Call it from one thread only.
 * A name that tzdata does not list sets PAWL_ERROR_INVALID. */
GTimeZone *zone_find(const char *name, GError **error);
