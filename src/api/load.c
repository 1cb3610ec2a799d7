#include "api/load.h"

const char *const POOL_NAMES[POOLS] = {"requests", "waits", "buffers"};

static const char *const COMPLAINTS[POOLS] = {
    [POOL_REQUESTS] = "requests come faster than the store commits them",
    [POOL_WAITS] = "too many requests are waiting",
    [POOL_BUFFERS] = "it holds too many large requests and unread answers",
};

void load_hold(Load *load, Share *share, size_t bytes)
{
    load->held[share->pool] += bytes - share->bytes;
    share->bytes = bytes;
}

bool load_has_room(const Load *load, Share share, Urgency urgency)
{
    size_t reserve = urgency == URGENCY_DRAINING ? load->budget / 2 : 0;
    return load->held[share.pool] - share.bytes < load->budget + reserve;
}

bool load_admit(Load *load, Share share, Urgency urgency, GError **error)
{
    if (load_has_room(load, share, urgency))
        return true;
    load->refusals[share.pool]++;
    return fail(error, PAWL_ERROR_BUSY, "the server is overloaded: %s", COMPLAINTS[share.pool]);
}

bool load_is_high(const Load *load)
{
    return load->held[POOL_REQUESTS] >= load->budget / 2;
}
