/* Links between nodes. Frames are late but in order. A link that breaks loses what is on its way, and each end learns
 * of that in its own time. */
#pragma once

#include "node.h"

void links_begin(void);
/* EngineHost's `send`. */
void links_send(void *context, NodeId to, const GString *frame);
/* The nodes in those places stay apart for `duration`. */
void links_break(int place, int other_place, int64_t duration);
void links_note_end(Server *node);
