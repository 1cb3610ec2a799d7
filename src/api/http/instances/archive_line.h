/* An instance as an archive has it: as GET /v1/instances/ID shows it, with its namespace and its whole history. */
#pragma once

#include "engine/queries.h"

/* An Archiver's `put_run`. */
bool put_archive_line(GString *lines, Store *store, const Record *run, GError **error);
