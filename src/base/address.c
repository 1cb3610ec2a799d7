#include "base/address.h"

#include <gnutls/crypto.h>

#include <string.h>

#define ADDRESS_DIGITS (2 * sizeof(Address))

static Address hash_bytes(const void *bytes, size_t size)
{
    uint8_t whole[32];
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, bytes, size, whole) != 0)
        g_error("SHA-256 is not available");
    Address address;
    memcpy(address.bytes, whole, sizeof address.bytes);
    return address;
}

/* Only the last part may contain the separator, so different parts never join into the same bytes. */
static Address hash_parts(const char *purpose, size_t count, const Text *const parts[])
{
    g_autoptr(Text) joined = text_join(purpose, count, parts);
    return hash_bytes(joined->data, joined->size);
}

Address address_of_key(const Text *space, const Text *workflow, const Text *key)
{
    Address address = hash_parts("k", 3, (const Text *[]){space, workflow, key});
    address.bytes[0] = hash_parts("p", 2, (const Text *[]){space, key}).bytes[0];
    return address;
}

Address address_of_command(const Text *space, const Text *command_id)
{
    return hash_parts("c", 2, (const Text *[]){space, command_id});
}

int64_t digest(const void *bytes, size_t size)
{
    Address hash = hash_bytes(bytes, size);
    uint64_t number;
    memcpy(&number, hash.bytes, sizeof number);
    return (int64_t)(GUINT64_FROM_BE(number) >> 1U | 1U);
}

bool address_equal(const Address *a, const Address *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

guint address_hash(const Address *address)
{
    guint hash;
    memcpy(&hash, address->bytes + 4, sizeof hash);
    return hash;
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
    return address_equal(a, b);
}

GHashTable *address_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full((GHashFunc)address_hash, keys_equal, NULL, free_value);
}

IdText id_format(const InstanceId *id)
{
    static const char DIGITS[] = "0123456789abcdef";
    IdText out;
    char *end = out.text;
    for (size_t i = 0; i < sizeof id->address.bytes; i++) {
        *end++ = DIGITS[id->address.bytes[i] >> 4U];
        *end++ = DIGITS[id->address.bytes[i] & 15U];
    }
    /* Nearly every run is its address's first, and printing would cost more than all of the above. */
    if (id->ordinal == 1)
        memcpy(end, "-1", sizeof "-1");
    else
        g_snprintf(end, sizeof out.text - ADDRESS_DIGITS, "-%u", id->ordinal);
    return out;
}

/* GLib's would be a call for each digit of each message. */
static int hex_value(char digit)
{
    return !g_ascii_isxdigit(digit) ? -1 : (digit & 15) + (digit > '9' ? 9 : 0);
}

bool id_parse(const char *text, size_t size, InstanceId *id)
{
    if (size < ADDRESS_DIGITS + 2 || size >= sizeof(IdText) || text[ADDRESS_DIGITS] != '-')
        return false;
    for (size_t i = 0; i < sizeof id->address.bytes; i++) {
        int high = hex_value(text[2 * i]);
        int low = hex_value(text[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        id->address.bytes[i] = (uint8_t)(high * 16 + low);
    }
    uint64_t ordinal = 0;
    for (size_t i = ADDRESS_DIGITS + 1; i < size; i++) {
        if (!g_ascii_isdigit(text[i]))
            return false;
        ordinal = ordinal * 10 + (uint64_t)(text[i] - '0');
    }
    id->ordinal = (uint32_t)ordinal;
    return ordinal > 0 && ordinal <= UINT32_MAX;
}
