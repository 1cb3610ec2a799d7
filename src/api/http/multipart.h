/* A body of multipart/form-data, read by libmicrohttpd. */
#pragma once

#include "api/http/exchange.h"
#include "bpmn/catalog/upload.h"

/* Gives the parts that `names` lists, with spaces between, as a table of Text by name. An empty one is left out. All
 * other parts must be files, and go to `upload`. Bad input sets the exchange's error. */
GHashTable *multipart_read(Exchange *exchange, const char *names, Upload *upload);
