#pragma once

#include "serve/library.h"

namespace perfgap::serve {

struct Addresses {
    int port = 0;
    std::string page;  // with the token
    // Leads to the page, but only for this user's processes. Other users can read a browser's command line.
    std::string for_browser;
};

struct ServerEvents {
    std::function<void(const Addresses&)> listening;
    std::function<void(const std::string& message)> cannot_open;  // a file; the server ends if that is all of them
};

// Serves the explorer on 127.0.0.1 until SIGINT, SIGTERM or SIGHUP. Port 0 stands for any free one. Returns false if no
// file could be opened. The process must have no other thread, since workers are forked.
bool serve(const Library& library, int port, const ServerEvents& events);

}  // namespace perfgap::serve
