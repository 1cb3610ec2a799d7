/* A store that is only a journal's overlay, which is never folded. It costs next to nothing to make. */
#pragma once

#include "store/journal/overlay.h"

typedef struct {
    Store store;
    Overlay *overlay; /* Borrowed. Several stores may share one. */
} MemoryStore;

MemoryStore memory_store(Overlay *overlay, bool is_shared);
