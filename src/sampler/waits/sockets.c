#include "sampler/waits/sockets.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

struct endpoint {
    uint32_t words[4];
    uint16_t port;
    bool is_long;
};

struct internet_socket {
    struct endpoint own, peer;
};

/* TCP and UDP */

/* "0100007F:1538": the words of the address as this machine holds them, and the port. */
static struct endpoint take_endpoint(struct span *line)
{
    struct endpoint endpoint = {0};
    struct span word, address;
    uint64_t number = 0;

    if (!span_take_word(line, &word) || !span_take_until(&word, ':', &address))
        return endpoint;
    endpoint.is_long = address.length > 8;
    for (size_t i = 0; i < COUNT_OF(endpoint.words); i++) {
        struct span digits = span_head(span_skip(address, 8 * i), 8);
        endpoint.words[i] = span_take_unsigned(&digits, 16, &number) ? (uint32_t)number : 0;
    }
    endpoint.port = span_take_unsigned(&word, 16, &number) ? (uint16_t)number : 0;
    return endpoint;
}

/* Lines of "N: OWN PEER STATE QUEUES TIMER RETRANSMITS USER TIMEOUT INODE ...". */
static void read_table(struct socket_table *table, struct task_id id, const char *name)
{
    enum { COLUMNS_BEFORE_INODE = 6 };

    table->rows.count = 0;
    map_free(&table->by_inode);
    map_free(&table->listening_ports);
    table->may_change = strstr(name, "udp");
    procfs_load(id, name, &table->text);
    for (struct span rest = buffer_span(&table->text), line, word;
         span_take_until(&rest, '\n', &line);) {
        struct internet_socket socket;

        span_take_word(&line, &word);
        socket.own = take_endpoint(&line);
        socket.peer = take_endpoint(&line);
        for (int i = 0; i < COLUMNS_BEFORE_INODE; i++)
            span_take_word(&line, &word);

        const uint64_t inode = procfs_take_number(&line);
        if (inode == 0)
            continue;
        if (socket.peer.port == 0)
            *map_slot(&table->listening_ports, socket.own.port) = 0;
        *map_slot(&table->by_inode, inode) = table->rows.count;
        ARRAY_PUSH(&table->rows, socket);
    }
}

static void write_address(const struct endpoint *endpoint, struct socket_facts *facts)
{
    struct in6_addr address;
    char text[INET6_ADDRSTRLEN];

    memcpy(&address, endpoint->words, sizeof address);
    if (endpoint->is_long && !IN6_IS_ADDR_V4MAPPED(&address))
        snprintf(facts->address, sizeof facts->address, "[%s]",
                 inet_ntop(AF_INET6, &address, text, sizeof text));
    else
        inet_ntop(AF_INET, &endpoint->words[endpoint->is_long ? 3 : 0], facts->address,
                  sizeof facts->address);
    facts->port = endpoint->port;
}

bool sockets_recall(const struct socket_table *table, uint64_t inode, struct socket_facts *facts)
{
    const uint32_t row = map_get(&table->by_inode, inode);

    if (row == NO_INDEX)
        return false;

    const struct internet_socket *socket = &table->rows.items[row];
    *facts = (struct socket_facts){
        .may_change = table->may_change,
        .role = socket->peer.port == 0                                           ? SOCKET_LISTENER
                : map_get(&table->listening_ports, socket->own.port) != NO_INDEX ? SOCKET_ACCEPTED
                                                                                 : SOCKET_CLIENT};
    write_address(facts->role == SOCKET_LISTENER ? &socket->own : &socket->peer, facts);
    return true;
}

/* Unix sockets */

/* Only sock_diag tells a socket's peer, and only within tprof's own network namespace. */
static void diagnose(const struct unix_diag_req *question, uint16_t flags, struct buffer *replies)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | flags},
                 *question};
    const int diagnosis =
        socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    char part[32 << 10];

    if (diagnosis < 0)
        return;
    request.body.sdiag_family = AF_UNIX;
    request.body.udiag_cookie[0] = request.body.udiag_cookie[1] = UINT32_MAX;
    send(diagnosis, &request, sizeof request, 0);
    for (ssize_t size; (size = recv(diagnosis, part, sizeof part, 0)) > 0;)
        buffer_add(replies, (struct span){part, (size_t)size});
    close(diagnosis);
}

struct unix_reply {
    struct nlmsghdr header;
    struct unix_diag_msg socket;
    struct rtattr attribute; /* the one that was asked for comes first */
};

/* Gives the socket that the next reply is about, and the inodes in its attribute of this type. */
static bool take_reply(struct span *replies, uint16_t type, uint32_t *socket, struct span *inodes)
{
    struct unix_reply reply;

    if (replies->length < sizeof reply)
        return false;
    memcpy(&reply, replies->data, sizeof reply);
    *socket = reply.socket.udiag_ino;
    *inodes = span_head(span_skip(*replies, sizeof reply),
                        reply.attribute.rta_type == type ? RTA_PAYLOAD(&reply.attribute) : 0);
    *replies = span_skip(*replies, NLMSG_ALIGN(reply.header.nlmsg_len));
    return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
}

static bool take_inode(struct span *inodes, uint32_t *inode)
{
    if (inodes->length < sizeof *inode)
        return false;
    memcpy(inode, inodes->data, sizeof *inode);
    *inodes = span_skip(*inodes, sizeof *inode);
    return true;
}

static uint32_t ask_for_peer(uint32_t inode)
{
    struct buffer replies = {0};
    struct span inodes;
    uint32_t socket, peer = 0;

    diagnose(&(struct unix_diag_req){.udiag_ino = inode, .udiag_show = UDIAG_SHOW_PEER}, 0,
             &replies);
    if (take_reply(&(struct span){replies.data, replies.length}, UNIX_DIAG_PEER, &socket, &inodes))
        take_inode(&inodes, &peer);
    buffer_free(&replies);
    return peer;
}

/* A connection has no peer until it is accepted. So long, it is in the backlog of a listener. */
static uint32_t ask_for_listener(uint32_t inode)
{
    struct buffer replies = {0};
    struct span backlog;
    uint32_t listener, client, found = 0;

    diagnose(
        &(struct unix_diag_req){.udiag_states = 1U << TCP_LISTEN, .udiag_show = UDIAG_SHOW_ICONS},
        NLM_F_DUMP, &replies);
    for (struct span rest = buffer_span(&replies);
         !found && take_reply(&rest, UNIX_DIAG_ICONS, &listener, &backlog);)
        while (!found && take_inode(&backlog, &client))
            found = client == inode ? listener : 0;
    buffer_free(&replies);
    return found;
}

/* It may be accepted between two questions. */
static uint32_t find_other_end(uint32_t inode)
{
    uint32_t other = ask_for_peer(inode);

    if (other == 0)
        other = ask_for_listener(inode);
    return other ? other : ask_for_peer(inode);
}

/* The end that was accepted has the listener's path, and the client's end has none. */
static bool look_up_unix(struct task_id id, uint64_t inode, struct socket_facts *facts)
{
    struct unix_socket socket;

    if (!procfs_unix_socket(id, inode, &socket))
        return false;
    *facts = (struct socket_facts){.is_unix = true,
                                   .role = socket.is_listening ? SOCKET_LISTENER
                                           : socket.path[0]    ? SOCKET_ACCEPTED
                                                               : SOCKET_CLIENT};
    if (!socket.path[0] && (facts->peer = find_other_end((uint32_t)inode)))
        procfs_unix_socket(id, facts->peer, &socket);
    snprintf(facts->address, sizeof facts->address, "%s", socket.path);
    return true;
}

bool sockets_look_up(struct socket_table *table, struct task_id id, int descriptor, uint64_t inode,
                     struct socket_facts *facts)
{
    static const struct {
        const char *protocol, *file;
    } tables[] = {
        {"TCP", "net/tcp"}, {"TCPv6", "net/tcp6"}, {"UDP", "net/udp"}, {"UDPv6", "net/udp6"}};
    const struct socket_protocol protocol = procfs_socket_protocol(id, descriptor);

    if (span_starts_with(span_of(protocol.name), "UNIX"))
        return look_up_unix(id, inode, facts);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (strcmp(protocol.name, tables[i].protocol) == 0) {
            read_table(table, id, tables[i].file);
            return sockets_recall(table, inode, facts);
        }
    }
    *facts = (struct socket_facts){.role = SOCKET_LISTENER};
    snprintf(facts->address, sizeof facts->address, "%s", protocol.name);
    return protocol.name[0];
}

void sockets_free(struct socket_table *table)
{
    ARRAY_FREE(&table->rows);
    map_free(&table->by_inode);
    map_free(&table->listening_ports);
    buffer_free(&table->text);
}
