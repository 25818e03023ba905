/* What the kernel's tables say of a socket, in the network namespace of the thread that has it. */
#ifndef TPROF_SAMPLER_WAITS_SOCKETS_H
#define TPROF_SAMPLER_WAITS_SOCKETS_H

#include "base/map.h"
#include "sampler/proc/procfs.h"

enum socket_role { SOCKET_CLIENT, SOCKET_ACCEPTED, SOCKET_LISTENER };

struct socket_facts {
    bool is_unix;
    bool may_change; /* it can be connected again */
    enum socket_role role;
    char address[112]; /* the peer's, or a listener's own; empty where there is none */
    uint16_t port;
    uint64_t peer; /* the inode at the other end of a Unix socket without a path, or zero */
};

/* The rows of the last table that was read. Zeroed, it is empty. */
struct socket_table {
    ARRAY(struct internet_socket) rows;
    struct map by_inode, listening_ports;
    bool may_change;
    struct buffer text;
};

/* From the last table, which is quick. */
bool sockets_recall(const struct socket_table *table, uint64_t inode, struct socket_facts *facts);

/* Reads the table that the socket behind this link is in, which takes a millisecond or more. */
bool sockets_look_up(struct socket_table *table, struct task_id id, int descriptor, uint64_t inode,
                     struct socket_facts *facts);

void sockets_free(struct socket_table *table);

#endif
