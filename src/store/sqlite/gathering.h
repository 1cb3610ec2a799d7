/* SQLite's default VFS, but for one thing: the frames of a commit go to the write-ahead log in one system call, where
 * SQLite would make two for each page. It suits a connection that syncs each commit, since they leave with the sync. */
#pragma once

#include <sqlite3.h>

/* Its name. */
const char *sqlite_gathering_vfs(void);
/* A connection that was opened with it needs this before its first transaction. */
void sqlite_gathering_follow(sqlite3 *database);
