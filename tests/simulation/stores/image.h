/* Records, chunks and hints in memory, in the plainest way. As a Store it can be read, and never fails. */
#pragma once

#include "store/journal/overlay.h"
#include "store/store.h"

typedef struct {
    Address address;
    int64_t revision;
    GString *body;
    GArray *chunks; /* Of Chunk. */
} Row;

typedef struct {
    Store store;
    GTree *rows;  /* Row by address. */
    GTree *hints; /* Each Hint to itself. */
} Image;

/* It lasts until the run ends. */
Image *image_new(void);
/* Both are violations unless each hint that comes is absent, and each that goes is present. */
void image_apply(Image *image, const Write *write);
void image_fold(Image *image, const Overlay *overlay);
int64_t image_revision(const Image *image, const Address *address);

const char *address_name(const Address *address);
