/* What a gate's next keeper must know and hints cannot tell: the grants that may still arrive, and recent starts.
 * A grant is sent only once the ledger has it. The ledger lies in the keeper's own partition, so a keeper that has been
 * replaced can grant nothing that its successor has not read.
 *
 * The stored form is a MessagePack array, in a note of LEDGER_TOPIC:
 *
 *     [PolicyKind, name, reviewed shape, [address, item, rate key, ...], [time, rate key, ...], page number]
 *
 * The note is named by the kind's digit and the name. When it has many starts they are sealed into a page: a note of
 * the same form, whose name goes on with SEPARATOR and its number, and which is removed when they no longer count. A
 * page counts only once the ledger has reached its number, since until then the ledger still has the same starts. */
#include "engine/gates/internal.h"

#define PAGE_SPENDS 512
/* With UNCLAIMED_MAX passes, this many more fit in a note. */
#define UNSEALED_MAX 1024
/* Until a claim is written, the next keeper takes it to be as late as its own start. */
#define CLAIM_WRITE_DELAY SECOND

typedef struct {
    int64_t time;
    int64_t rate_key;
} LedgerSpend;

typedef struct {
    Text *name;
    int64_t last_time;
} LedgerPage;

typedef struct {
    NoteChange change;
    Gate *gate;
    LedgerPage *page;
    Text *value; /* NULL to remove it. */
    guint count;
} PageWrite;

typedef struct {
    Job job;
    Keeper *keeper;
    GArray *ledgers;
    GArray *breakers;
} Loading;

static void page_free(void *page)
{
    text_unref(((LedgerPage *)page)->name);
    g_free(page);
}

void ledger_begin(Ledger *ledger)
{
    ledger->spends = g_array_new(FALSE, FALSE, sizeof(LedgerSpend));
}

void ledger_end(Ledger *ledger)
{
    g_array_unref(ledger->spends);
    g_queue_clear_full(&ledger->pages, page_free);
}

/* For how long a start counts towards anything. */
static int64_t longest_period(const Gate *gate)
{
    int64_t shared = gate->dependency == NULL ? 0 : gate->dependency->policy->rate.period;
    return MAX(shared, MAX(gate->policy->rate.period, gate->policy->rate_per_key.period));
}

bool ledger_is_needed(const Gate *gate)
{
    return longest_period(gate) != 0 || gate->keeper->is_shared;
}

bool ledger_is_full(const Gate *gate)
{
    return gate->ledger.spends->len >= UNSEALED_MAX;
}

void ledger_write_by(Gate *gate, int64_t time)
{
    gate->ledger.due = gate->ledger.due == 0 ? time : MIN(gate->ledger.due, time);
}

void ledger_note_spend(Gate *gate, int64_t rate_key)
{
    if (longest_period(gate) != 0)
        g_array_append_vals(gate->ledger.spends, &(LedgerSpend){gate->keeper->now, rate_key}, 1);
    if (ledger_is_needed(gate))
        ledger_write_by(gate, gate->keeper->now + CLAIM_WRITE_DELAY);
}

static Text *pack_ledger(const Gate *gate, const GQueue *passes, guint spends, int64_t page)
{
    g_autoptr(GString) out = g_string_new(NULL);
    pack_array(out, 6);
    pack_int(out, gate->kind);
    pack_text(out, gate->name);
    pack_int(out, gate->reviewed_shape);
    pack_array(out, 3 * (size_t)passes->length);
    FOR_EACH_LINK (link, passes) {
        const Pass *pass = link->data;
        pack_bytes(out, &pass->id.address, sizeof pass->id.address);
        pack_int(out, pass->id.item);
        pack_int(out, pass->rate->key);
    }
    pack_array(out, 2 * (size_t)spends);
    for (guint i = 0; i < spends; i++) {
        pack_int(out, g_array_index(gate->ledger.spends, LedgerSpend, i).time);
        pack_int(out, g_array_index(gate->ledger.spends, LedgerSpend, i).rate_key);
    }
    pack_int(out, page);
    return text_new(out->str, out->len);
}

static void forget_old_spends(Gate *gate)
{
    GArray *spends = gate->ledger.spends;
    FOR_EACH_IN (LedgerSpend, spend, spends)
        spend->time = MIN(spend->time, gate->keeper->now);
    guint old = 0;
    while (old < spends->len && g_array_index(spends, LedgerSpend, old).time + longest_period(gate) < gate->keeper->now)
        old++;
    if (old > 0 && !gate->ledger.is_sealing)
        g_array_remove_range(spends, 0, old);
}

static Text *make_ledger(NoteChange *change, G_GNUC_UNUSED const Text *present, GError **error)
{
    Gate *gate = (Gate *)change;
    if (!keeper_check_office(gate->keeper, error))
        return NULL;
    gate->ledger.due = 0;
    FOR_EACH_LINK (link, &gate->unclaimed) {
        Pass *pass = link->data;
        pass->grant = pass->grant == GRANT_INTENDED ? GRANT_IN_LEDGER : pass->grant;
    }
    forget_old_spends(gate);
    guint spends = gate->ledger.spends->len;
    return gate->reviewed_shape == 0 && gate->unclaimed.length + spends + gate->ledger.pages.length == 0
               ? NULL
               : pack_ledger(gate, &gate->unclaimed, spends, gate->ledger.last_page);
}

static void finish_ledger(NoteChange *change, const GError *error)
{
    Gate *gate = (Gate *)change;
    gate->ledger.is_writing = false;
    keeper_resume(gate->keeper);
    if (error != NULL) {
        keeper_note_failure(gate->keeper);
        ledger_write_by(gate, gate->keeper->calm_until);
    }
    FOR_EACH_LINK (link, &gate->unclaimed) {
        Pass *pass = link->data;
        if (pass->grant == GRANT_IN_LEDGER)
            pass->grant = error == NULL ? GRANT_DUE : GRANT_INTENDED;
    }
    gate->has_grants_due = true;
    keeper_unref(gate->keeper);
}

static Text *make_page(NoteChange *change, G_GNUC_UNUSED const Text *present, GError **error)
{
    const PageWrite *write = (PageWrite *)change;
    return keeper_check_office(write->gate->keeper, error) ? text_ref(write->value) : NULL;
}

static void finish_page(NoteChange *change, const GError *error)
{
    g_autofree PageWrite *write = (PageWrite *)change;
    Gate *gate = write->gate;
    keeper_resume(gate->keeper);
    if (error != NULL)
        keeper_note_failure(gate->keeper);
    gate->ledger.is_sealing &= write->value == NULL;
    if (write->value != NULL && error == NULL) {
        g_array_remove_range(gate->ledger.spends, 0, write->count);
        g_queue_push_tail(&gate->ledger.pages, write->page);
        gate->ledger.last_page++;
        ledger_write_by(gate, gate->keeper->now);
    } else if (write->value == NULL && error != NULL && write->page->last_time != 0) {
        g_queue_push_head(&gate->ledger.pages, write->page);
    } else {
        page_free(write->page);
    }
    text_unref(write->value);
    keeper_unref(gate->keeper);
}

static void write_page(Gate *gate, LedgerPage *page, Text *value, guint count)
{
    PageWrite *write = g_new(PageWrite, 1);
    *write = (PageWrite){{.change = make_page, .done = finish_page}, gate, page, value, count};
    Keeper *keeper = keeper_ref(gate->keeper);
    note_change(keeper->engine, keeper->space, LEDGER_TOPIC, page->name, &write->change);
}

static void seal_page(Gate *gate)
{
    guint count = gate->ledger.spends->len;
    int64_t number = gate->ledger.last_page + 1;
    LedgerPage page = {text_printf("%d%s" SEPARATOR "%" PRId64, gate->kind, gate->name->data, number),
                       g_array_index(gate->ledger.spends, LedgerSpend, count - 1).time};
    gate->ledger.is_sealing = true;
    write_page(gate, g_memdup2(&page, sizeof page), pack_ledger(gate, &(GQueue){0}, count, number), count);
}

static void tend_pages(Gate *gate)
{
    Ledger *ledger = &gate->ledger;
    Keeper *keeper = gate->keeper;
    if (ledger->spends->len >= PAGE_SPENDS && !ledger->is_sealing && keeper_is_calm(keeper))
        seal_page(gate);
    for (LedgerPage *page; (page = g_queue_peek_head(&ledger->pages)) != NULL && keeper_is_calm(keeper);) {
        page->last_time = MIN(page->last_time, keeper->now);
        int64_t expiry = page->last_time + longest_period(gate) + 1;
        if (expiry > keeper->now) {
            keeper_wake_at(keeper, expiry);
            break;
        }
        write_page(gate, g_queue_pop_head(&ledger->pages), NULL, 0);
    }
}

void ledger_work(Gate *gate)
{
    Ledger *ledger = &gate->ledger;
    Keeper *keeper = gate->keeper;
    tend_pages(gate);
    if (ledger->due == 0 || ledger->is_writing)
        return;
    if (ledger->due > keeper->now && ledger->due <= keeper->now + CLAIM_WRITE_DELAY) {
        keeper_wake_at(keeper, ledger->due);
        return;
    }
    ledger->due = 0;
    ledger->is_writing = true;
    ledger->change = (NoteChange){.change = make_ledger, .done = finish_ledger};
    g_autoptr(Text) name = text_printf("%d%s", gate->kind, gate->name->data);
    note_change(keeper_ref(keeper)->engine, keeper->space, LEDGER_TOPIC, name, &ledger->change);
}

/* The grants are sent again. That makes each one that was still on its way, or else makes sure that it never will be.
 */
static void load_grants(Gate *gate, Reading grants)
{
    while (grants.left > 0 && !*grants.is_bad) {
        HintKey key = {.address = take_address(&grants)};
        key.item = take_int(&grants);
        int64_t rate_key = take_int(&grants);
        Pass *known = pass_find(gate->keeper, &key);
        if (known != NULL)
            pass_drop(known);
        Pass *pass = pass_intend(gate, &key, rate_key);
        pass->grant = GRANT_DUE;
        pass->may_have_run = gate->has_grants_due = true;
    }
}

static int compare_pages(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return COMPARE(((const LedgerPage *)a)->last_time, ((const LedgerPage *)b)->last_time);
}

static bool is_page(const Note *note)
{
    return strchr(note->name->data, SEPARATOR[0]) != NULL;
}

static void load_ledger(Keeper *keeper, const Note *note)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, note->value->data, note->value->size);
    msgpack_object stored;
    bool is_bad = false;
    if (!unpacker_next(&unpacker, &stored))
        return;
    Reading fields = reading_of(&stored, &is_bad);
    PolicyKind kind = take_int(&fields) == POLICY_TASK ? POLICY_TASK : POLICY_WORKFLOW;
    g_autoptr(Text) name = take_text(&fields);
    int64_t shape = take_int(&fields);
    Reading grants = take_array(&fields);
    Reading spends = take_array(&fields);
    int64_t number = take_int(&fields);
    if (is_bad || name == NULL)
        return;
    Gate *gate = gate_use(keeper, kind, name);
    if (is_page(note) && number > gate->ledger.last_page) {
        write_page(gate, g_memdup2(&(LedgerPage){text_ref(note->name), 0}, sizeof(LedgerPage)), NULL, 0);
        return;
    }
    load_grants(gate, grants);
    LedgerSpend spend = {0};
    while (spends.left > 0 && !is_bad) {
        spend.time = take_int(&spends);
        spend.time = MIN(spend.time, keeper->now);
        spend.rate_key = take_int(&spends);
        Counter *rate = counter_use(gate, KEY_RATE, spend.rate_key);
        rate->used++;
        windows_spend(gate, gate->dependency, spend.time, rate);
        if (!is_page(note))
            g_array_append_val(gate->ledger.spends, spend);
    }
    if (is_page(note)) {
        g_queue_push_tail(&gate->ledger.pages,
                          g_memdup2(&(LedgerPage){text_ref(note->name), spend.time}, sizeof(LedgerPage)));
    } else {
        gate->reviewed_shape = shape;
        gate->ledger.last_page = number;
    }
}

static void take_notes(Keeper *keeper, const Loading *loading)
{
    for (int pages = false; pages <= true; pages++) {
        FOR_EACH_IN (Note, note, loading->ledgers) {
            if (is_page(note) == pages)
                load_ledger(keeper, note);
        }
    }
    FOR_EACH_IN (Note, note, loading->breakers)
        breaker_load(dependency_use(keeper, note->name), note->value);
    FOR_EACH_VALUE (Gate, gate, keeper->gates) {
        window_sort(&gate->window);
        window_sort(&gate->key_window);
        g_queue_sort(&gate->ledger.pages, compare_pages, NULL);
    }
    FOR_EACH_VALUE (Dependency, dependency, keeper->dependencies)
        window_sort(&dependency->window);
    keeper->is_loaded = true;
}

static void run_loading(Job *job, Store *store)
{
    Loading *loading = (Loading *)job;
    loading->ledgers = query_notes(store, loading->keeper->space, LEDGER_TOPIC, &job->error);
    if (loading->ledgers != NULL)
        loading->breakers = query_notes(store, loading->keeper->space, BREAKER_TOPIC, &job->error);
}

static void finish_loading(Job *job)
{
    g_autofree Loading *loading = (Loading *)job;
    Keeper *keeper = loading->keeper;
    keeper->is_loading = false;
    if (keeper_resume(keeper) && job->error == NULL)
        take_notes(keeper, loading);
    else
        keeper_note_failure(keeper);
    g_clear_pointer(&loading->ledgers, g_array_unref);
    g_clear_pointer(&loading->breakers, g_array_unref);
    g_clear_error(&job->error);
    keeper_unref(keeper);
}

void ledgers_load(Keeper *keeper)
{
    if (keeper->is_loading || !keeper_is_calm(keeper))
        return;
    keeper->is_loading = true;
    Loading loading = {.job = {.run = run_loading, .done = finish_loading}, .keeper = keeper_ref(keeper)};
    engine_run(keeper->engine, g_memdup2(&loading, sizeof loading));
}
