#pragma once

#include <optional>
#include <string>
#include <string_view>

// Who may ask the server.
namespace perfgap::serve {

// 128 random bits, fit for an address.
std::string random_token();

// Takes as long wherever the two differ.
bool is_token(std::string_view given, std::string_view token);

// Whether the headers name loopback, as the server and as the page that asks. A tunnel may end on any port.
bool is_from_own_page(std::string_view host, std::optional<std::string_view> origin);

// Whether a process of our user holds the other end of this connection on 127.0.0.1.
bool is_from_own_user(int their_port, int our_port);

}  // namespace perfgap::serve
