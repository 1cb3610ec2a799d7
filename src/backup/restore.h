/* Fills empty stores from a backup. */
#pragma once

#include "backup/copy.h"

/* They become a new cluster, which no server accepts until all is there. */
bool restore_into(Source *backup, char *const *urls, Copied *copied, GError **error);
