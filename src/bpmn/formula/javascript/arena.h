/* The memory of one JavaScript heap. It has a fixed size and address, so a copy of its bytes can put it back. */
#pragma once

#include <stddef.h>

typedef struct Arena Arena;

/* NULL if the system has no room for it. */
Arena *arena_new(void);
/* NULL when it is full. */
void *arena_allocate(Arena *arena, size_t size);
/* It leaves the block's bytes as they are. */
void arena_release(Arena *arena, void *block);
size_t arena_block_size(const void *block);

/* A new copy, which is good only for arena_restore. */
Arena *arena_save(const Arena *arena);
/* Also erases all that was allocated since. */
void arena_restore(Arena *arena, const Arena *saved);
