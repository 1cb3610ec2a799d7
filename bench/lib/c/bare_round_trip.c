/* usage: bare_round_trip SECONDS
 * Sends a short message to another process over loopback TCP, and waits for its echo. */
#include "bare.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static char message[128];

static bool give(int peer)
{
    return send(peer, message, sizeof message, 0) == sizeof message;
}

static bool take(int peer)
{
    return recv(peer, message, sizeof message, MSG_WAITALL) == sizeof message;
}

static void go_round(void *peer)
{
    require(give(*(int *)peer) && take(*(int *)peer), "round trip");
}

static int without_delay(int peer)
{
    require(setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0, "TCP_NODELAY");
    return peer;
}

int main(int count, char **arguments)
{
    require(count == 2, "arguments");
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &size) == 0,
            "listen");
    pid_t echo = fork();
    require(echo >= 0, "fork");
    if (echo == 0) {
        for (int peer = without_delay(accept(listener, NULL, NULL)); take(peer);)
            require(give(peer), "echo");
        return EXIT_SUCCESS;
    }
    int peer = without_delay(socket(AF_INET, SOCK_STREAM, 0));
    require(connect(peer, (struct sockaddr *)&address, size) == 0, "connect");
    print_rate(arguments[1], go_round, &peer);
    close(peer);
    return waitpid(echo, NULL, 0) != echo;
}
