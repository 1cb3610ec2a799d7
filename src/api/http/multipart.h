/* A body of multipart/form-data, read by libmicrohttpd. */
#pragma once

#include "api/http/exchange.h"

typedef struct {
    const char *name;
    const char *filename; /* These two may be NULL. */
    const char *type;
    Text *content;
} FormPart;

/* The part is borrowed. */
typedef void (*PartTaker)(void *context, const FormPart *part, GError **error);

/* Gives the parts that `names` lists, with spaces between, as a table of Text by name. An empty one is left out. All
 * other parts go to `take`. Bad input sets the exchange's error. */
GHashTable *multipart_read(Exchange *exchange, const char *names, PartTaker take, void *context);
