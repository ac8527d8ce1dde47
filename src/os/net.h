#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/file.h"

namespace perfgap::os {

struct Url {
    std::string scheme, host;
    int port = 0;
    std::string path;

    bool is_loopback() const;
};

// The first http or https URL in the text.
std::optional<Url> find_url(const std::string& text);

// A TCP port that nothing uses, and that no recent call has returned.
int free_port();

// Whether something listens on the port on loopback, by IPv4 or IPv6.
bool port_is_open(int port);

// The status of the answer to a GET, if one comes within a few seconds. Plain HTTP only.
std::optional<int> http_status(const Url& url);

std::pair<Descriptor, Descriptor> connected_sockets(int type);

}  // namespace perfgap::os
