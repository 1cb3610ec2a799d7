#include "database.h"

#include "../checker/truth.h"
#include "store/journal/journal.h"

#define OF_READS (FAULT_BIT(FAULT_LOST) | FAULT_BIT(FAULT_CRASH))
#define OF_WRITES (OF_READS | FAULT_BIT(FAULT_APPLIED) | FAULT_BIT(FAULT_CRASH_AFTER))

typedef enum {
    TENURE_ALIVE,
    TENURE_EVICTED,
    TENURE_FOLDED
} TenureState;

typedef struct {
    TenureState state;
    int64_t epoch;
    GPtrArray *journal; /* Of Append. */
} Lease;

typedef struct {
    Lease *lease;
    int64_t epoch;
    int64_t number;
    Text *row;
} Append;

typedef struct {
    Tables tables;
    Database *database;
    Server *node;
    Lease *lease; /* NULL while it only reads. */
    int64_t epoch;
    bool is_in_step;
    Fault fault; /* Of the call under way. */
} Session;

Database *database_new(void)
{
    Database *database = KEPT(Database, .tables = image_new());
    database->tenures = kept(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    return database;
}

static Lease *lease_of(const Database *database, Tenure tenure)
{
    return tenure == 0 ? NULL : database->tenures->pdata[tenure - 1];
}

Tenure database_admit(Database *database)
{
    g_ptr_array_add(database->tenures,
                    KEPT(Lease, .journal = kept(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref)));
    return database->tenures->len;
}

bool database_has_evicted(const Database *database, Tenure tenure)
{
    return lease_of(database, tenure)->state != TENURE_ALIVE;
}

void database_evict(Database *database, Tenure tenure)
{
    if (!database_has_evicted(database, tenure))
        lease_of(database, tenure)->state = TENURE_EVICTED;
}

bool database_is_reachable(const Database *database, const Server *node)
{
    return node == NULL || (!node->is_dead && world.now >= node->cut_off_until && world.now >= database->down_until);
}

static bool disconnect(Session *session, const char *why, GError **error)
{
    session->is_in_step = false;
    return fail(error, PAWL_ERROR_STORAGE, "%s", why);
}

/* Whether the call gets to the database. */
static bool begin_call(Tables *tables, const char *call, unsigned possible, GError **error)
{
    Session *session = (Session *)tables;
    bool is_reachable = database_is_reachable(session->database, session->node);
    session->fault = is_reachable && session->node != NULL ? fault_draw(LAYER_TABLES, call, possible) : FAULT_NONE;
    if (session->fault == FAULT_CRASH)
        node_end(session->node, END_POWER_CUT);
    return (is_reachable && !(FAULT_BIT(session->fault) & OF_READS)) ||
           disconnect(session, "the database is out of reach", error);
}

static bool end_call(Session *session, GError **error)
{
    if (session->fault == FAULT_CRASH_AFTER)
        node_end(session->node, END_POWER_CUT);
    return session->fault == FAULT_NONE || disconnect(session, "the database's answer was lost", error);
}

static bool may_write(const Lease *lease, int64_t epoch)
{
    return lease != NULL && lease->state == TENURE_ALIVE && lease->epoch == epoch;
}

static bool pass_fence(Session *session, GError **error)
{
    if (may_write(session->lease, session->epoch))
        return true;
    NOTE(FENCED, "the database fences a call");
    return disconnect(session, "this node has lost its lease", error);
}

static Store *folded(Tables *tables, PartitionSet focus)
{
    Store *store = &((Session *)tables)->database->tables->store;
    store->focus = focus;
    return store;
}

static bool load(Tables *tables, const Address *address, int64_t *revision, GString *body, GError **error)
{
    Store *store = folded(tables, ALL_PARTITIONS);
    return begin_call(tables, "load", OF_READS, error) && store->ops->load(store, address, revision, body, error);
}

static bool load_many(Tables *tables, const GArray *addresses, bool wants_bodies, RecordVisitor visit, void *context,
                      GError **error)
{
    Store *store = folded(tables, ALL_PARTITIONS);
    if (!begin_call(tables, "load_many", OF_READS, error))
        return false;
    FOR_EACH_IN (Address, address, addresses) {
        int64_t revision;
        GString *body = wants_bodies ? g_string_new(NULL) : NULL;
        store->ops->load(store, address, &revision, body, error);
        visit(context, address, revision, body);
    }
    return true;
}

static bool load_chunk(Tables *tables, const Address *address, ChunkName name, Text **bytes, GError **error)
{
    Store *store = folded(tables, ALL_PARTITIONS);
    return begin_call(tables, "load_chunk", OF_READS, error) &&
           store->ops->load_chunk(store, address, name, bytes, error);
}

static bool scan(Tables *tables, PartitionSet focus, const HintScan *range, GArray *keys, GError **error)
{
    Store *store = folded(tables, focus);
    return begin_call(tables, "scan", OF_READS, error) && store->ops->scan(store, range, keys, error);
}

static bool count_groups(Tables *tables, PartitionSet focus, const char *prefix, GArray *counts, GError **error)
{
    Store *store = folded(tables, focus);
    return begin_call(tables, "count_groups", OF_READS, error) &&
           store->ops->count_groups(store, prefix, counts, error);
}

/* It keeps no change log, since nothing follows one here. */
static bool forget(Tables *tables, G_GNUC_UNUSED PartitionSet focus, G_GNUC_UNUSED const ChangeCursors *passed,
                   NoticesLeft *left, GError **error)
{
    *left = NOTICES_NONE;
    return begin_call(tables, "forget", OF_READS, error) && pass_fence((Session *)tables, error);
}

static bool last_cursor(Tables *tables, G_GNUC_UNUSED PartitionSet partitions, int64_t *cursor, GError **error)
{
    *cursor = ((Session *)tables)->database->last_cursor;
    return begin_call(tables, "last_cursor", OF_READS, error);
}

static bool read_journal(Tables *tables, Tenure tenure, JournalVisitor visit, void *context, GError **error)
{
    const Lease *lease = lease_of(((Session *)tables)->database, tenure);
    bool is_read = begin_call(tables, "read_journal", OF_READS, error);
    for (guint i = 0; is_read && lease != NULL && i < lease->journal->len; i++) {
        const Append *append = lease->journal->pdata[i];
        is_read = visit(context, append->number, append->row->data, append->row->size, error);
    }
    return is_read;
}

static void land(Append *append)
{
    g_ptr_array_add(append->lease->journal, append);
    truth_add_row(append->row);
}

static void land_late(void *data)
{
    Append *append = data;
    if (may_write(append->lease, append->epoch)) {
        NOTE(LATE_WRITE, "an append lands late");
        land(append);
    }
}

static bool append_row(Tables *tables, int64_t number, const GString *row, GError **error)
{
    Session *session = (Session *)tables;
    if (!begin_call(tables, "append", OF_WRITES | FAULT_BIT(FAULT_LATE), error) || !pass_fence(session, error))
        return false;
    Append *append = KEPT(Append, session->lease, session->epoch, number,
                          kept(text_new(row->str, row->len), (GDestroyNotify)text_unref));
    if (session->fault == FAULT_LATE)
        after(roll(one_in(2) ? 5 : 300), land_late, append);
    else
        land(append);
    return end_call(session, error);
}

static bool fold(Tables *tables, Tenure tenure, const Overlay *overlay, GError **error)
{
    Session *session = (Session *)tables;
    Database *database = session->database;
    Lease *lease = lease_of(database, tenure);
    bool is_own = lease == session->lease;
    if (!begin_call(tables, "fold", OF_WRITES, error) || (is_own && !pass_fence(session, error)))
        return false;
    if (is_own || lease->state == TENURE_EVICTED) {
        lease->state = is_own ? TENURE_ALIVE : TENURE_FOLDED;
        g_ptr_array_set_size(lease->journal, 0);
        image_fold(database->tables, overlay);
        database->last_cursor = MAX(database->last_cursor, overlay->cursor);
    }
    return end_call(session, error);
}

static bool is_in_step(Tables *tables)
{
    return ((Session *)tables)->is_in_step;
}

static bool resume(Tables *tables, Tenure tenure, bool *is_evicted, GError **error)
{
    Session *session = (Session *)tables;
    Lease *lease = lease_of(session->database, tenure);
    if (!begin_call(tables, "resume", OF_WRITES, error))
        return false;
    if (lease != NULL)
        lease->epoch++;
    if (!end_call(session, error))
        return false;
    *is_evicted = lease != NULL && lease->state != TENURE_ALIVE;
    session->lease = lease;
    session->epoch = lease == NULL ? 0 : lease->epoch;
    session->is_in_step = true;
    return true;
}

static bool check_tenure(Tables *tables, GError **error)
{
    return begin_call(tables, "check_tenure", OF_READS, error) && pass_fence((Session *)tables, error);
}

static bool list_evicted(Tables *tables, GArray *tenures, GError **error)
{
    const Database *database = ((Session *)tables)->database;
    for (Tenure tenure = 1; tenure <= database->tenures->len; tenure++) {
        if (lease_of(database, tenure)->state == TENURE_EVICTED)
            g_array_append_val(tenures, tenure);
    }
    return begin_call(tables, "list_evicted", OF_READS, error);
}

static void close_session(Tables *tables)
{
    g_free(tables);
}

Store *database_open(Database *database, Server *node)
{
    static const TablesOps OPS = {.load = load,
                                  .load_chunk = load_chunk,
                                  .scan = scan,
                                  .count_groups = count_groups,
                                  .forget = forget,
                                  .last_cursor = last_cursor,
                                  .read_journal = read_journal,
                                  .append = append_row,
                                  .fold = fold,
                                  .close = close_session};
    static const SharingOps SHARING = {.is_in_step = is_in_step,
                                       .resume = resume,
                                       .check_tenure = check_tenure,
                                       .list_evicted = list_evicted,
                                       .load_many = load_many};
    Session session = {.tables = {&OPS, &SHARING}, .database = database, .node = node};
    return journal_open(g_memdup2(&session, sizeof session), NULL);
}
