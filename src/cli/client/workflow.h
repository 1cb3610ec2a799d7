/* Looks one workflow up by its name. */
#pragma once

#include "cli/client/remote.h"

/* Puts its item of /v1/workflows into `found`, which stays empty if it has neither instances nor agents. */
bool workflow_find(Remote *remote, const char *name, GString *found, GError **error);

/* A workflow may get a setting before its first release, so a name that nobody knows is not refused. It may be NULL. */
bool workflow_warn_if_unknown(Remote *remote, const char *name, GError **error);
