#include "base/zone.h"

#include "base/error.h"

#include <stdio.h>

#define DAY_MS INT64_C(86400000)
#define GREGORIAN_CYCLE_SECONDS (INT64_C(146097) * 86400) /* 400 years, after which dates and weekdays repeat */

static GMutex lock;
static GHashTable *files; /* lower-case name -> its file in the tzdata folder */
static GHashTable *zones; /* lower-case name -> GTimeZone */

static const char *tzdata_folder(void)
{
    const char *folder = g_getenv("TZDIR");
    return folder != NULL ? folder : "/usr/share/zoneinfo";
}

/* GLib would take any path or POSIX rule as a zone, so names are checked against tzdata's own list. An alias leads
 * to its target's file, because some systems package the aliases' files apart. */
static bool read_zone_list(GError **error)
{
    g_autofree char *path = g_build_filename(tzdata_folder(), "tzdata.zi", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return fail(error, PAWL_ERROR_INVALID, "the server has no time zones: it cannot read %s. Install tzdata", path);
    files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest)) {
        char file[256];
        char alias[256];
        if (sscanf(line, "Z %255s", file) == 1)
            g_hash_table_insert(files, g_ascii_strdown(file, -1), g_strdup(file));
        else if (sscanf(line, "L %255s %255s", file, alias) == 2)
            g_hash_table_insert(files, g_ascii_strdown(alias, -1), g_strdup(file));
    }
    return true;
}

static GTimeZone *load_file(const char *file)
{
    /* GLib misreads Dublin's negative summer time after 2037. London's clocks have shown the same since 1968. */
    if (g_str_equal(file, "Europe/Dublin"))
        file = "Europe/London";
    g_autofree char *path = g_build_filename(tzdata_folder(), file, NULL);
    return g_time_zone_new_identifier(path);
}

/* `key` is `name` in lower case. */
static GTimeZone *load_zone(const char *name, const char *key, GError **error)
{
    /* Node reports Etc/Unknown, and keeps UTC, when TZ is empty. */
    if (g_str_equal(key, "utc") || g_str_equal(key, "etc/unknown"))
        return g_time_zone_new_utc();
    if (g_regex_match_simple("^(gmt)?[+-]([01][0-9]|2[0-3]):[0-5][0-9]\\z", key, G_REGEX_RAW, 0))
        return g_time_zone_new_identifier(strpbrk(key, "+-"));
    if (files == NULL && !read_zone_list(error))
        return NULL;
    const char *file = g_hash_table_lookup(files, key);
    GTimeZone *zone = file != NULL ? load_file(file) : NULL;
    if (zone == NULL)
        fail(error, PAWL_ERROR_INVALID, "unknown time zone \"%s\": use an IANA name such as Europe/Paris", name);
    return zone;
}

GTimeZone *zone_find(const char *name, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (zones == NULL)
        zones = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *key = g_ascii_strdown(name, -1);
    GTimeZone *zone = g_hash_table_lookup(zones, key);
    if (zone == NULL && (zone = load_zone(name, key, error)) != NULL)
        g_hash_table_insert(zones, g_steal_pointer(&key), zone);
    return zone;
}

static int64_t offset_at(GTimeZone *zone, int64_t instant)
{
    int64_t seconds = instant / 1000 - (instant % 1000 < 0);
    /* GLib applies a zone's rule only until the year 2999. */
    while (seconds >= 2 * GREGORIAN_CYCLE_SECONDS)
        seconds -= GREGORIAN_CYCLE_SECONDS;
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, seconds);
    return INT64_C(1000) * g_time_zone_get_offset(zone, interval);
}

int64_t zone_wall_time(GTimeZone *zone, int64_t instant)
{
    return instant + offset_at(zone, instant);
}

int64_t zone_instant(GTimeZone *zone, int64_t wall, int64_t now)
{
    /* No offset reaches a day, so these two lie on either side of any change of the clocks that matters. */
    int64_t by_old_offset = wall - offset_at(zone, wall - DAY_MS);
    int64_t by_new_offset = wall - offset_at(zone, wall + DAY_MS);
    if (by_old_offset == by_new_offset || zone_wall_time(zone, by_new_offset) != wall)
        return by_old_offset;
    bool shown_twice = zone_wall_time(zone, by_old_offset) == wall;
    return shown_twice && by_old_offset >= now ? by_old_offset : by_new_offset;
}

GTimeZone *zone_local(void)
{
    static GTimeZone *local;
    if (g_once_init_enter(&local))
        g_once_init_leave(&local, g_time_zone_new_local());
    return local;
}
