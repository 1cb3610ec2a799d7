/* usage: slow_syncs MILLISECONDS COMMAND...
 * Becomes the command. Each sync that it or a descendant makes first waits that long, beside any others that wait.
 * A seccomp filter hands those calls to a child of this process, and lets all others pass. */
#include "bare.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define PASS BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define HAND_OVER BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)
#define ALWAYS(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), HAND_OVER
#define WITH_FLAGS(call, argument, flags)                                                                              \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4), LOAD(args[argument]),                                             \
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flags, 0, 1), HAND_OVER, PASS

typedef struct {
    uint64_t id;
    double due;
} Sync;

static int install_filter(void)
{
    struct sock_filter rules[] = {
        LOAD(nr),
        ALWAYS(SYS_fsync),
        ALWAYS(SYS_fdatasync),
        ALWAYS(SYS_syncfs),
        WITH_FLAGS(SYS_msync, 2, MS_SYNC),
        WITH_FLAGS(SYS_pwritev2, 5, RWF_DSYNC | RWF_SYNC),
        WITH_FLAGS(SYS_openat, 2, O_DSYNC), /* O_SYNC includes it. */
        PASS,
    };
    /* A signal must not start a wait again, and the filter must not change how fast the CPU runs the command. */
    unsigned flags =
        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "slow_syncs: prctl");
    long listener =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){G_N_ELEMENTS(rules), rules});
    require(listener >= 0, "slow_syncs: seccomp, which needs Linux 5.19");
    return (int)listener;
}

/* The caller may have been killed meanwhile. */
static void answer(int listener, struct seccomp_notif_resp response)
{
    require(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0 || errno == ENOENT, "slow_syncs: answer");
}

/* A filter cannot tell which writes go to a file that syncs by itself, so no such file may be opened. */
static void receive(int listener, GQueue *waiting, double delay)
{
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
        require(errno == ENOENT || errno == EINTR, "slow_syncs: receive");
    } else if (call.data.nr == SYS_openat) {
        (void)fprintf(stderr, "slow_syncs: refused O_DSYNC to thread %u, as its writes would not wait\n", call.pid);
        answer(listener, (struct seccomp_notif_resp){.id = call.id, .error = -EINVAL});
    } else {
        g_queue_push_tail(waiting, g_memdup2(&(Sync){call.id, now() + delay}, sizeof(Sync)));
    }
}

static _Noreturn void hold_syncs(int listener, double delay)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_TIMERSLACK, 1);
    for (GQueue waiting = G_QUEUE_INIT;;) {
        const Sync *first = g_queue_peek_head(&waiting);
        double left = first == NULL ? 1 : first->due - now();
        if (first != NULL && left <= 0) {
            answer(listener, (struct seccomp_notif_resp){.id = first->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
            g_free(g_queue_pop_head(&waiting));
            continue;
        }
        struct timespec timeout = {(time_t)left, (long)(left * 1e9) % 1000000000};
        if (ppoll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, &timeout, NULL) > 0)
            receive(listener, &waiting, delay);
    }
}

int main(int count, char **arguments)
{
    require(count > 2, "slow_syncs: arguments");
    int listener = install_filter();
    pid_t holder = fork();
    require(holder >= 0, "slow_syncs: fork");
    if (holder == 0)
        hold_syncs(listener, strtod(arguments[1], NULL) / 1000);
    execvp(arguments[2], arguments + 2);
    perror(arguments[2]);
    return EXIT_FAILURE;
}
