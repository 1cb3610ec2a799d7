/* A disk in memory, beneath the real SQLite. It is sure to keep only what was synced. Files come and go at once. */
#pragma once

#include "../nodes/node.h"

void disk_begin(void);
/* Opens Pawl's store for a node, which a fault of the disk ends. NULL if that has happened meanwhile. */
Store *disk_open(Server *node);
/* Call it once that node has ended and its store is closed. It loses what such an end may lose. */
void disk_release(void);
