/* The journal's tables in one SQLite file, with a write-ahead log and full sync. */
#pragma once

#include "store/journal.h"

/* Refuses a file that another server has open, that is not Pawl's, or that a newer Pawl has written. */
Tables *sqlite_open(const char *path, GError **error);
