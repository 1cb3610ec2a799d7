#include "engine/audit/internal.h"

#include "base/json_tree.h"
#include "base/log.h"
#include "base/times.h"
#include "engine/audit/reading.h"
#include "engine/internal.h"

/* How long a write may take before another shard is tried, or an answer goes without it. */
#define PATIENCE SECOND
#define REFUSALS_AT_ONCE 30
#define REFUSAL_PAUSE SECOND

typedef struct {
    AuditDone done;
    void *data;
} Waiter;

typedef struct {
    int64_t due; /* Each refusal moves it on, and it may not get too far ahead of the steady clock. */
    int64_t omitted;
} Refusals;

/* Each write and alarm holds a reference. */
struct AuditEntry {
    Engine *engine;
    Text *space;
    AuditShelf shelf;
    json_t *facts;
    int64_t order;
    Address address;    /* Where it has been stored, or else where it was last sent. */
    PartitionSet tried; /* With those that share a shard and a node with them. */
    size_t writes;      /* Under way. */
    bool is_stored;
    bool is_closed;
    Waiter announcing;
    Waiter closing;
};

typedef struct {
    Request request;
    AuditEntry *entry;
    bool has_outcome;
} EntryWrite;

void audit_begin(Engine *engine, AuditBounds bounds)
{
    engine->audit = g_memdup2(&(Audit){.bounds = bounds, .refusals = text_table_new(g_free)}, sizeof(Audit));
    pruning_begin(engine);
}

void audit_clear(Engine *engine)
{
    if (engine->audit != NULL)
        g_hash_table_unref(engine->audit->refusals);
    g_free(engine->audit);
}

int64_t audit_horizon(Engine *engine)
{
    return MAX(engine_now(engine) - engine->audit->bounds.age, 0);
}

bool audit_admits_refusal(Engine *engine, Text *space, int64_t *omitted)
{
    Refusals *refusals = g_hash_table_lookup(engine->audit->refusals, space);
    if (refusals == NULL)
        g_hash_table_insert(engine->audit->refusals, text_ref(space), refusals = g_new0(Refusals, 1));
    int64_t now = engine_steady(engine);
    if (refusals->due - now > (REFUSALS_AT_ONCE - 1) * REFUSAL_PAUSE) {
        refusals->omitted++;
        return false;
    }
    refusals->due = MAX(refusals->due, now) + REFUSAL_PAUSE;
    *omitted = refusals->omitted;
    refusals->omitted = 0;
    return true;
}

Command audit_command(const Text *space, const char *topic, const Address *address, int64_t order, Text *value)
{
    return (Command){.kind = COMMAND_NOTE,
                     .record_kind = RECORD_NOTE,
                     .space = text_ref((Text *)space),
                     .workflow = text_from(topic),
                     .target.address = *address,
                     .step = order,
                     .value = text_ref(value)};
}

static void clear_entry(void *data)
{
    AuditEntry *entry = data;
    text_unref(entry->space);
    json_decref(entry->facts);
}

static void release_entry(AuditEntry *entry)
{
    g_rc_box_release_full(entry, clear_entry);
}

static void tell(Waiter *waiter, const GError *error)
{
    AuditDone done = waiter->done;
    waiter->done = NULL;
    if (done != NULL)
        done(waiter->data, error);
}

/* The higher, the sooner a write to that partition is likely to end. 0 if it would only fail. */
static int rate_partition(const Engine *engine, unsigned partition)
{
    Whereabouts where = lanes_locate(engine, partition);
    if (where.lane != NULL)
        return where.lane->is_recovering ? 2 : 4;
    return where.node != 0 ? 3 : !where.is_down;
}

/* Moves the address to the best partition that has not been tried, if there is one. */
static bool choose_partition(AuditEntry *entry)
{
    int best = 0;
    unsigned first = address_partition(&entry->address);
    for (unsigned i = 0; i < PARTITIONS; i++) {
        unsigned partition = (first + i) % PARTITIONS;
        int rating = partitions_have(&entry->tried, partition) ? 0 : rate_partition(entry->engine, partition);
        if (rating > best) {
            best = rating;
            entry->address.bytes[0] = (uint8_t)partition;
        }
    }
    return best > 0;
}

static void note_try(AuditEntry *entry)
{
    const Engine *engine = entry->engine;
    unsigned own = address_partition(&entry->address);
    Whereabouts place = lanes_locate(engine, own);
    for (unsigned partition = 0; partition < PARTITIONS; partition++) {
        Whereabouts other = lanes_locate(engine, partition);
        if (other.lane == place.lane && other.node == place.node && other.is_down == place.is_down)
            partitions_add(&entry->tried, partition);
    }
}

static void write_entry(AuditEntry *entry);

static void finish_write(Request *request)
{
    EntryWrite *write = (EntryWrite *)request;
    AuditEntry *entry = write->entry;
    const GError *error = request->verdict.error;
    entry->writes--;
    if (error == NULL && !entry->is_stored) {
        entry->is_stored = true;
        entry->address = request->command.target.address;
    }
    if (entry->is_stored) {
        tell(&entry->announcing, NULL);
        if (write->has_outcome)
            tell(&entry->closing, NULL);
    } else if (entry->writes == 0 && !entry->engine->is_stopping && choose_partition(entry)) {
        write_entry(entry);
    } else if (entry->writes == 0) {
        tell(&entry->announcing, error);
        tell(&entry->closing, error);
    }
    request_clear(request);
    g_free(write);
    release_entry(entry);
}

static void lose_patience(void *data)
{
    AuditEntry *entry = data;
    /* Alarms ring at once in a server that stops. */
    bool is_late = entry->writes > 0 && !entry->engine->is_stopping;
    if (is_late && entry->is_stored)
        tell(&entry->closing, NULL);
    else if (is_late && choose_partition(entry))
        write_entry(entry);
    release_entry(entry);
}

static void write_entry(AuditEntry *entry)
{
    g_autoptr(Text) value = json_to_text(entry->facts);
    EntryWrite *write = g_new(EntryWrite, 1);
    *write = (EntryWrite){
        {.command = audit_command(entry->space, AUDIT_TOPICS[entry->shelf], &entry->address, entry->order, value),
         .may_repeat = true,
         .done = finish_write},
        g_rc_box_acquire(entry),
        entry->is_closed};
    entry->writes++;
    note_try(entry);
    if (lanes_have_shared(entry->engine))
        engine_after(entry->engine, PATIENCE, lose_patience, g_rc_box_acquire(entry));
    engine_submit(entry->engine, &write->request);
}

AuditEntry *audit_open(Engine *engine, const Text *space, AuditShelf shelf, json_t *facts, const Address *near)
{
    int64_t now = engine_now(engine);
    int64_t first = now * AUDIT_ORDERS_PER_MILLISECOND;
    Audit *audit = engine->audit;
    audit->last_order = audit->last_order / AUDIT_ORDERS_PER_MILLISECOND == now ? audit->last_order + 1 : first;
    AuditEntry *entry = g_rc_box_new(AuditEntry);
    *entry =
        (AuditEntry){.engine = engine, .space = text_ref((Text *)space), .shelf = shelf, .order = audit->last_order};
    entry->facts = json_pack("{ss}", "time", time_format(now).text);
    json_object_update_new(entry->facts, facts);
    json_object_set_new(entry->facts, "outcome", json_string("unknown"));
    engine->host.random(engine->host.context, &entry->address, sizeof entry->address);
    if (near != NULL)
        entry->address.bytes[0] = near->bytes[0];
    else
        choose_partition(entry);
    return entry;
}

json_t *audit_facts(AuditEntry *entry)
{
    return entry->facts;
}

void audit_announce(AuditEntry *entry, AuditDone done, void *data)
{
    entry->announcing = (Waiter){done, data};
    write_entry(entry);
}

static void log_entry(const json_t *facts)
{
    static const char *const NAMES[] = {"action",  "target",    "outcome", "namespace",
                                        "tokenId", "tokenName", "role",    "peer"};
    const char *fields[2 * G_N_ELEMENTS(NAMES) + 1] = {0};
    g_autoptr(GString) message = g_string_new("audit:");
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        fields[2 * i] = NAMES[i];
        fields[2 * i + 1] = json_member_string(facts, NAMES[i]);
        if (fields[2 * i + 1] == NULL)
            continue;
        /* Quoted, so that a name cannot pass for further fields. */
        g_autofree char *value = json_dumps(json_object_get(facts, NAMES[i]), JSON_ENCODE_ANY);
        g_string_append_printf(message, " %s=%s", NAMES[i], value);
    }
    log_event(LOG_INFO, "audit", fields, "%s", message->str);
}

void audit_close(AuditEntry *entry, const char *outcome, AuditDone done, void *data)
{
    json_object_set_new(entry->facts, "outcome", json_string(outcome));
    log_entry(entry->facts);
    entry->is_closed = true;
    entry->closing = (Waiter){done, data};
    write_entry(entry);
    pruning_note_entry(entry->engine);
    release_entry(entry);
}
