#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/open/explorer.h"
#include "cli/output.h"
#include "serve/server.h"

namespace perfgap::cli {
namespace {

struct OpenOptions {
    std::vector<std::string> files;
    int port = 0;
    bool no_browser = false;
};

int parse_port(const std::string& text) {
    const int port = parse_count(text);
    if (port > UINT16_MAX) throw UsageError("'{}' is not a port", text);
    return port;
}

// Without a display, xdg-open would start a text browser in our terminal.
bool start_browser(std::string address) {
    std::string program(environment("BROWSER"));
    if (program.empty() && environment("DISPLAY").empty() && environment("WAYLAND_DISPLAY").empty()) return false;
    if (program.empty()) program = "xdg-open";
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        posix_spawn_file_actions_addopen(&quiet, stream, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t apart;  // or Ctrl-C would also close the browser
    posix_spawnattr_init(&apart);
    posix_spawnattr_setflags(&apart, POSIX_SPAWN_SETSID);
    const std::array<char*, 3> arguments{program.data(), address.data(), nullptr};
    const int error = posix_spawnp(nullptr, program.c_str(), &quiet, &apart, arguments.data(), environ);
    posix_spawnattr_destroy(&apart);
    posix_spawn_file_actions_destroy(&quiet);
    return error == 0;
}

void announce(const serve::Addresses& addresses, const OpenOptions& options) {
    write_all(STDOUT_FILENO, addresses.page + '\n', "standard output");
    if (options.no_browser || !start_browser(addresses.for_browser)) {
        tell_user(fmt::format(
            "Open this address in a browser. From another machine, first run: ssh -L {0}:127.0.0.1:{0} HOST",
            addresses.port));
    }
    tell_user("Whoever has the address can read all that the files hold. Ctrl-C stops the server.");
}

int run_open(const OpenOptions& options) {
    if (options.files.empty()) throw UsageError("name a heap dump, a profile or a run directory");
    std::vector<std::string> files;
    for (const std::string& name : options.files) {
        if (name == "-") throw UsageError("standard input cannot be opened; save it in a file and open that");
        const std::string file = name.starts_with('-') ? "./" + name : name;
        if (std::ranges::count(files, file) == 0) files.push_back(file);
    }
    Explorer explorer(files);
    const serve::Library library{files, std::bind_front(&Explorer::open, &explorer),
                                 std::bind_front(&Explorer::answer, &explorer),
                                 std::bind_front(&Explorer::prepare, &explorer)};
    const serve::ServerEvents events{[&](const serve::Addresses& addresses) { announce(addresses, options); },
                                     [](const std::string& message) { tell_user("perfgap: " + message); }};
    return serve::serve(library, options.port, events) ? 0 : 1;
}

}  // namespace

void add_open(Command& root) {
    const auto options = std::make_shared<OpenOptions>();
    root.subcommand("open", "Explore heap dumps, profiles and comparisons in a browser")
        .arguments("FILE", options->files, "Heap dumps, recordings, other tools' profiles, or run directories")
        .option("--port", "N", "The port on 127.0.0.1 (default: any free one)", parsed(options->port, parse_port))
        .flag("--no-browser", "Only print the address", options->no_browser)
        .action([options] { return run_open(*options); });
}

}  // namespace perfgap::cli
