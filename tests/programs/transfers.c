/*
 * Makes large transfers and checks each count and each byte: transfers KIND [signals].
 * Each fault is a line on standard output. SIGTERM ends it with the line "rounds N".
 *
 * With `signals`, handled and ignored ones keep arriving. A count may then be short, but only if a
 * handler ran, and the bytes must still arrive once and in order.
 */
#include "target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/errqueue.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* The stream repeats after a prime number of bytes, so that no loss or repeat can hide. */
enum { BLOCK = 1 << 20, CYCLE = 251, PIECES = 5, GUARD = 0x5a, MESSAGES = 8 };

enum medium { PIPE, UNIX, TCP, DATAGRAMS, RANDOM, ZEROS };

static unsigned char pattern[BLOCK + CYCLE], received[BLOCK + 1];
static int ends[2], pattern_file, relay[2];
static _Atomic long rounds;
static _Thread_local volatile sig_atomic_t handled;

static void complain(const char *how)
{
    dprintf(STDOUT_FILENO, "%s\n", how);
}

static void cut_up(void *block, struct iovec pieces[PIECES])
{
    static const size_t sizes[PIECES] = {7, 300001, 0, 500000, BLOCK - 800008};
    unsigned char *bytes = block;

    for (size_t i = 0; i < PIECES; bytes += sizes[i++])
        pieces[i] = (struct iovec){bytes, sizes[i]};
}

/* Calls that send a block, from this offset in the pattern */

static long by_write(size_t offset)
{
    return write(ends[1], pattern + offset, BLOCK);
}

static long by_writev(size_t offset)
{
    struct iovec pieces[PIECES];

    cut_up(pattern + offset, pieces);
    return writev(ends[1], pieces, PIECES);
}

static long by_send(size_t offset)
{
    return send(ends[1], pattern + offset, BLOCK, 0);
}

static long by_sendmsg(size_t offset)
{
    struct iovec pieces[PIECES];

    cut_up(pattern + offset, pieces);
    return sendmsg(ends[1], &(struct msghdr){.msg_iov = pieces, .msg_iovlen = PIECES}, 0);
}

/* Each piece is a message, and only the last that is counted may be short. */
static long by_sendmmsg(size_t offset)
{
    struct iovec pieces[PIECES];
    struct mmsghdr messages[PIECES];
    long sent = 0;

    cut_up(pattern + offset, pieces);
    for (size_t i = 0; i < PIECES; i++)
        messages[i] = (struct mmsghdr){{.msg_iov = &pieces[i], .msg_iovlen = 1}, 0};

    const int count = sendmmsg(ends[1], messages, PIECES, 0);
    for (int i = 0; i < count; i++)
        sent += messages[i].msg_len;
    return count < 0 ? -1 : sent;
}

/* Each call that sends anything is notified once, by the next number. */
static long by_zerocopy(size_t offset)
{
    static uint32_t calls;
    char control[CMSG_SPACE(128)] __attribute__((aligned(sizeof(size_t))));

    require(setsockopt(ends[1], SOL_SOCKET, SO_ZEROCOPY, &(int){1}, sizeof(int)) == 0, "zerocopy");

    const long count = send(ends[1], pattern + offset, BLOCK, MSG_ZEROCOPY);
    const int cause = errno;
    calls += count > 0;
    for (struct msghdr notice = {.msg_control = control, .msg_controllen = sizeof control};
         recvmsg(ends[1], &notice, MSG_ERRQUEUE) >= 0; notice.msg_controllen = sizeof control) {
        struct sock_extended_err range;

        memcpy(&range, control + CMSG_LEN(0), sizeof range);
        if (range.ee_data >= calls)
            complain("more notifications than calls");
    }
    errno = cause;
    return count;
}

static long by_sendfile(size_t offset)
{
    off_t position = (off_t)offset;
    const long count = sendfile(ends[1], pattern_file, &position, BLOCK);

    if (count > 0 && position != (off_t)offset + count)
        complain("the offset does not match the count");
    return count;
}

/* The pipe never holds more than the block, and what a signal leaves in it goes first. */
static long by_splice(size_t offset)
{
    static size_t held;

    while (held < BLOCK) {
        const long added = write(relay[1], pattern + (offset + held) % CYCLE, BLOCK - held);
        if (added <= 0)
            break;
        held += (size_t)added;
    }

    const size_t before = held;
    const long count = splice(relay[0], NULL, ends[1], NULL, 2 * BLOCK, 0);
    held -= count > 0 ? (size_t)count : 0;
    return count > 0 && (size_t)count == before && before < BLOCK ? (handled = 1, count) : count;
}

/* The system call must leave every register but its result as it was. */
static long by_raw_write(size_t offset)
{
#ifdef __aarch64__
    register long x0 __asm__("x0") = ends[1], size __asm__("x2") = BLOCK;
    register const unsigned char *bytes __asm__("x1") = pattern + offset;
    register long number __asm__("x8") = SYS_write;

    __asm__ volatile("svc 0" : "+r"(x0), "+r"(bytes), "+r"(size), "+r"(number) : : "memory");

    const long result = x0;
    const bool is_kept = number == SYS_write;
#else
    const unsigned char *bytes = pattern + offset;
    long result = SYS_write, size = BLOCK;
    const bool is_kept = true;

    __asm__ volatile("syscall"
                     : "+a"(result), "+S"(bytes), "+d"(size)
                     : "D"((long)ends[1])
                     : "rcx", "r11", "memory");
#endif
    if (!is_kept || bytes != pattern + offset || size != BLOCK)
        complain("a register has changed");
    errno = result < 0 ? (int)-result : 0;
    return result < 0 ? -1 : result;
}

/* Calls that receive one */

static long by_read(void)
{
    return read(ends[0], received, BLOCK);
}

static long by_readv(void)
{
    struct iovec pieces[PIECES];

    cut_up(received, pieces);
    return readv(ends[0], pieces, PIECES);
}

static long by_recv(void)
{
    return recv(ends[0], received, BLOCK, MSG_WAITALL);
}

static long by_recvmsg(void)
{
    struct iovec pieces[PIECES];

    cut_up(received, pieces);
    return recvmsg(ends[0], &(struct msghdr){.msg_iov = pieces, .msg_iovlen = PIECES}, MSG_WAITALL);
}

union rights {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* Gives the descriptor that came with the bytes, or -1. */
static long receive_with_control(size_t size, int *descriptor)
{
    union rights rights;
    struct msghdr message = {.msg_iov = &(struct iovec){received, size},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    const long count = recvmsg(ends[0], &message, MSG_WAITALL);

    *descriptor = -1;
    if (count > 0 && message.msg_controllen > 0)
        memcpy(descriptor, CMSG_DATA(&rights.header), sizeof *descriptor);
    return count;
}

static long by_recvmsg_with_control(void)
{
    return receive_with_control(BLOCK, &(int){0});
}

static long by_getrandom(void)
{
    return getrandom(received, BLOCK, 0);
}

static const struct kind {
    const char *name;
    enum medium medium;
    long (*send)(size_t offset);
    long (*receive)(void);
} kinds[] = {
    {"write", PIPE, by_write, by_read},
    {"raw-write", PIPE, by_raw_write, by_read},
    {"writev", PIPE, by_writev, by_read},
    {"send", UNIX, by_send, by_recv},
    {"sendmsg", UNIX, by_sendmsg, by_recvmsg},
    {"sendmmsg", UNIX, by_sendmmsg, by_recvmsg_with_control},
    {"zerocopy", TCP, by_zerocopy, by_recv},
    {"tcp", TCP, by_writev, by_recv},
    {"sendfile", UNIX, by_sendfile, by_read},
    {"splice", UNIX, by_splice, by_read},
    {"urandom", RANDOM, NULL, by_read},
    {"getrandom", RANDOM, NULL, by_getrandom},
    {"zero", ZEROS, NULL, by_read},
    {"zero-readv", ZEROS, NULL, by_readv},
};

static void check_count(long count, const char *fault)
{
    if (count != BLOCK && !handled)
        complain(count < 0 ? strerror(errno) : fault);
}

static void *keep_sending(void *argument)
{
    const struct kind *kind = argument;

    for (size_t offset = 0;; spin(20000)) {
        handled = 0;
        const long count = kind->send(offset);
        check_count(count, "a short count was sent");
        offset = (offset + (size_t)(count > 0 ? count : 0)) % CYCLE;
    }
    return NULL;
}

static bool is_intact(const struct kind *kind, size_t offset, size_t count)
{
    static const unsigned char guards[16] = {GUARD, GUARD, GUARD, GUARD, GUARD, GUARD,
                                             GUARD, GUARD, GUARD, GUARD, GUARD, GUARD,
                                             GUARD, GUARD, GUARD, GUARD};

    if (kind->medium == RANDOM)
        return !memmem(received, count, guards, sizeof guards);
    if (kind->medium == ZEROS)
        return !memchr(received, GUARD, count);
    return memcmp(received, pattern + offset, count) == 0;
}

static void *keep_receiving(void *argument)
{
    const struct kind *kind = argument;

    for (size_t offset = 0;; rounds++) {
        if (!kind->send)
            memset(received, GUARD, BLOCK);
        received[BLOCK] = GUARD;
        handled = 0;

        const long count = kind->receive();
        if (!kind->send || kind->receive != by_read)
            check_count(count, "a short count was received");
        if (count <= 0)
            continue;
        if (!is_intact(kind, offset, (size_t)count) || received[BLOCK] != GUARD)
            complain("the wrong bytes arrived");
        offset = (offset + (size_t)count) % CYCLE;
    }
    return NULL;
}

static void connect_by_tcp(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int listener = socket(AF_INET, SOCK_STREAM, 0), room = 64 << 10;
    socklen_t size = sizeof address;

    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    require(bind(listener, &address, size) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, &address, &size) == 0 &&
                connect(ends[1], &address, size) == 0,
            "loopback");
    ends[0] = accept(listener, NULL, NULL);
    close(listener);
}

static void open_medium(enum medium medium)
{
    if (medium == PIPE)
        require(pipe(ends) == 0, "pipe");
    else if (medium == TCP)
        connect_by_tcp();
    else if (medium == UNIX || medium == DATAGRAMS)
        require(socketpair(AF_UNIX, medium == UNIX ? SOCK_STREAM : SOCK_DGRAM, 0, ends) == 0,
                "socketpair");
    else
        ends[0] = open(medium == RANDOM ? "/dev/urandom" : "/dev/zero", O_RDONLY);
}

/* Counts that the kernel itself makes short */

/* Each datagram is shorter than what is asked for, and must not be joined to the next. */
static void *exchange_datagrams(void *unused)
{
    open_medium(DATAGRAMS);
    for (;; rounds++) {
        for (int i = 0; i < MESSAGES; i++)
            send(ends[1], pattern, 8000, 0);
        for (int i = 0; i < MESSAGES; i++)
            if (by_recv() != 8000)
                complain("a datagram has another size");
    }
    return unused;
}

static void *write_without_blocking(void *unused)
{
    open_medium(PIPE);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    for (const long room = fcntl(ends[1], F_GETPIPE_SZ);; rounds++)
        if (by_write(0) != room || by_read() != room)
            complain("more or less than the pipe holds");
    return unused;
}

static void *read_to_the_end(void *unused)
{
    for (;; rounds++) {
        open_medium(UNIX);
        require(write(ends[1], pattern, 100000) == 100000, "write");
        close(ends[1]);
        if (by_recv() != 100000)
            complain("more or less than there was");
        if (by_recv() != 0)
            complain("more after the end");
        close(ends[0]);
    }
    return unused;
}

static void *hang_up(void *argument)
{
    for (long total = 0; total < BLOCK / 2;)
        total += read(ends[0], received, BLOCK / 16);
    close(ends[0]);
    return argument;
}

/* A call that has sent something raises no SIGPIPE, whose default would end the program. */
static void *send_until_hang_up(void *unused)
{
    for (;; rounds++) {
        open_medium(UNIX);

        const pthread_t peer = start_thread(hang_up, NULL);
        const long count = by_write(0);
        if (count < BLOCK / 2 || count == BLOCK)
            complain("not the count up to the hang-up");
        pthread_join(peer, NULL);
        close(ends[1]);
    }
    return unused;
}

static void *reset(void *argument)
{
    require(write(ends[1], pattern, BLOCK / 2) == BLOCK / 2, "write");
    doze(2 * MS);
    setsockopt(ends[1], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(ends[1]);
    return argument;
}

/* The error comes with the next call on the socket, and is not taken for the end. */
static void *receive_until_reset(void *unused)
{
    const int nothing = epoll_create1(0);

    for (;; rounds++) {
        open_medium(TCP);

        const pthread_t peer = start_thread(reset, NULL);
        long count = by_recv();
        const int cause = errno;
        if (epoll_wait(nothing, &(struct epoll_event){0}, 1, 1) != 0)
            complain("the call after it was interrupted");
        if (count > 0)
            count = by_recv();
        else
            errno = cause;
        if (count != -1 || errno != ECONNRESET)
            complain("the reset was lost");
        pthread_join(peer, NULL);
        close(ends[0]);
    }
    return unused;
}

static void *send_descriptors(void *unused)
{
    union rights rights = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    const struct msghdr last = {.msg_iov = &(struct iovec){pattern, 1},
                                .msg_iovlen = 1,
                                .msg_control = &rights,
                                .msg_controllen = sizeof rights};

    memcpy(CMSG_DATA(&rights.header), &pattern_file, sizeof pattern_file);
    for (;;)
        require(write(ends[1], pattern, BLOCK - 1) == BLOCK - 1 && sendmsg(ends[1], &last, 0) == 1,
                "send");
    return unused;
}

/* A descriptor comes with the last byte of each block. */
static void *receive_descriptors(void *unused)
{
    open_medium(UNIX);
    start_thread(send_descriptors, NULL);
    for (;; rounds++) {
        int descriptor = -1;

        for (long left = BLOCK, count; left > 0; left -= count) {
            count = receive_with_control((size_t)left, &descriptor);
            require(count > 0, "recvmsg");
        }
        if (close(descriptor) != 0)
            complain("a descriptor was lost");
    }
    return unused;
}

static const struct {
    const char *name;
    void *(*run)(void *);
} endings[] = {
    {"datagrams", exchange_datagrams}, {"nonblocking", write_without_blocking},
    {"end", read_to_the_end},          {"hang-up", send_until_hang_up},
    {"reset", receive_until_reset},    {"descriptors", receive_descriptors},
};

static void handle(int signal)
{
    (void)signal;
    handled = 1;
}

static void *keep_signalling(void *argument)
{
    const pthread_t *threads = argument;

    for (unsigned round = 0;; round++) {
        pthread_kill(threads[round % 2], round % 7 < 2   ? SIGUSR1
                                         : round % 7 < 5 ? SIGWINCH
                                                         : SIGUSR2);
        doze(MS / 4);
    }
    return NULL;
}

static void start(const char *name, bool with_signals)
{
    static pthread_t threads[2];

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strcmp(name, endings[i].name) == 0)
            start_thread(endings[i].run, NULL);
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (strcmp(name, kind->name) != 0)
            continue;
        open_medium(kind->medium);
        threads[0] = threads[1] = start_thread(keep_receiving, (void *)kind);
        if (kind->send)
            threads[1] = start_thread(keep_sending, (void *)kind);
        if (with_signals)
            start_thread(keep_signalling, threads);
    }
}

int main(int argc, char **argv)
{
    sigset_t end;

    require(argc >= 2, "usage");
    allow_tracing();
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (unsigned char)(i % CYCLE);
    pattern_file = memfd_create("pattern", 0);
    require(write(pattern_file, pattern, sizeof pattern) == sizeof pattern && pipe2(relay, 0) == 0,
            "pattern");
    fcntl(relay[1], F_SETPIPE_SZ, BLOCK);
    fcntl(relay[1], F_SETFL, O_NONBLOCK);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    signal(SIGUSR2, SIG_IGN);
    sigemptyset(&end);
    sigaddset(&end, SIGTERM);
    sigprocmask(SIG_BLOCK, &end, NULL);
    start(argv[1], argc > 2);
    say_ready();
    while (sigwaitinfo(&end, NULL) < 0)
        continue;
    dprintf(STDOUT_FILENO, "rounds %ld\n", rounds);
    _exit(EXIT_SUCCESS);
}
