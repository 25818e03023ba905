#include "sampler/waits/sockets.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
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
static uint64_t ask_for_peer(uint64_t inode)
{
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = AF_UNIX,
                  .udiag_ino = (uint32_t)inode,
                  .udiag_show = UDIAG_SHOW_PEER,
                  .udiag_cookie = {UINT32_MAX, UINT32_MAX}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        struct rtattr attribute;
        uint32_t peer;
    } reply = {0};
    const int diagnosis =
        socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);

    if (diagnosis < 0)
        return 0;
    if (send(diagnosis, &request, sizeof request, 0) == sizeof request)
        recv(diagnosis, &reply, sizeof reply, 0);
    close(diagnosis);
    return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                   reply.attribute.rta_type == UNIX_DIAG_PEER
               ? reply.peer
               : 0;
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
    if (!socket.path[0] && (facts->peer = ask_for_peer(inode)))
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
