#include "causes/waiting/handlers.h"

#include <re2/re2.h>

#include <optional>

namespace perfgap::causes {

std::vector<bool> stacks_in_handlers(const profile::Profile& profile) {
    static const RE2 handler(
        R"((javax|jakarta)\.servlet\.http\.HttpServlet\.service|org\.apache\.catalina\.connector\.CoyoteAdapter\.service)"
        R"(|org\.eclipse\.jetty\.server\.Server\.handle|io\.undertow\.server\.Connectors\.executeRootHandler)"
        R"(|com\.sun\.net\.httpserver\.Filter\$Chain\.doFilter|io\.helidon\.webserver\.http\.HttpRouting\w*\.route)"
        R"(|org\.glassfish\.grizzly\.http\.server\.HttpHandler\$\d\.run|io\.grpc\.stub\.ServerCalls\$.*\.onHalfClose)"
        R"(|org\.apache\.thrift\.TBaseProcessor\.process)"
        R"(|Puma::(Request|Server|Response)#handle_request|(Unicorn|Pitchfork)::HttpServer#process_client)"
        R"(|WEBrick::HTTPServer#service|Rails::Engine#call|Sinatra::Base#call|Protocol::Rack::Adapter::\w+#call)"
        R"(|PhusionPassenger::Rack::ThreadHandlerExtension#process_request)");
    std::vector<std::optional<bool>> by_symbol(profile.names.size());
    std::vector<bool> stacks(profile.stacks.size());
    for (size_t node = 1; node < stacks.size(); ++node) {
        const NameId symbol = profile.frame(profile.stacks[node].frame).symbol;
        std::optional<bool>& is_handler = by_symbol[index_of(symbol)];
        if (!is_handler) is_handler = RE2::FullMatch(profile.names[symbol], handler);
        stacks[node] = *is_handler || stacks[index_of(profile.stacks[node].caller)];
    }
    return stacks;
}

}  // namespace perfgap::causes
