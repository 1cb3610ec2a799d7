#include "store/cassandra/schema.h"

#include "base/log.h"
#include "store/cassandra/documents.h"

#include <string.h>

#define FORMAT 1

/* For tables in which a deleted row that came back would do no harm. */
#define SHORT_GRACE " AND gc_grace_seconds = 10800"

/* Cassandra takes 20 seconds or more to find a node dead, and meanwhile asks it for reads. Only a fixed delay makes it
 * turn to another in time. A percentile is driven up by those very reads, and also under MIN it is seconds on a node
 * that has not coordinated reads of the table yet. ALWAYS, with three replicas, asks only one of them for the data. */
#define SPECULATION "speculative_retry = '50ms' AND additional_write_policy = '50ms'"

/* The first three are changed only by conditional writes, and the others only by plain ones with stamps.
 * A read must select all of a row's values or none. Cassandra repairs only the selected ones on a replica that has
 * missed a write, and the next read could then find half of that write. */
static const struct {
    const char *name;
    const char *columns;
    const char *options;
} TABLES[] = {
    {"documents", "name bigint, version bigint, bytes blob, PRIMARY KEY ((cluster, name))", ""},
    {"tenures", "tenure bigint, alive boolean, log_start bigint, PRIMARY KEY ((cluster, tenure))", ""},
    {"records",
     "address blob, part bigint, revision bigint static, fence bigint static, nonce bigint static, bytes blob,"
     " PRIMARY KEY ((cluster, address), part)",
     ""},
    {"beats", "tenure bigint, beats bigint, PRIMARY KEY (cluster, tenure)", SHORT_GRACE},
    {"blobs", "id bigint, piece bigint, bytes blob, PRIMARY KEY ((cluster, id), piece)", SHORT_GRACE},
    {"log", "tenure bigint, bucket bigint, number bigint, bytes blob, PRIMARY KEY ((cluster, tenure, bucket), number)",
     SHORT_GRACE},
    {"checkpoints", "stripe bigint, number bigint, tenure bigint, bytes blob, PRIMARY KEY ((cluster, stripe), number)",
     ""},
    {"tallies",
     "width bigint, bucket bigint, name blob, time bigint, item bigint, source bigint, amount bigint,"
     " PRIMARY KEY ((cluster, width, bucket), name, time, item, source)",
     SHORT_GRACE},
};

/* The row that begins with this name, or -1. */
static int64_t find_row(const CqlRequest *names, const char *name)
{
    for (size_t row = 0; row < names->rows; row++) {
        CqlCell cell = cql_cell(names, row, 0);
        if (cell.size == strlen(name) && memcmp(cell.data, name, cell.size) == 0)
            return (int64_t)row;
    }
    return -1;
}

/* Two Cassandra nodes that make one table at once would give it two ids, and never agree again. So the id is ours. */
static bool create_table(Session *session, size_t table, GError **error)
{
    g_autofree char *name = g_strdup_printf("pawl %s.%s", cql_keyspace(session->client), TABLES[table].name);
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    g_autofree char *statement = g_strdup_printf(
        "CREATE TABLE IF NOT EXISTS $.%s (cluster text, %s) WITH ID = '%.8s-%.4s-%.4s-%.4s-%.12s' AND " SPECULATION
        "%s",
        TABLES[table].name, TABLES[table].columns, id, id + 8, id + 12, id + 16, id + 20, TABLES[table].options);
    return cql_define(session->client, statement, error);
}

static void check_speculation(const Session *session, const CqlRequest *tables)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t table = 0; table < G_N_ELEMENTS(TABLES); table++) {
        int64_t row = find_row(tables, TABLES[table].name);
        if (row < 0)
            continue;
        CqlCell policy = cql_cell(tables, (size_t)row, 1);
        if (policy.size < 2 || memcmp(policy.data + policy.size - 2, "ms", 2) != 0)
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", TABLES[table].name);
    }
    if (names->len > 0)
        log_event(LOG_WARNING, "store.fragile", NULL,
                  "the death of one Cassandra node can hold up all work until the others notice it. For each of the "
                  "tables %s, run: ALTER TABLE %s.NAME WITH " SPECULATION,
                  names->str, cql_keyspace(session->client));
}

/* `format` is 0 if the cluster has none yet. Every later format keeps this document where it is. */
static bool check_format(Session *session, int64_t *format, GError **error)
{
    return document_read(session, DOCUMENT_FORMAT, format, NULL, error) &&
           (*format <= FORMAT ||
            fail(error, PAWL_ERROR_INVALID,
                 "a newer Pawl wrote the keyspace %s (format %" PRId64 "; this one reads up to %d). Upgrade this node",
                 cql_keyspace(session->client), *format, FORMAT));
}

/* It changes nothing that is there, so a role that may not change the schema can use tables that were made for it.
 * A later format may lack a table on purpose, so it is refused first. */
static bool create_missing(Session *session, GError **error)
{
    g_autoptr(CqlRequest) names = session_request(
        session, "SELECT table_name, speculative_retry FROM system_schema.tables WHERE keyspace_name = ?", NULL, 0);
    cql_bind_text(names, cql_keyspace(session->client));
    names->consistency = CQL_ONE;
    int64_t format;
    if (!session_run(session, names, error) || (names->rows == 0 && !cql_create_keyspace(session->client, error)) ||
        (find_row(names, "documents") >= 0 && !check_format(session, &format, error)))
        return false;
    check_speculation(session, names);
    for (size_t table = 0; table < G_N_ELEMENTS(TABLES); table++) {
        if (find_row(names, TABLES[table].name) < 0 && !create_table(session, table, error))
            return false;
    }
    return true;
}

static bool mark_format(Session *session, GError **error)
{
    int64_t format;
    bool is_swapped;
    return check_format(session, &format, error) &&
           (format != 0 || (document_swap(session, DOCUMENT_FORMAT, 0, NULL, &is_swapped, error) &&
                            (is_swapped || mark_format(session, error))));
}

static void check_commit_log(Session *session)
{
    g_autoptr(CqlRequest) setting =
        session_request(session, "SELECT value FROM system_views.settings WHERE name = 'commitlog_sync'", NULL, 0);
    setting->consistency = CQL_ONE;
    g_autoptr(GError) error = NULL;
    if (!session_run(session, setting, &error))
        log_event(LOG_WARNING, "store.unsynced", NULL,
                  "cannot tell whether Cassandra syncs a write before it acknowledges it: %s", error->message);
    else if (find_row(setting, "periodic") >= 0)
        log_event(LOG_WARNING, "store.unsynced", NULL,
                  "Cassandra has commitlog_sync: periodic, so it acknowledges writes that are not yet on disk. "
                  "If replicas lose power together, acknowledged work can be lost, and indexes can disagree with "
                  "records. Set commitlog_sync to batch or group on every node");
}

bool schema_prepare(Session *session, GError **error)
{
    if (!session_connect(session, error) || !create_missing(session, error) || !mark_format(session, error))
        return false;
    check_commit_log(session);
    return true;
}
