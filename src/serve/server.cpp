#include "serve/server.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nlohmann/json.hpp>

#include <csignal>

#include "report/json_writer.h"
#include "report/view.h"
#include "serve/access.h"
#include "serve/requests.h"

namespace perfgap::serve {
namespace {

constexpr ssize_t most_header_bytes = 16 << 10, most_body_bytes = 64 << 10;
constexpr int see_other = 303, refused = 403, cancelled = 499;

void send(evhttp_request* request, int status, std::string_view body, const char* type) {
    evkeyvalq* headers = evhttp_request_get_output_headers(request);
    for (const auto& [name, value] : {std::pair{"Content-Type", type},
                                      {"Cache-Control", "no-store"},
                                      {"Content-Security-Policy", "frame-ancestors 'none'"},
                                      {"Cross-Origin-Opener-Policy", "same-origin"},
                                      {"Cross-Origin-Resource-Policy", "same-origin"},
                                      {"Referrer-Policy", "same-origin"},
                                      {"X-Content-Type-Options", "nosniff"}}) {
        evhttp_add_header(headers, name, value);
    }
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
    evhttp_send_reply(request, status, nullptr, nullptr);
}

void send(evhttp_request* request, const Reply& reply) { send(request, reply.status, reply.json, "application/json"); }

std::optional<std::string_view> header_of(evhttp_request* request, const char* name) {
    const char* value = evhttp_find_header(evhttp_request_get_input_headers(request), name);
    return value == nullptr ? std::nullopt : std::optional<std::string_view>(value);
}

std::string body_of(evhttp_request* request) {
    evbuffer* input = evhttp_request_get_input_buffer(request);
    std::string body(evbuffer_get_length(input), '\0');
    evbuffer_remove(input, body.data(), body.size());
    return body;
}

int socket_of(evhttp_request* request) {
    return bufferevent_getfd(evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
}

class Server {
public:
    Server(const Library& library, const ServerEvents& events) : library_(library), events_(events) {}

    bool run(int wanted_port) {
        listen(wanted_port);
        std::vector<Owned<event>> stops;
        const auto stop = [](int, short, void* loop) { event_base_loopbreak(static_cast<event_base*>(loop)); };
        for (const int signal : {SIGINT, SIGTERM, SIGHUP})
            evsignal_add(stops.emplace_back(evsignal_new(loop_.get(), signal, stop, loop_.get())).get(), nullptr);
        const std::string origin = fmt::format("http://127.0.0.1:{}", port_);
        events_.listening({port_, fmt::format("{}/{}/", origin, token_), fmt::format("{}/{}", origin, ticket_)});
        std::signal(SIGPIPE, SIG_IGN);
        open_file(0);
        event_base_dispatch(loop_.get());
        while (!questions_.empty()) withdraw(questions_.front());
        return !has_nothing_to_serve();
    }

private:
    // A request that waits for its answer. The page withdraws it by closing the connection.
    struct OpenQuestion {
        Server* server = nullptr;
        evhttp_request* request = nullptr;
        Workers::JobId job = 0;
        Owned<event> hang_up;
    };

    void listen(int wanted_port) {
        evhttp_set_max_headers_size(http_.get(), most_header_bytes);
        evhttp_set_max_body_size(http_.get(), most_body_bytes);
        evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_POST);
        const auto on_request = [](evhttp_request* request, void* self) {
            try {
                static_cast<Server*>(self)->route(request);
            } catch (const std::exception& error) {
                send(request, error_reply(HTTP_INTERNAL, error.what()));
            }
        };
        evhttp_set_gencb(http_.get(), on_request, this);
        evhttp_bound_socket* bound = evhttp_bind_socket_with_handle(http_.get(), "127.0.0.1", wanted_port);
        if (bound == nullptr) throw_errno("cannot listen on port {}", wanted_port);
        const int listener = evhttp_bound_socket_get_fd(bound), at_once = 1;
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &at_once, sizeof at_once);  // connections inherit it
        sockaddr_in address{};
        socklen_t size = sizeof address;
        getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
        port_ = ntohs(address.sin_port);
    }

    // One after the other, since an index takes all CPUs and much memory.
    void open_file(size_t index) {
        if (has_nothing_to_serve()) event_base_loopbreak(loop_.get());
        if (index == states_.size()) return prepare_file(0);
        workers_.submit(request_to_open(library_.files[index]), [this, index](Reply reply) {
            const int status = (states_[index] = std::move(reply)).status;
            if (status == Reply::in_progress) return;
            if (status != HTTP_OK) events_.cannot_open(nlohmann::json::parse(states_[index].json).value("error", ""));
            open_file(index + 1);
        });
    }

    void prepare_file(size_t index) {
        while (index < states_.size() && states_[index].status != HTTP_OK) ++index;
        if (index == states_.size()) return;
        workers_.submit(request_to_prepare(library_.files[index]),
                        [this, index](const Reply&) { prepare_file(index + 1); });
    }

    bool has_nothing_to_serve() const {
        return std::ranges::all_of(states_, [](const Reply& state) { return state.status > HTTP_OK; });
    }

    void warm_up() const {
        for (size_t i = 0; i < states_.size(); ++i) {
            if (states_[i].status == HTTP_OK) carry_out(library_, request_to_open(library_.files[i]), [](auto&&) {});
        }
    }

    void route(evhttp_request* request) {
        constexpr auto text = "text/plain; charset=utf-8";
        if (!is_from_own_page(header_of(request, "Host").value_or(""), header_of(request, "Origin")))
            return send(request, refused, "perfgap answers only its own page, at localhost or 127.0.0.1.\n", text);
        const std::string_view path = evhttp_request_get_uri(request);
        const size_t end_of_token = std::min(path.find('/', 1), path.size());
        const std::string_view token = path.substr(0, end_of_token).substr(path.starts_with('/') ? 1 : 0);
        const std::string_view rest = path.substr(end_of_token);
        const bool has_token = is_token(token, token_);
        if (rest.empty() && (has_token || (is_token(token, ticket_) && comes_from_own_user(request)))) {
            evhttp_add_header(evhttp_request_get_output_headers(request), "Location", ('/' + token_ + '/').c_str());
            return send(request, see_other, "", text);
        }
        if (!has_token) return send(request, refused, "Use the whole address that `perfgap open` printed.\n", text);
        if (evhttp_request_get_command(request) == EVHTTP_REQ_POST) {
            if (rest == "/answer") return ask(request, request_to_answer(body_of(request)));
            if (rest == "/open") return ask(request, request_to_open(body_of(request)));
        } else if (rest == "/") {
            return send(request, HTTP_OK, report::explorer_page(), "text/html; charset=utf-8");
        } else if (rest == "/files") {
            return send(request, {.json = files_as_json()});
        }
        send(request, HTTP_NOTFOUND, "There is nothing at this address.\n", text);
    }

    bool comes_from_own_user(evhttp_request* request) const {
        const sockaddr* peer = evhttp_connection_get_addr(evhttp_request_get_connection(request));
        return is_from_own_user(ntohs(reinterpret_cast<const sockaddr_in*>(peer)->sin_port), port_);
    }

    std::string files_as_json() const {
        std::vector<std::string> files;
        files.reserve(states_.size());
        for (size_t i = 0; i < states_.size(); ++i) {
            files.push_back(fmt::format(R"({{"name":{},"state":{}}})",
                                        report::JsonWriter().string(library_.files[i]).finish(), states_[i].json));
        }
        return fmt::format("[{}]", fmt::join(files, ","));
    }

    void ask(evhttp_request* request, std::string for_worker) {
        OpenQuestion& question = questions_.emplace_back(OpenQuestion{this, request});
        const auto on_hang_up = [](int, short, void* open) {
            static_cast<OpenQuestion*>(open)->server->withdraw(*static_cast<OpenQuestion*>(open));
        };
        question.hang_up.reset(event_new(loop_.get(), socket_of(request), EV_READ, on_hang_up, &question));
        event_add(question.hang_up.get(), nullptr);
        question.job = workers_.submit(std::move(for_worker), [this, &question](const Reply& reply) {
            if (reply.status != Reply::in_progress) close(question, reply);
        });
    }

    void withdraw(OpenQuestion& question) {
        workers_.cancel(question.job);
        close(question, error_reply(cancelled, "the query was cancelled"));
    }

    void close(OpenQuestion& question, const Reply& reply) {
        evhttp_request* request = question.request;
        questions_.remove_if([&question](const OpenQuestion& other) { return &other == &question; });
        send(request, reply);
    }

    const Library& library_;
    const ServerEvents& events_;
    const std::string token_ = random_token(), ticket_ = random_token();
    int port_ = 0;
    std::vector<Reply> states_{library_.files.size(), {Reply::in_progress, R"({"stage":"waiting","done":0})"}};
    Owned<event_base> loop_{event_base_new()};
    Owned<evhttp> http_{evhttp_new(loop_.get())};
    std::list<OpenQuestion> questions_;
    Workers workers_{
        *loop_,
        {.warm_up = [this] { warm_up(); },
         .answer = [this](const auto& request, const auto& reply) { carry_out(library_, request, reply); }}};
};

}  // namespace

bool serve(const Library& library, int port, const ServerEvents& events) { return Server(library, events).run(port); }

}  // namespace perfgap::serve
