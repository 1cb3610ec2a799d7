/* Where the servers are, and who asks. */
#pragma once

#include <pawl.h>

/* Of the error about a server whose certificate cannot be verified. */
#define UNTRUSTED_CODE "certificate"

typedef struct {
    char **urls; /* Without a slash at the end, or a login. */
    unsigned url_count;
    char *namespace_name;
    char *token;
    bool follows_token; /* No namespace was named, so the server takes the token's own if it has only one. */
    char *authorities;  /* A file of certificates, or NULL for the system's. */
    int64_t timeout;    /* In milliseconds, or -1 for the defaults. */
} Settings;

/* Fills in from the environment what `given` lacks. */
bool settings_init(Settings *settings, const pawl_settings *given, pawl_error **error);
void settings_clear(Settings *settings);
