#include "base/error.h"
#include "engine/damage/damage.h"

/* More are noted when they are next read. */
#define SIGHTINGS_MAX 10000

static GMutex mutex;
static GHashTable *sightings;
static atomic_bool has_sightings;

void damage_note(const Address *address)
{
    g_mutex_lock(&mutex);
    if (sightings == NULL)
        sightings = address_table_new(g_free);
    if (g_hash_table_size(sightings) < SIGHTINGS_MAX && !g_hash_table_contains(sightings, address))
        g_hash_table_add(sightings, g_memdup2(address, sizeof *address));
    has_sightings = true;
    g_mutex_unlock(&mutex);
}

void damage_note_if(const Address *address, const GError *error)
{
    if (g_error_matches(error, PAWL_ERROR, PAWL_ERROR_DAMAGED))
        damage_note(address);
}

GHashTable *damage_take_sightings(void)
{
    if (!has_sightings)
        return NULL;
    g_mutex_lock(&mutex);
    GHashTable *taken = g_steal_pointer(&sightings);
    has_sightings = false;
    g_mutex_unlock(&mutex);
    return taken;
}
