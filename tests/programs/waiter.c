/*
 * Waits on things of each kind: waiter KIND. It writes how long it waited for what to standard
 * error, as "NAME NANOSECONDS", and the ports and pids that it used as "NAME NUMBER".
 */
#include "target.h"

#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#define DELAY (100 * MS)

enum { ROUNDS = 6 };

struct server {
    int listener;
    int64_t delay;
    struct sockaddr_storage address;
    socklen_t size;
};

static void tell(const char *name, int64_t number)
{
    fprintf(stderr, "%s %" PRId64 "\n", name, number);
}

/* Answers each byte after its delay, on one connection after another. */
static void *serve(void *argument)
{
    const struct server *server = argument;
    char byte;

    prctl(PR_SET_NAME, "server");
    for (int connection; (connection = accept(server->listener, NULL, NULL)) >= 0;
         close(connection)) {
        while (read(connection, &byte, 1) == 1) {
            doze(server->delay);
            require(write(connection, &byte, 1) == 1, "write");
        }
    }
    return NULL;
}

static void listen_at(struct server *server, const void *address, socklen_t size)
{
    server->size = sizeof server->address;
    server->listener = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    require(bind(server->listener, (const struct sockaddr *)address, size) == 0 &&
                listen(server->listener, 8) == 0 &&
                getsockname(server->listener, (struct sockaddr *)&server->address, &server->size) ==
                    0,
            "listen");
}

static void listen_on_loopback(struct server *server, const char *name)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    listen_at(server, &address, sizeof address);
    tell(name, ntohs(((struct sockaddr_in *)&server->address)->sin_port));
}

static int connect_to(const struct server *server)
{
    const int connection = socket(server->address.ss_family, SOCK_STREAM, 0);

    require(connect(connection, (const struct sockaddr *)&server->address, server->size) == 0,
            "connect");
    return connection;
}

static int64_t timed_read(int descriptor)
{
    const int64_t start = read_clock(CLOCK_MONOTONIC) - time_queued();
    char byte;

    require(read(descriptor, &byte, 1) >= 0, "read");
    return read_clock(CLOCK_MONOTONIC) - time_queued() - start;
}

/* Each time on a new connection, which has the descriptor of the last. */
FRAME int64_t ask(const struct server *server)
{
    const int connection = connect_to(server);

    require(write(connection, "?", 1) == 1, "write");

    const int64_t waited = timed_read(connection);
    close(connection);
    return waited;
}

static void two_servers(void)
{
    static struct server slow = {.delay = 6 * DELAY}, quick = {.delay = 4 * DELAY}, unused;

    listen_on_loopback(&slow, "slow-port");
    listen_on_loopback(&quick, "quick-port");
    listen_on_loopback(&unused, "unused-port");
    start_thread(serve, &slow);
    start_thread(serve, &quick);
    start_thread(serve, &unused);
    for (int round = 0; round < ROUNDS; round++) {
        tell("slow", ask(&slow));
        tell("quick", ask(&quick));
    }
}

static void unix_socket(void)
{
    static struct server server = {.delay = 3 * DELAY};

    listen_at(&server, &(struct sockaddr_un){AF_UNIX, "db.sock"}, sizeof(struct sockaddr_un));
    start_thread(serve, &server);
    ask(&server);
}

static void *serve_late(void *server)
{
    doze(5 * DELAY);
    return serve(server);
}

/* The connection spends nearly all of its wait in the listener's backlog. */
static void backlog(void)
{
    static struct server server;

    listen_at(&server, &(struct sockaddr_un){AF_UNIX, "db.sock"}, sizeof(struct sockaddr_un));
    start_thread(serve_late, &server);
    ask(&server);
}

static pid_t start_sleep(int output)
{
    const pid_t child = fork();

    if (child == 0) {
        dup2(output, STDOUT_FILENO);
        execlp("sleep", "sleep", "0.5", NULL);
        _exit(EXIT_FAILURE);
    }
    tell("child", child);
    return child;
}

static void pipe_from_child(void)
{
    int ends[2];

    require(pipe2(ends, O_CLOEXEC) == 0, "pipe");
    start_sleep(ends[1]);
    close(ends[1]);
    timed_read(ends[0]);
}

static void child(void)
{
    waitpid(start_sleep(STDOUT_FILENO), NULL, 0);
}

static void file_lock(void)
{
    const int held = open("locked", O_CREAT | O_RDWR, 0600);
    int ends[2];

    require(pipe(ends) == 0, "pipe");

    const pid_t holder = fork();
    if (holder == 0) {
        flock(held, LOCK_EX);
        close(ends[1]);
        doze(5 * DELAY);
        _exit(EXIT_SUCCESS);
    }
    tell("child", holder);
    close(ends[1]);
    close(held);
    timed_read(ends[0]);
    flock(open("locked", O_RDWR), LOCK_EX);
}

static void sleeps(void)
{
    for (int round = 0; round < 2; round++) {
        const struct timespec deadline = timespec_of(read_clock(CLOCK_MONOTONIC) + 2 * DELAY);

        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
        doze(DELAY + DELAY / 2);
        poll(NULL, 0, 120);
    }
}

/*
 * First for one connection, beside a descriptor that only wakes the loop; then for a listener too.
 */
static void polls(void)
{
    static struct server server = {.delay = 3 * DELAY}, own;
    const int set = epoll_create1(0);

    listen_on_loopback(&server, "server-port");
    listen_on_loopback(&own, "own-port");
    start_thread(serve, &server);

    const int connection = connect_to(&server);
    require(write(connection, "?", 1) == 1, "write");
    poll((struct pollfd[]){{eventfd(0, 0), POLLIN, 0}, {connection, POLLIN, 0}}, 2, -1);
    timed_read(connection);
    epoll_ctl(set, EPOLL_CTL_ADD, own.listener, &(struct epoll_event){.events = EPOLLIN});
    epoll_ctl(set, EPOLL_CTL_ADD, connection, &(struct epoll_event){.events = EPOLLIN});
    epoll_wait(set, &(struct epoll_event){0}, 1, 300);
}

static void *sleep_long(void *unused)
{
    doze(500000 * MS);
    return unused;
}

/* Calls that the kernel goes on with as restart_syscall once they have been stopped. */
static void restartable(void)
{
    static struct server own;

    allow_tracing();
    listen_on_loopback(&own, "own-port");
    start_thread(sleep_long, NULL);
    say_ready();
    poll(&(struct pollfd){own.listener, POLLIN, 0}, 1, 500000);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {
        {"servers", two_servers}, {"unix", unix_socket}, {"pipe", pipe_from_child},
        {"child", child},         {"lock", file_lock},   {"sleeps", sleeps},
        {"polls", polls},         {"backlog", backlog},  {"restartable", restartable},
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (argc == 2 && strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].run();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
