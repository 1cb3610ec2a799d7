#include "cli/local/children.h"

#include "cli/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOMENT_NS 50000000
#define STOP_PATIENCE (30 * G_TIME_SPAN_SECOND)
#define SHOWN_OUTPUT_BYTES 600

static bool is_asked_to_stop;

void child_free(void *data)
{
    Child *child = data;
    g_free(child->name);
    g_strfreev(child->argv);
    g_free(child->log);
    g_strfreev(child->environment);
    g_free(child);
}

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    return signals;
}

void hold_stop_signals(void)
{
    sigset_t signals = stop_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

bool wait_a_moment(GError **error)
{
    sigset_t signals = stop_signals();
    if (sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = MOMENT_NS}) < 0)
        return true;
    is_asked_to_stop = true;
    return command_failure(error, "interrupted");
}

bool was_asked_to_stop(void)
{
    return is_asked_to_stop;
}

char *own_program(void)
{
    char *path = g_file_read_link("/proc/self/exe", NULL);
    return path != NULL ? path : g_find_program_in_path(program_invocation_name);
}

static void set_up(void *data)
{
    const Child *child = data;
    const Account *account = &child->account;
    sigset_t signals = stop_signals();
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    setpgid(0, 0);
    if (account->is_other && (setgroups(0, NULL) != 0 || setgid(account->group) != 0 || setuid(account->user) != 0))
        _exit(EXIT_FAILURE);
    /* A change of user would clear this. */
    prctl(PR_SET_PDEATHSIG, child->stop_signal);
}

static bool spawn(Child *child, int output, GError **error)
{
    return g_spawn_async_with_fds(child->folder != NULL ? child->folder : "/", child->argv, child->environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH, set_up, child, &child->pid, -1,
                                  output, output, error);
}

bool child_start(Child *child, GError **error)
{
    if (child->log == NULL)
        return spawn(child, -1, error);
    int log = open(child->log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (log < 0)
        return command_failure(error, "cannot write %s: %s", child->log, g_strerror(errno));
    child->log_start = (size_t)lseek(log, 0, SEEK_END);
    bool is_started = spawn(child, log, error);
    close(log);
    return is_started;
}

bool child_reap(Child *child)
{
    int status = 0;
    if (child->pid == 0 || waitpid(child->pid, &status, WNOHANG) == 0)
        return false;
    child->pid = 0;
    child->has_failed = status != 0;
    child->ended_at = g_get_monotonic_time();
    return true;
}

char *child_output(const Child *child)
{
    g_autoptr(GMappedFile) log = g_mapped_file_new(child->log, false, NULL);
    size_t size = log != NULL ? g_mapped_file_get_length(log) : 0;
    return size > child->log_start ? g_utf8_make_valid(g_mapped_file_get_contents(log) + child->log_start,
                                                       (gssize)(size - child->log_start))
                                   : g_strdup("");
}

bool child_failure(const Child *child, GError **error)
{
    g_autofree char *output = child_output(child);
    g_strdelimit(g_strstrip(output), "\n\t", ' ');
    size_t size = strlen(output);
    const char *end =
        size > SHOWN_OUTPUT_BYTES ? g_utf8_find_next_char(output + size - SHOWN_OUTPUT_BYTES, NULL) : output;
    return command_failure(error, "%s did not start. %s says: %s", child->name, child->log, end);
}

char *child_await_url(Child *server, GError **error)
{
    g_autoptr(GRegex) listening = g_regex_new("listening on (http://\\S+)\n", 0, 0, NULL);
    while (!child_reap(server)) {
        g_autofree char *output = child_output(server);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(listening, output, 0, &match))
            return g_match_info_fetch(match, 1);
        if (!wait_a_moment(error))
            return NULL;
    }
    child_failure(server, error);
    return NULL;
}

static void signal_all(const GPtrArray *children, int signal_number)
{
    for (guint i = 0; i < children->len; i++) {
        const Child *child = children->pdata[i];
        if (child->pid != 0)
            kill(child->pid, signal_number != 0 ? signal_number : child->stop_signal);
    }
}

void children_stop(const GPtrArray *children)
{
    signal_all(children, 0);
    signal_all(children, SIGCONT);
    int64_t asked_at = g_get_monotonic_time();
    for (guint i = 0; i < children->len; i++) {
        Child *child = children->pdata[i];
        int64_t deadline = asked_at + (child->patience > 0 ? child->patience : STOP_PATIENCE);
        while (child->pid != 0 && !child_reap(child))
            if (!wait_a_moment(NULL) || g_get_monotonic_time() > deadline)
                signal_all(children, SIGKILL);
    }
}

void child_stop(Child *child)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    g_ptr_array_add(children, child);
    children_stop(children);
}
