/* Serves the dashboard, and the other files that the binary carries. */
#pragma once

#include "api/assets.h"
#include "api/http/exchange.h"

/* The file at that path, which for each of the dashboard's views is its one page. NULL if there is none. */
const Asset *dashboard_find(const char *path);

void dashboard_respond(Exchange *exchange, const Asset *asset);
