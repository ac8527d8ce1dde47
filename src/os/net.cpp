#include "os/net.h"

#include <netdb.h>
#include <netinet/in.h>
#include <re2/re2.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"

namespace perfgap::os {
namespace {

// A connection to an unused local port can be given that very port as its source, and then succeeds.
bool connected_to_itself(int socket, const addrinfo& peer) {
    sockaddr_storage own{};
    socklen_t size = sizeof own;
    getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size);
    return size == peer.ai_addrlen && std::memcmp(&own, peer.ai_addr, size) == 0;
}

Descriptor connect_to(const std::string& host, int port) {
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0) return {};
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
    for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
        Descriptor connection(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
        const timeval patience{.tv_sec = 5};
        setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        if (connect(connection.get(), address->ai_addr, address->ai_addrlen) != 0) continue;
        if (!connected_to_itself(connection.get(), *address)) return connection;
        const linger at_once{.l_onoff = 1};  // or TIME_WAIT would keep the server from its port
        setsockopt(connection.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    }
    return {};
}

}  // namespace

bool Url::is_loopback() const { return host == "localhost" || host == "::1" || host.starts_with("127."); }

std::optional<Url> find_url(const std::string& text) {
    static const RE2 pattern(
        R"((https?)://(?:[^\s/]*@)?(?:\[([\da-fA-F:]+)\]|([\w.-]+))(?::(\d{1,5}))?([/?][^\s#]*)?)");
    Url url;
    std::string ipv6, port;
    if (!RE2::PartialMatch(text, pattern, &url.scheme, &ipv6, &url.host, &port, &url.path)) return std::nullopt;
    url.host += ipv6;
    url.port = port.empty() ? (url.scheme == "http" ? 80 : 443) : std::stoi(port);
    if (!url.path.starts_with('/')) url.path.insert(0, "/");
    return url;
}

int free_port() {
    // The program that was given a port may not have opened it yet.
    static std::array<int, 64> recent{};
    static size_t calls = 0;
    for (size_t attempt = 0; attempt <= recent.size(); ++attempt) {
        const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
        sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        auto* generic = reinterpret_cast<sockaddr*>(&address);
        socklen_t size = sizeof address;
        if (bind(probe.get(), generic, size) != 0 || getsockname(probe.get(), generic, &size) != 0) {
            throw_errno("cannot find a free port");
        }
        const int port = ntohs(address.sin_port);
        if (std::ranges::find(recent, port) == recent.end()) return recent[calls++ % recent.size()] = port;
    }
    throw Error("cannot find a free port");
}

bool port_is_open(int port) { return connect_to("127.0.0.1", port) || connect_to("::1", port); }

std::optional<int> http_status(const Url& url) {
    const Descriptor connection = connect_to(url.host, url.port);
    if (!connection) return std::nullopt;
    const std::string host = url.host.find(':') == std::string::npos ? url.host : fmt::format("[{}]", url.host);
    const std::string request =
        fmt::format("GET {} HTTP/1.1\r\nHost: {}:{}\r\nConnection: close\r\n\r\n", url.path, host, url.port);
    send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL);
    std::string start(std::string_view("HTTP/1.1 200").size(), ' ');
    recv(connection.get(), start.data(), start.size(), MSG_WAITALL);
    static const RE2 status_line(R"(HTTP/1\.\d (\d{3}))");
    int status = 0;
    return RE2::FullMatch(start, status_line, &status) ? std::optional(status) : std::nullopt;
}

std::pair<Descriptor, Descriptor> connected_sockets(int type) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot create a socket");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace perfgap::os
