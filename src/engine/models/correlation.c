/* A message looks for its subscriptions in the store, and each is checked again just before its step.
 * In a cluster, one with a business key first looks only in that key's partition, where its process has started.
 * If it has an id and goes to another partition, it first leaves a mark in the key's, so that a repeat looks afar too.
 */
#include "core/hints.h"
#include "engine/models/catalogs.h"
#include "engine/models/matching.h"
#include "engine/pauses.h"
#include "engine/queries.h"
#include "engine/scans.h"

/* Each look after the first means that another request has taken the subscription. */
#define LOOKS_MAX 100
/* A message for one subscription counts up to this many, for its refusal. */
#define RIVALS_MAX 20

typedef struct {
    Request reading;
    Scan scan;
    Bulk bulk;
    Engine *engine;
    Mail *mail;
    Catalog *catalog;
    Matcher matcher;
    GArray *targets;
    Record *record; /* The one that a scan has read last. A record's hints come in a row. */
    Action start;   /* It borrows the mail's members, but for the variables. */
    Address latest; /* With `records`, which counts no further than 2: where the business key leads. */
    int records;
    int looks;
    bool has_gone;
    Address home;    /* In the business key's partition. */
    bool looks_afar; /* That is not enough. */
    bool is_marked;
    bool is_repeat;
    bool has_tried_removed;
    PartitionSet gaps; /* Of the latest look. */
} Correlation;

void mail_clear(Mail *mail)
{
    command_clear(&mail->command);
    g_clear_error(&mail->error);
    g_clear_pointer(&mail->business_key, text_unref);
    g_clear_pointer(&mail->process, text_unref);
    g_clear_pointer(&mail->keys, g_array_unref);
    g_clear_pointer(&mail->local_keys, g_array_unref);
}

static const Action *action_of(const Mail *mail)
{
    return mail->command.action;
}

/* Returns whether there is reason to look for more. */
static bool add_target(Correlation *correlation, const Record *record, Place place)
{
    g_array_append_vals(correlation->targets, &(Target){.run = record_id(record), .place = place}, 1);
    return correlation->mail->is_for_all || correlation->targets->len < RIVALS_MAX;
}

/* A message for all finds its receipts as it goes. */
static bool may_be_repeat(const Mail *mail)
{
    return mail->command.id != NULL && !mail->is_for_all;
}

/* Only a business key leads to all records that may have the receipt. */
static bool seeks_receipt(const Mail *mail)
{
    return may_be_repeat(mail) && mail->business_key != NULL;
}

/* Returns whether the record has it. */
static bool find_receipt(Correlation *correlation, const Record *record)
{
    correlation->is_repeat =
        may_be_repeat(correlation->mail) && record_has_receipt(record, correlation->mail->command.id);
    if (correlation->is_repeat) {
        g_array_set_size(correlation->targets, 0);
        add_target(correlation, record, ROOT_PLACE);
    }
    return correlation->is_repeat;
}

static void finish(Correlation *correlation, GError *error)
{
    Mail *mail = correlation->mail;
    g_array_unref(correlation->targets);
    g_clear_pointer(&correlation->start.variables, g_array_unref);
    g_clear_pointer(&correlation->catalog, catalog_unref);
    g_free(correlation);
    mail->error = error;
    mail->done(mail);
}

static bool vet(Bulk *bulk, const Target *target, Request *request, const Record *record, GError **error)
{
    Correlation *correlation = bulk->context;
    Mail *mail = correlation->mail;
    const Catalog *catalog = engine_catalog(correlation->engine, mail->command.space);
    bool is_same_run = record->run.ordinal == target->run.ordinal;
    const Step *step = record_step(record, target->place.step);
    if (!mail->is_for_all)
        matcher_forget(&correlation->matcher);
    /* A process that takes these messages in a loop has subscribed anew. */
    if (is_same_run && !matcher_fits(&correlation->matcher, catalog, record, step))
        step = mail->is_for_all ? NULL : matcher_only_fit(&correlation->matcher, catalog, record);
    if (!is_same_run || step == NULL) {
        correlation->has_gone = true;
        return fail(error, PAWL_ERROR_NOT_FOUND, "the subscription has gone");
    }
    ((Action *)request->command.action)->place.step = step->number;
    if (mail->preview != NULL)
        mail->preview(mail, request, record, step);
    return true;
}

static void inspect(Bulk *bulk, G_GNUC_UNUSED const Target *target, Request *request, const Record *record)
{
    Mail *mail = ((Correlation *)bulk->context)->mail;
    mail->inspect(mail, request, record);
}

typedef enum {
    SEEK_RECORDS, /* Only their number. */
    SEEK_RECEIPTS,
    SEEK_SUBSCRIPTIONS,
    SEEK_REMOVED, /* Receipts of instances that have gone. */
} Sought;

static void look(Correlation *correlation);
static void begin_scan(Correlation *correlation, Sought sought);

static void finish_bulk(Bulk *bulk)
{
    Correlation *correlation = bulk->context;
    if (correlation->has_gone && error_is_among(bulk->error, ERRORS_OF_ABSENCE)) {
        g_clear_error(&bulk->error);
        if (correlation->looks < LOOKS_MAX) {
            look(correlation);
            return;
        }
        fail(&bulk->error, PAWL_ERROR_BUSY, "other requests keep taking the subscriptions that this message finds");
    }
    finish(correlation, bulk->error);
}

/* The phrases are those that Camunda's clients look for. */
static void refuse_mismatch(Correlation *correlation, bool are_starts)
{
    const char *name = action_of(correlation->mail)->name->data;
    GError *error = NULL;
    if (correlation->targets->len == 0)
        fail(&error, PAWL_ERROR_INVALID,
             "Cannot correlate message '%s': No process definition or execution matches the parameters", name);
    else if (are_starts)
        fail(&error, PAWL_ERROR_INVALID,
             "Cannot correlate a message with name '%s' to a single process definition: it starts one in each of %u "
             "tenants. Name the tenant",
             name, correlation->targets->len);
    else
        fail(&error, PAWL_ERROR_INVALID,
             "Cannot correlate a message with name '%s' to a single execution: %s%u executions match the "
             "correlation keys. Give more keys, or set \"all\"",
             name, correlation->targets->len == RIVALS_MAX ? "at least " : "", correlation->targets->len);
    correlation->mail->is_mismatch = true;
    finish(correlation, error);
}

static void submit_to_mark(Correlation *correlation, Command command, void (*done)(Request *request))
{
    const Mail *mail = correlation->mail;
    g_autoptr(Text) seed = text_join("mark", 2, (const Text *[]){mail->business_key, mail->command.id});
    command.target.address = address_of_command(mail->command.space, seed);
    command.target.address.bytes[0] = correlation->home.bytes[0];
    correlation->reading = (Request){.command = command, .done = done};
    engine_submit(correlation->engine, &correlation->reading);
}

/* Ends the correlation, and returns false, if `reading` has failed for another reason than absence. */
static bool has_been_read(Correlation *correlation)
{
    Request *request = &correlation->reading;
    GError *error =
        error_is_among(request->verdict.error, ERRORS_OF_ABSENCE) ? NULL : g_steal_pointer(&request->verdict.error);
    request_clear(request);
    if (error != NULL)
        finish(correlation, error);
    return error == NULL;
}

static void finish_marking(Request *request)
{
    Correlation *correlation = (Correlation *)request;
    correlation->is_marked = true;
    if (has_been_read(correlation))
        engine_bulk(correlation->engine, &correlation->bulk);
}

static void deliver(Correlation *correlation)
{
    const Mail *mail = correlation->mail;
    const Target *target = seeks_receipt(mail) ? &g_array_index(correlation->targets, Target, 0) : NULL;
    if (target == NULL || target->start.node != NULL || correlation->is_marked ||
        address_partition(&target->run.address) == address_partition(&correlation->home)) {
        engine_bulk(correlation->engine, &correlation->bulk);
        return;
    }
    Command mark = {.kind = COMMAND_MARK,
                    .record_kind = RECORD_TASK,
                    .space = text_ref(mail->command.space),
                    .workflow = text_ref(action_of(mail)->name)};
    submit_to_mark(correlation, mark, finish_marking);
}

static void reach_targets(Correlation *correlation)
{
    const Mail *mail = correlation->mail;
    const Action *action = action_of(mail);
    bool has_found_none = !mail->is_for_all && correlation->targets->len == 0;
    if (has_found_none && (correlation->scan.was_narrowed || correlation->has_gone) && correlation->looks < LOOKS_MAX) {
        correlation->looks_afar |= !correlation->has_gone;
        look(correlation);
        return;
    }
    /* This comes last, so that it finds what has been removed during the other scans. */
    if (seeks_receipt(mail) && !correlation->is_repeat && !correlation->has_tried_removed &&
        engine_may_remove(correlation->engine, mail->command.space)) {
        correlation->has_tried_removed = true;
        begin_scan(correlation, SEEK_REMOVED);
        return;
    }
    bool lacks_receipt = correlation->is_marked && !correlation->is_repeat;
    if ((has_found_none || lacks_receipt) && !partitions_are_none(correlation->gaps)) {
        GError *error = NULL;
        partitions_fail(correlation->gaps, "the message's receiver may be there", &error);
        finish(correlation, error);
        return;
    }
    correlation->has_gone = false;
    bool takes_starts = mail->is_for_all || correlation->targets->len == 0;
    if (takes_starts)
        targets_add_starts(correlation->targets, correlation->catalog,
                           catalog_start_events(correlation->catalog, EVENT_MESSAGE, action->name), action->key,
                           action->is_without_tenant);
    if (!mail->is_for_all && correlation->targets->len != 1) {
        refuse_mismatch(correlation, takes_starts);
        return;
    }
    correlation->bulk = (Bulk){
        .command = &mail->command,
        .start = &correlation->start,
        .targets = correlation->targets,
        .errand = mail->errand,
        .is_all_or_none = true,
        .excused = mail->is_for_all ? ERRORS_OF_ABSENCE | ERRORS_OF_SUSPENSION : 0,
        .vet = vet,
        .inspect = mail->inspect == NULL ? NULL : inspect,
        .done = finish_bulk,
        .context = correlation,
    };
    deliver(correlation);
}

static const Record *read_record(Correlation *correlation, Store *store, const Address *address, GError **error)
{
    const Mail *mail = correlation->mail;
    if (correlation->record == NULL || !address_equal(&correlation->record->write.address, address)) {
        record_free(correlation->record);
        bool needs_values = array_size(mail->keys) + array_size(mail->local_keys) > 0;
        correlation->record = query_record(store, address, needs_values, error);
    }
    return correlation->record;
}

static bool visit_subscription(Scan *scan, Store *store, const HintKey *key, GError **error)
{
    Correlation *correlation = scan->context;
    const Record *record = read_record(correlation, store, &key->address, error);
    if (record == NULL && query_pass_over_unreadable(error))
        return true;
    /* In a cluster the record may be newer than the hint, and have subscribed anew. */
    correlation->has_gone |= record != NULL && record_step(record, key->item) == NULL && store->is_shared;
    return record != NULL &&
           (!matcher_fits(&correlation->matcher, correlation->catalog, record, record_step(record, key->item)) ||
            add_target(correlation, record, (Place){.step = key->item}));
}

/* Adds the record's subscriptions that fit and whose hints lie past `after`, if that is given. Returns whether there is
 * reason to look for more. */
static bool add_fits(Correlation *correlation, const Record *record, const HintKey *after)
{
    FOR_EACH_NODE (node, record->steps) {
        const Step *step = g_tree_node_value(node);
        if ((after == NULL || hint_key_compare(&step->hint.key, after) > 0) &&
            matcher_fits(&correlation->matcher, correlation->catalog, record, step) &&
            !add_target(correlation, record, (Place){.step = step->number}))
            return false;
    }
    return true;
}

static bool visit_lead(Scan *scan, Store *store, const Address *address, GError **error)
{
    Correlation *correlation = scan->context;
    const Record *record = read_record(correlation, store, address, error);
    if (record == NULL)
        return query_pass_over_unreadable(error);
    return !text_equal(record->space, correlation->mail->command.space) || add_fits(correlation, record, &scan->after);
}

static void want_keys(Scan *scan, const GArray *keys)
{
    for (guint i = 0; i < array_size(keys); i++)
        value_seek_want(&scan->seek, g_array_index(keys, NamedValue, i).name, g_array_index(keys, NamedValue, i).value);
}

static bool visit_receipts(Scan *scan, Store *store, const HintKey *key, GError **error)
{
    Correlation *correlation = scan->context;
    const Record *record = read_record(correlation, store, &key->address, error);
    return record != NULL && !find_receipt(correlation, record);
}

static bool count_records(Scan *scan, G_GNUC_UNUSED Store *store, const HintKey *key, G_GNUC_UNUSED GError **error)
{
    Correlation *correlation = scan->context;
    if (correlation->records == 0 || !address_equal(&correlation->latest, &key->address))
        correlation->records++;
    correlation->latest = key->address;
    return correlation->records < 2;
}

static void read_in_engine(Correlation *correlation, Address address);

static void finish_scan(Scan *scan)
{
    Correlation *correlation = scan->context;
    g_clear_pointer(&correlation->record, record_free);
    correlation->gaps = partitions_joined(correlation->gaps, scan->job.gaps);
    if (scan->job.error != NULL)
        finish(correlation, scan->job.error);
    else if (scan->visit == count_records && correlation->records == 1)
        read_in_engine(correlation, correlation->latest);
    else if (scan->visit == count_records && correlation->records > 1)
        begin_scan(correlation, may_be_repeat(correlation->mail) ? SEEK_RECEIPTS : SEEK_SUBSCRIPTIONS);
    else if (scan->visit == visit_receipts && correlation->targets->len == 0 && !correlation->has_tried_removed)
        begin_scan(correlation, SEEK_SUBSCRIPTIONS);
    else
        reach_targets(correlation);
}

static void begin_scan(Correlation *correlation, Sought sought)
{
    const Mail *mail = correlation->mail;
    bool only_counts = sought == SEEK_RECORDS;
    bool is_for_receipts = only_counts ? seeks_receipt(mail) : sought != SEEK_SUBSCRIPTIONS;
    const char *letter = sought == SEEK_REMOVED ? GROUP_REMOVED_KEYS : GROUP_BUSINESS_KEYS;
    bool stays_home = mail->business_key != NULL && !mail->is_for_all && !correlation->looks_afar;
    correlation->scan = (Scan){
        .engine = correlation->engine,
        .group = is_for_receipts ? GROUP(letter, mail->command.space)
                                 : subscription_group(mail->command.space, ROLE_MESSAGE, action_of(mail)->name),
        .order = key_route(mail->business_key),
        .only_near = stays_home ? &correlation->home : NULL,
        .takes_gaps = !stays_home && !mail->is_for_all,
        .reads_records = !only_counts,
        .visit = only_counts       ? count_records
                 : is_for_receipts ? visit_receipts
                                   : visit_subscription,
        .visit_lead = visit_lead,
        .done = finish_scan,
        .context = correlation,
    };
    if (mail->business_key == NULL) {
        want_keys(&correlation->scan, mail->keys);
        want_keys(&correlation->scan, mail->local_keys);
    }
    scan_begin(&correlation->scan);
}

static void search_record(Request *request, const Record *record)
{
    Correlation *correlation = (Correlation *)request;
    if (text_equal(record->space, correlation->mail->command.space) && !find_receipt(correlation, record))
        add_fits(correlation, record, NULL);
}

static void finish_reading(Request *request)
{
    if (has_been_read((Correlation *)request))
        reach_targets((Correlation *)request);
}

/* The engine needs the record for the step anyway, and keeps a large one decoded from one message to the next.
 * With no namespace, the read gives the record itself even if its latest run has been removed. */
static void read_in_engine(Correlation *correlation, Address address)
{
    Command read = {.target.address = address};
    correlation->reading = (Request){.command = read, .inspect = search_record, .done = finish_reading};
    engine_submit(correlation->engine, &correlation->reading);
}

static void look(Correlation *correlation)
{
    const Mail *mail = correlation->mail;
    Target *process = &correlation->matcher.process;
    correlation->looks++;
    correlation->records = 0;
    correlation->is_repeat = correlation->has_tried_removed = false;
    correlation->gaps = NO_PARTITIONS;
    correlation->has_gone = false;
    matcher_forget(&correlation->matcher);
    g_array_set_size(correlation->targets, 0);
    g_clear_pointer(&correlation->catalog, catalog_unref);
    correlation->catalog = catalog_ref(engine_catalog(correlation->engine, mail->command.space));
    if (mail->process == NULL) {
        begin_scan(correlation, mail->business_key != NULL ? SEEK_RECORDS : SEEK_SUBSCRIPTIONS);
    } else if (place_parse(mail->process->data, &process->run, &process->place) && process->place.visit == 0) {
        read_in_engine(correlation, process->run.address);
    } else {
        reach_targets(correlation);
    }
}

static void look_after_mark(Request *request)
{
    Correlation *correlation = (Correlation *)request;
    correlation->is_marked = correlation->looks_afar = request->verdict.error == NULL;
    if (has_been_read(correlation))
        look(correlation);
}

void engine_correlate(Engine *engine, Mail *mail)
{
    const Action *action = action_of(mail);
    Correlation *correlation = g_new0(Correlation, 1);
    correlation->engine = engine;
    correlation->mail = mail;
    correlation->matcher.mail = mail;
    correlation->targets = targets_new();
    if (mail->business_key != NULL)
        correlation->home = address_of_key(mail->command.space, NULL, mail->business_key);
    correlation->start = (Action){.kind = ACTION_START,
                                  .key = mail->business_key,
                                  .variables = variables_new(),
                                  .wants_variables = action->wants_variables};
    /* A new process instance is the only scope that there is. */
    variables_append(correlation->start.variables, action->variables);
    variables_append(correlation->start.variables, action->local_variables);
    variables_append(correlation->start.variables, action->triggered_variables);
    if (seeks_receipt(mail))
        submit_to_mark(correlation, (Command){.kind = COMMAND_READ}, look_after_mark);
    else
        look(correlation);
}
