/* Runs plans in child processes, so that whatever ends one, it can say which plan that was. */
#include "run.h"
#include "world/faults.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOBS_MAX 1024
/* Of processor time, so only an endless loop meets it. */
#define RUN_SECONDS_MAX 60
/* In so many runs, everything must have happened. */
#define RUNS_FOR_ALL_HAPPENINGS 200

typedef struct {
    atomic_uint next;
    atomic_uint passed;
    atomic_uint_least64_t counts[HAPPENING_KINDS];
    guint current[JOBS_MAX];
} Progress;

static int jobs = 1;
static int every = 1;
static int failures_max = 1;
static gboolean prints_digests;
static GArray *plans;
static guint seeds;
static Progress *progress;

static void add_series(Series series)
{
    run_plan(&(Plan){.series = series});
    guint count = 0;
    for (guint call = 1; call <= faults_possible()->len; call++) {
        for (Fault fault = FAULT_LOST; fault < FAULTS; fault++) {
            if ((g_array_index(faults_possible(), unsigned, call - 1) & FAULT_BIT(fault)) &&
                count++ % (guint)every == 0)
                g_array_append_vals(plans, &(Plan){0, series, call, fault}, 1);
        }
    }
    printf("%s: %u calls, which can fail in %u ways\n", SERIES_NAMES[series], faults_possible()->len, count);
}

static bool add_plans(const char *name)
{
    for (Series series = SERIES_SQLITE; series < SERIES_COUNT; series++) {
        if (g_str_equal(name, SERIES_NAMES[series])) {
            add_series(series);
            return true;
        }
    }
    g_auto(GStrv) ends = g_strsplit(name, "..", 2);
    Plan plan;
    Plan last;
    if (ends[0] == NULL || !plan_parse(ends[0], &plan) || !plan_parse(ends[ends[1] != NULL], &last) ||
        last.seed < plan.seed)
        return false;
    do {
        g_array_append_val(plans, plan);
        seeds += plan.series == SERIES_NONE;
    } while (plan.seed++ < last.seed);
    return true;
}

static void work(int job)
{
    for (guint index; (index = progress->next++) < plans->len; progress->passed++) {
        const Plan *plan = &g_array_index(plans, Plan, index);
        progress->current[job] = index;
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = RUN_SECONDS_MAX}, NULL);
        run_plan(plan);
        REQUIRE(faults_possible()->len >= plan->call, "the run has ended before the call that was to fail");
        for (int i = 0; i < HAPPENING_KINDS; i++)
            progress->counts[i] += world.counts[i];
        if (prints_digests)
            printf("digest of %s: %016" PRIx64 "\n", plan_name(plan).text, world.digest);
        fflush(stdout);
    }
}

static pid_t start_job(int job)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        work(job);
        exit(0);
    }
    return child;
}

/* Returns the number of failures. */
static int run_all(void)
{
    static pid_t children[JOBS_MAX];
    for (int job = 0; job < jobs; job++)
        children[job] = start_job(job);
    int failures = 0;
    int status;
    for (pid_t child; (child = wait(&status)) > 0;) {
        for (int job = 0; job < jobs && status != 0; job++) {
            if (children[job] != child)
                continue;
            PlanName name = plan_name(&g_array_index(plans, Plan, progress->current[job]));
            printf("FAILED. Replay it with: make simulate SEED=%s\n", name.text);
            if (++failures < failures_max)
                children[job] = start_job(job);
            else
                progress->next = plans->len;
        }
    }
    return failures;
}

/* Returns whether everything has happened that should have. */
static bool summarize(void)
{
#define HAPPENING_TEXT(name, text) text,
    static const char *const TEXTS[] = {HAPPENINGS(HAPPENING_TEXT)};
    bool is_whole = true;
    printf("%u of %u runs have kept every promise\n", progress->passed, plans->len);
    for (int i = 0; i < HAPPENING_KINDS && MIN(seeds, progress->passed) >= RUNS_FOR_ALL_HAPPENINGS; i++) {
        printf("%s%12" PRIu64 " %s\n", progress->counts[i] == 0 ? "ERROR" : "", (uint64_t)progress->counts[i],
               TEXTS[i]);
        is_whole = is_whole && progress->counts[i] > 0;
    }
    return is_whole;
}

int main(int count, char **arguments)
{
    gboolean is_traced = FALSE;
    gboolean ignores_syncs = FALSE;
    const GOptionEntry options[] = {
        {"jobs", 0, 0, G_OPTION_ARG_INT, &jobs, "Run so many at once", "N"},
        {"every", 0, 0, G_OPTION_ARG_INT, &every, "Take only each Nth run of a series", "N"},
        {"failures", 0, 0, G_OPTION_ARG_INT, &failures_max, "Stop after so many", "N"},
        {"trace", 0, 0, G_OPTION_ARG_NONE, &is_traced, "Print what happens", NULL},
        {"digests", 0, 0, G_OPTION_ARG_NONE, &prints_digests, "Print a digest of each run", NULL},
        {"no-syncs", 0, 0, G_OPTION_ARG_NONE, &ignores_syncs, "Use a disk that ignores syncs", NULL},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("SEED | FIRST..LAST | SERIES | SERIES:CALL:FAULT ...");
    g_option_context_set_summary(context, "The series are sqlite, cluster, tables and disk. See docs/proof.md.");
    g_option_context_add_main_entries(context, options, NULL);
    g_setenv("TZ", "UTC", TRUE);
    plans = g_array_new(FALSE, FALSE, sizeof(Plan));
    bool is_understood = g_option_context_parse(context, &count, &arguments, NULL) && count > 1 && every > 0 &&
                         jobs > 0 && jobs <= JOBS_MAX;
    for (int i = 1; i < count && is_understood; i++)
        is_understood = add_plans(arguments[i]);
    if (!is_understood) {
        g_autofree char *help = g_option_context_get_help(context, TRUE, NULL);
        fputs(help, stderr);
        return 2;
    }
    world.is_traced = is_traced;
    world.ignores_syncs = ignores_syncs;
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int failures = run_all();
    return summarize() && failures == 0 ? 0 : 1;
}
