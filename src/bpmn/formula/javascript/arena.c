#include "bpmn/formula/javascript/arena.h"

#include "base/limits.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>

/* Small blocks come in steps of 8 bytes, and the others in powers of two. */
#define SMALL_BYTES_MAX 512
#define SMALL_CLASSES (SMALL_BYTES_MAX / 8 + 1)
#define CLASSES (SMALL_CLASSES + 32)
/* What lies past this goes back to the system after a run. */
#define RESIDENT_BYTES (2 * MIB)
/* Duktape seeds its hashes with the low 32 bits of its address. With those fixed, a script's work never varies. */
#define ALIGNMENT ((size_t)1 << 32)

/* Before each block. Places are offsets from the arena's start, and 0 is none. */
typedef struct {
    uint32_t size;
    uint32_t next_free;
} Header;

/* It lies at the start of its own memory. */
struct Arena {
    size_t used;
    uint32_t first_free[CLASSES];
};

Arena *arena_new(void)
{
    char *reserved = mmap(NULL, ALIGNMENT + SCRIPT_MEMORY_MAX, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved == MAP_FAILED)
        return NULL;
    size_t gap = ALIGNMENT - (uintptr_t)reserved % ALIGNMENT;
    munmap(reserved, gap);
    munmap(reserved + gap + SCRIPT_MEMORY_MAX, ALIGNMENT - gap);
    Arena *arena = (Arena *)(reserved + gap);
    if (mprotect(arena, SCRIPT_MEMORY_MAX, PROT_READ | PROT_WRITE) != 0) {
        munmap(arena, SCRIPT_MEMORY_MAX);
        return NULL;
    }
    arena->used = sizeof *arena;
    return arena;
}

static size_t rounded(size_t size)
{
    return size <= SMALL_BYTES_MAX ? (size + 7) / 8 * 8 : (size_t)1 << g_bit_storage(size - 1);
}

static uint32_t *free_list(Arena *arena, size_t rounded_size)
{
    return &arena->first_free[rounded_size <= SMALL_BYTES_MAX ? rounded_size / 8
                                                              : SMALL_CLASSES + g_bit_storage(rounded_size)];
}

void *arena_allocate(Arena *arena, size_t size)
{
    if (size > SCRIPT_MEMORY_MAX)
        return NULL;
    size = rounded(size);
    uint32_t *list = free_list(arena, size);
    Header *header = (Header *)((char *)arena + (*list != 0 ? *list : arena->used));
    if (*list != 0) {
        *list = header->next_free;
    } else if (sizeof *header + size <= SCRIPT_MEMORY_MAX - arena->used) {
        arena->used += sizeof *header + size;
        header->size = (uint32_t)size;
    } else {
        return NULL;
    }
    return header + 1;
}

void arena_release(Arena *arena, void *block)
{
    if (block == NULL)
        return;
    Header *header = (Header *)block - 1;
    uint32_t *list = free_list(arena, header->size);
    header->next_free = *list;
    *list = (uint32_t)((char *)header - (char *)arena);
}

size_t arena_block_size(const void *block)
{
    return ((const Header *)block - 1)->size;
}

Arena *arena_save(const Arena *arena)
{
    return g_memdup2(arena, arena->used);
}

void arena_restore(Arena *arena, const Arena *saved)
{
    memset((char *)arena + saved->used, 0, MIN(arena->used, RESIDENT_BYTES) - saved->used);
    if (arena->used > RESIDENT_BYTES)
        madvise((char *)arena + RESIDENT_BYTES, arena->used - RESIDENT_BYTES, MADV_DONTNEED);
    memcpy(arena, saved, saved->used);
}
