/* An SQLite store in a directory of its own. */
#pragma once

/* Returns its URL. */
char *scratch_store_create(void);
void scratch_store_destroy(const char *url);
