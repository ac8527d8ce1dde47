#include "serve/access.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <nettle/memops.h>
#include <re2/re2.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "base/file.h"

namespace perfgap::serve {

std::string random_token() {
    std::array<uint8_t, 16> bytes{};
    if (getrandom(bytes.data(), bytes.size(), 0) != std::ssize(bytes)) throw_errno("cannot make a token");
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

bool is_token(std::string_view given, std::string_view token) {
    return given.size() == token.size() && memeql_sec(given.data(), token.data(), token.size()) != 0;
}

bool is_from_own_page(std::string_view host, std::optional<std::string_view> origin) {
    static const RE2 loopback(R"((?i)(?:localhost|127\.0\.0\.1|\[::1\])(?::\d{1,5})?)");
    return RE2::FullMatch(std::string(host), loopback) && (!origin || *origin == fmt::format("http://{}", host));
}

bool is_from_own_user(int their_port, int our_port) {
    // The columns of proc_net(5), from the two addresses of an established connection to its owner.
    const RE2 line(fmt::format(R"( {0:08X}:{1:04X} {0:08X}:{2:04X} 01 \S+ \S+ \S+ +{3} )", htonl(INADDR_LOOPBACK),
                               their_port, our_port, geteuid()));
    return RE2::PartialMatch(read_file("/proc/net/tcp"), line);
}

}  // namespace perfgap::serve
