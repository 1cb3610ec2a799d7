/* Files that the server carries inside its binary. The Makefile's ASSETS lists them. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; /* of the URL */
    const char *type; /* for Content-Type */
    const void *bytes;
    size_t size;
} Asset;

/* Written by scripts/embed-assets.sh. Ends with a NULL path. */
extern const Asset ASSET_TABLE[];

/* NULL if there is no such file. */
const Asset *asset_find(const char *path);
