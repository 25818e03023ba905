#include "sampler/ptrace/transfer.h"

#include "arch/host.h"
#include "target/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    NONE = -1,
    MAX_TRANSFER = 0x7ffff000, /* the kernel's limit on the bytes of one call */
    FIRST_RESTART_CODE = 512,  /* the kernel's ERESTARTSYS */
    LAST_RESTART_CODE = 516,
    ONCE_A_MESSAGE =
        MSG_FASTOPEN | MSG_ZEROCOPY, /* they connect, and take a notification's number */
};

enum work { READS, WRITES, RECEIVES, COPIES, SPLICES, FILLS, GETS_EVENTS, AWAITS_RING };

/* What the argument `data` points at. */
enum layout { BYTES, VECTOR, MESSAGE, MESSAGES, EVENTS, NO_DATA };

struct transfer_shape {
    int64_t number;
    enum work work;
    enum layout layout;
    int descriptor, data, count, flags; /* which argument holds each */
};

static const struct transfer_shape shapes[] = {
    {SYS_read, READS, BYTES, 0, 1, 2, NONE},
    {SYS_pread64, READS, BYTES, 0, 1, 2, NONE},
    {SYS_readv, READS, VECTOR, 0, 1, 2, NONE},
    {SYS_preadv, READS, VECTOR, 0, 1, 2, NONE},
    {SYS_preadv2, READS, VECTOR, 0, 1, 2, NONE},
    {SYS_write, WRITES, BYTES, 0, 1, 2, NONE},
    {SYS_writev, WRITES, VECTOR, 0, 1, 2, NONE},
    {SYS_pwritev2, WRITES, VECTOR, 0, 1, 2, NONE},
    {SYS_sendto, WRITES, BYTES, 0, 1, 2, 3},
    {SYS_sendmsg, WRITES, MESSAGE, 0, 1, NONE, 2},
    {SYS_sendmmsg, WRITES, MESSAGES, 0, 1, 2, 3},
    {SYS_recvfrom, RECEIVES, BYTES, 0, 1, 2, 3},
    {SYS_recvmsg, RECEIVES, MESSAGE, 0, 1, NONE, 2},
    {SYS_recvmmsg, RECEIVES, MESSAGES, 0, 1, 2, 3},
    {SYS_sendfile, COPIES, NO_DATA, 0, NONE, 3, NONE},
    {SYS_copy_file_range, COPIES, NO_DATA, 2, NONE, 4, NONE},
    {SYS_splice, SPLICES, NO_DATA, 2, NONE, 4, NONE},
    {SYS_getrandom, FILLS, BYTES, NONE, 0, 1, NONE},
    {SYS_io_getevents, GETS_EVENTS, EVENTS, NONE, 3, 2, NONE},
    {SYS_io_pgetevents, GETS_EVENTS, EVENTS, NONE, 3, 2, NONE},
    {SYS_io_uring_enter, AWAITS_RING, NO_DATA, NONE, NONE, NONE, NONE},
};

static const struct transfer_shape *shape_of(int64_t number)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (shapes[i].number == number)
            return &shapes[i];
    return NULL;
}

static uint64_t argument(const struct transfer *transfer, int index)
{
    return index == NONE ? 0 : transfer->call.arguments[index];
}

/* Descriptors */

static enum medium socket_medium(struct task_id id, int descriptor, uint64_t inode)
{
    const struct socket_protocol protocol = procfs_socket_protocol(id, descriptor);
    struct unix_socket socket;

    if (strstr(protocol.name, "TCP"))
        return MEDIUM_TCP;
    /* Before Linux 5.15 the name does not tell the type of a Unix socket. */
    if (strcmp(protocol.name, "UNIX-STREAM") == 0 ||
        (strcmp(protocol.name, "UNIX") == 0 && procfs_unix_socket(id, inode, &socket) &&
         socket.is_stream))
        return MEDIUM_STREAM;
    return MEDIUM_DATAGRAM;
}

static enum medium medium_of(struct task_id id, int descriptor, struct descriptor_status file)
{
    if (file.type == S_IFSOCK)
        return socket_medium(id, descriptor, file.inode);
    return file.type == S_IFIFO ? MEDIUM_PIPE
           : file.is_memory     ? MEDIUM_MEMORY
           : file.is_terminal   ? MEDIUM_TERMINAL
                                : MEDIUM_OTHER;
}

static bool blocks(const struct transfer *transfer)
{
    const struct transfer_shape *shape = transfer->shape;
    const bool refuses_to_wait =
        (argument(transfer, shape->flags) & MSG_DONTWAIT) ||
        (shape->number == SYS_pwritev2 && (argument(transfer, 5) & RWF_NOWAIT));

    return !refuses_to_wait &&
           !(procfs_open_flags(transfer->id, (int)argument(transfer, shape->descriptor)) &
             O_NONBLOCK);
}

static bool is_stream_socket(enum medium medium)
{
    return medium == MEDIUM_TCP || medium == MEDIUM_STREAM;
}

/* Vectors */

static bool read_target(const struct transfer *transfer, uint64_t address, void *bytes, size_t size)
{
    return remote_read(&(struct remote){.tid = transfer->id.tid}, address, bytes, size);
}

static bool write_words(const struct transfer *transfer, uint64_t address, const void *bytes,
                        size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof(long)) {
        long word;
        memcpy(&word, (const char *)bytes + offset, sizeof word);
        if (ptrace(PTRACE_POKEDATA, transfer->id.tid, (void *)(address + offset), (void *)word) !=
            0)
            return false;
    }
    return true;
}

/* Puts whole words below `*bottom`, as the kernel would a signal's frame. */
static bool push(const struct transfer *transfer, uint64_t *bottom, const void *bytes, size_t size)
{
    *bottom -= size;
    return write_words(transfer, *bottom, bytes, size);
}

/* On a stream, sendmmsg counts a message that it has only begun. */
static bool sends_messages(const struct transfer_shape *shape)
{
    return shape->layout == MESSAGES && shape->work == WRITES;
}

static uint64_t last_message(const struct transfer *transfer)
{
    return argument(transfer, transfer->shape->data) +
           (transfer->done - 1) * sizeof(struct mmsghdr);
}

/* The part of a vector that is left. */
struct vector_rest {
    struct msghdr message; /* the program's, from the first element that is not done */
    struct iovec first;    /* what is left of that */
    bool is_begun;
    uint64_t size;
};

/* False if the vector cannot be read. Other layouts have no rest. */
static bool find_rest(const struct transfer *transfer, struct vector_rest *rest)
{
    const struct transfer_shape *shape = transfer->shape;
    const uint64_t data = argument(transfer, shape->data);
    struct mmsghdr header = {0};
    struct msghdr *message = &header.msg_hdr;
    struct iovec elements[IOV_MAX];
    size_t first = 0;

    if (shape->layout == VECTOR)
        *message = (struct msghdr){.msg_iov = (struct iovec *)data,
                                   .msg_iovlen = argument(transfer, shape->count)};
    if ((shape->layout == MESSAGE && !read_target(transfer, data, message, sizeof *message)) ||
        (sends_messages(shape) &&
         !read_target(transfer, last_message(transfer), &header, sizeof header)) ||
        message->msg_iovlen > IOV_MAX ||
        (message->msg_iovlen && !read_target(transfer, (uintptr_t)message->msg_iov, elements,
                                             message->msg_iovlen * sizeof *elements)))
        return false;

    uint64_t skipped = sends_messages(shape) ? header.msg_len : transfer->done;
    while (first < message->msg_iovlen && elements[first].iov_len <= skipped)
        skipped -= elements[first++].iov_len;
    *rest = (struct vector_rest){*message, .is_begun = skipped > 0};
    if (first == message->msg_iovlen)
        return true;
    rest->first = (struct iovec){(char *)elements[first].iov_base + skipped,
                                 elements[first].iov_len - skipped};
    for (size_t i = first; i < message->msg_iovlen; i++)
        rest->size += elements[i].iov_len;
    rest->size -= skipped;
    rest->message.msg_iov += first;
    rest->message.msg_iovlen -= first;
    return true;
}

/* The address and the control data went with the first part. */
static bool plan_vector(struct transfer *transfer, struct vector_rest *rest,
                        struct system_call *step)
{
    const struct transfer_shape *shape = transfer->shape;
    uint64_t bottom = (transfer->call.sp - HOST_RED_ZONE) & ~UINT64_C(15);
    struct mmsghdr header = {
        .msg_hdr = {.msg_iov = rest->message.msg_iov, .msg_iovlen = rest->message.msg_iovlen}};

    transfer->step = rest->size;
    if (rest->is_begun || transfer->expects_control) {
        transfer->step = rest->first.iov_len =
            transfer->peeked ? MIN(transfer->peeked, rest->first.iov_len) : rest->first.iov_len;
        if (!push(transfer, &bottom, &rest->first, sizeof rest->first))
            return false;
        header.msg_hdr = (struct msghdr){.msg_iov = (struct iovec *)bottom, .msg_iovlen = 1};
    }
    if (shape->layout == VECTOR) {
        step->arguments[shape->data] = (uintptr_t)header.msg_hdr.msg_iov;
        step->arguments[shape->count] = header.msg_hdr.msg_iovlen;
        return true;
    }
    if (shape->layout == MESSAGES)
        step->arguments[shape->count] = 1;
    step->arguments[shape->data] = transfer->header = bottom - sizeof header;
    return push(transfer, &bottom, &header, sizeof header);
}

/* Adds what a step sent of the last message to its length. Returns that, or zero on failure. */
static uint64_t extend_last_message(const struct transfer *transfer)
{
    struct mmsghdr part, whole;

    if (!read_target(transfer, transfer->header, &part, sizeof part) ||
        !read_target(transfer, last_message(transfer), &whole, sizeof whole))
        return 0;
    whole.msg_len += part.msg_len;
    return write_words(transfer, last_message(transfer) + offsetof(struct mmsghdr, msg_len),
                       (const char *)&whole + offsetof(struct mmsghdr, msg_len), sizeof(long))
               ? part.msg_len
               : 0;
}

/* Which calls were cut short */

static uint64_t flat_count(const struct transfer *transfer)
{
    const struct transfer_shape *shape = transfer->shape;
    const uint64_t count = argument(transfer, shape->count);

    if (shape->layout == MESSAGES)
        return MIN((uint32_t)count, IOV_MAX);
    return shape->layout == EVENTS ? argument(transfer, 1) : MIN(count, MAX_TRANSFER);
}

static bool is_incomplete(const struct transfer *transfer, struct vector_rest *rest)
{
    const enum layout layout = transfer->shape->layout;

    if (!find_rest(transfer, rest))
        return false;
    if (layout == VECTOR || layout == MESSAGE)
        return transfer->done < MAX_TRANSFER && rest->size > 0;
    return transfer->done < flat_count(transfer) || rest->size > 0;
}

/* A read of a Unix stream ends where descriptors come. */
static bool met_control(const struct msghdr *message)
{
    return message->msg_controllen > 0 || (message->msg_flags & MSG_CTRUNC);
}

static bool would_go_on(const struct transfer *transfer, const struct msghdr *message)
{
    const struct transfer_shape *shape = transfer->shape;
    const uint64_t flags = argument(transfer, shape->flags);
    const enum medium medium = transfer->medium;

    if (shape->layout == MESSAGES)
        return medium >= MEDIUM_TCP && !(flags & MSG_WAITFORONE) && blocks(transfer);
    switch (shape->work) {
    case READS:
        return medium == MEDIUM_MEMORY;
    case WRITES:
        return medium == MEDIUM_MEMORY || medium == MEDIUM_TERMINAL ||
               (medium >= MEDIUM_PIPE && blocks(transfer));
    case RECEIVES:
        return (flags & (MSG_WAITALL | MSG_OOB | MSG_ERRQUEUE)) == MSG_WAITALL &&
               is_stream_socket(medium) && !(medium == MEDIUM_STREAM && met_control(message)) &&
               blocks(transfer);
    case SPLICES: /* into a pipe, these two take only what there is room for */
    case COPIES:
        return medium != MEDIUM_PIPE;
    default:
        return true;
    }
}

/*
 * Having submitted, it returns that count even if its wait was cut. Only such a wait can be redone.
 */
static bool awaits_one_completion(const struct system_call *call)
{
    const uint64_t flags = call->arguments[3];

    return (flags & IORING_ENTER_GETEVENTS) && !(flags & IORING_ENTER_EXT_ARG) &&
           (uint32_t)call->arguments[2] == 1;
}

bool transfer_is_possible(int64_t number, int64_t result)
{
    return result > 0 && shape_of(number);
}

bool transfer_begin(struct transfer *transfer, struct task_id id, const struct system_call *call,
                    int64_t result)
{
    if (!transfer_is_possible(call->number, result))
        return false;

    const struct transfer_shape *shape = shape_of(call->number);
    struct vector_rest rest;
    *transfer = (struct transfer){id, shape, *call, .done = (uint64_t)result};
    if (shape->work == AWAITS_RING)
        return transfer->done == (uint32_t)call->arguments[1] && awaits_one_completion(call);
    if (!is_incomplete(transfer, &rest))
        return false;
    if (shape->descriptor != NONE) {
        const int descriptor = (int)argument(transfer, shape->descriptor);
        const struct descriptor_status file = procfs_descriptor_status(id, descriptor);

        transfer->medium = medium_of(id, descriptor, file);
        transfer->inode = file.inode;
    }
    transfer->expects_control =
        shape->work == RECEIVES && transfer->medium == MEDIUM_STREAM && rest.message.msg_control;
    return would_go_on(transfer, &rest.message);
}

/* Steps */

bool transfer_has_its_file(const struct transfer *transfer)
{
    const int index = transfer->shape->descriptor;

    return index == NONE ||
           procfs_descriptor_status(transfer->id, (int)argument(transfer, index)).inode ==
               transfer->inode;
}

static bool only_peeks(const struct transfer *transfer)
{
    return transfer->shape->work == RECEIVES &&
           (argument(transfer, transfer->shape->flags) & MSG_PEEK);
}

/*
 * The kernel has overwritten the size of the program's control buffer, so no step can use it. Each
 * part is peeked at first, and one that brings descriptors is left for the program's next call.
 */
static bool must_peek_first(const struct transfer *transfer)
{
    return transfer->expects_control && transfer->peeked == 0 && !only_peeks(transfer);
}

static void plan_flat(struct transfer *transfer, struct system_call *step)
{
    const struct transfer_shape *shape = transfer->shape;
    const size_t unit = shape->layout == MESSAGES ? sizeof(struct mmsghdr)
                        : shape->layout == EVENTS ? sizeof(struct io_event)
                                                  : 1;

    transfer->step = flat_count(transfer) - transfer->done;
    if (shape->data != NONE)
        step->arguments[shape->data] += transfer->done * unit;
    if (shape->layout == EVENTS) {
        step->arguments[1] = transfer->step;
        step->arguments[shape->count] -= transfer->done;
    } else {
        step->arguments[shape->count] = transfer->step;
    }
}

bool transfer_plan_step(struct transfer *transfer, struct system_call *step)
{
    const struct transfer_shape *shape = transfer->shape;
    struct vector_rest rest;

    *step = transfer->call;
    transfer->header = 0;
    if (shape->work == AWAITS_RING) {
        step->arguments[1] = 0;
        return true;
    }
    if (!is_incomplete(transfer, &rest) ||
        (transfer->step != 0 && !transfer_has_its_file(transfer)))
        return false;
    if (only_peeks(transfer)) {
        transfer->step = UINT64_MAX;
        return true;
    }
    if (shape->work == SPLICES) /* the whole call would not have waited for the pipe to refill */
        step->arguments[5] |= SPLICE_F_NONBLOCK;
    if (shape->work == WRITES && shape->flags != NONE && !(sends_messages(shape) && rest.size == 0))
        step->arguments[shape->flags] &= ~(uint64_t)ONCE_A_MESSAGE;
    if (must_peek_first(transfer))
        step->arguments[shape->flags] = MSG_PEEK;
    if (rest.size > 0)
        return plan_vector(transfer, &rest, step);
    plan_flat(transfer, step);
    return true;
}

bool transfer_is_interruption(int64_t result)
{
    return result == -EINTR || (result <= -FIRST_RESTART_CODE && result >= -LAST_RESTART_CODE);
}

/* A timeout, a full disk or an empty pipe ends a step early too, but with no signal waiting. */
bool transfer_take_step(struct transfer *transfer, int64_t result)
{
    const bool ends_only_by_signal =
        transfer->shape->work == FILLS ||
        (transfer->shape->work <= WRITES && transfer->medium <= MEDIUM_PIPE);

    if (result <= 0)
        return transfer_is_interruption(result);
    if (must_peek_first(transfer)) {
        struct msghdr message;

        transfer->peeked = (uint64_t)result;
        return read_target(transfer, transfer->header, &message, sizeof message) &&
               !met_control(&message);
    }

    uint64_t moved = (uint64_t)result;
    transfer->peeked = 0;
    if (sends_messages(transfer->shape) && transfer->header)
        moved = extend_last_message(transfer);
    else
        transfer->done = (only_peeks(transfer) ? 0 : transfer->done) + moved;
    return moved > 0 && (moved >= transfer->step || ends_only_by_signal ||
                         procfs_signals(transfer->id).deliverable != 0);
}

int transfer_extra_signal(const struct transfer *transfer, int64_t result)
{
    if (result == -EFBIG)
        return SIGXFSZ;
    return result == -EPIPE && transfer->medium > MEDIUM_PIPE ? SIGPIPE : 0;
}

bool transfer_took_error(const struct transfer *transfer, int64_t result)
{
    return transfer->medium == MEDIUM_TCP && result < 0 && result != -EAGAIN && result != -EFAULT &&
           result != -EPIPE;
}

bool transfer_is_continued_by(const struct transfer *transfer, const struct system_call *call)
{
    const struct transfer_shape *shape = shape_of(call->number);

    return shape && shape->descriptor != NONE &&
           (int)call->arguments[shape->descriptor] ==
               (int)argument(transfer, transfer->shape->descriptor);
}
