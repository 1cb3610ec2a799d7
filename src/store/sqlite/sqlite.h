/* The journal's tables in one SQLite file, with a write-ahead log and full sync. */
#pragma once

#include "store/registry.h"

#define SQLITE_SCHEME "sqlite:"

/* Refuses a file that another server has open, that is not Pawl's, or that a newer Pawl has written. */
Store *sqlite_store_open(const char *url, GError **error);
Registry *sqlite_registry_open(const char *url, GError **error);

/* The same for a file that exists, and that they leave exactly as it is. Other readers may have it too. */
Store *sqlite_store_read(const char *url, GError **error);
Registry *sqlite_registry_read(const char *url, GError **error);
/* Has SQLite check a file that this process has open, on a connection of its own. Appends what it finds to an array of
 * strings. */
bool sqlite_find_faults(const char *url, GPtrArray *faults, GError **error);

/* The rows that this process has inserted, updated or deleted in the journal and its tables. Any thread may ask. */
int64_t sqlite_rows_written(void);

/* For the sandbox: from now on this process has one store, which touches no file and ends with it. No URL does that. */
void sqlite_keep_in_memory(void);
