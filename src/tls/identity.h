/* Credentials that follow their files. Files that cannot be used leave the last good ones in place. */
#pragma once

#include "tls/credentials.h"

#include <uv.h>

typedef struct Identity Identity;

/* Borrows the paths. */
Identity *identity_new(const char *const paths[PEM_FILES], GError **error);
/* From now on it reads the files when they have changed, and on SIGHUP. */
void identity_watch(Identity *identity, uv_loop_t *loop);
/* One that watches is gone once the loop has run again. */
void identity_close(Identity *identity);

/* A session needs a reference of its own. */
Credentials *identity_credentials(const Identity *identity);
/* Whether the files are other than what is in use, and have been refused. */
bool identity_is_stale(const Identity *identity);
