#include "serve/requests.h"

#include <nlohmann/json.hpp>

#include <mutex>

#include "os/waiting.h"
#include "report/json_writer.h"

namespace perfgap::serve {
namespace {

constexpr char open_mark = 'o', prepare_mark = 'p', answer_mark = 'a';

Question parse_question(std::string_view text) {
    const auto is_shallow = [](int depth, auto&&...) {
        return depth <= 2 ? true : throw UsageError("nested too deep");
    };
    try {
        const auto json = nlohmann::json::parse(text, is_shallow);
        return {json.at("words").get<std::vector<std::string>>(), json.value("figures", false)};
    } catch (const std::exception&) {
        throw UsageError(R"(a question is JSON such as {{"words": ["heap", "summary", "app.hprof"]}})");
    }
}

std::string open_with_progress(const Library& library, const std::string& file, const ReplyTaker& reply) {
    std::mutex lock;
    double next_time = 0;
    return library.open(file, [&](std::string_view stage, double done) {
        const std::lock_guard held(lock);
        if (os::now() < next_time) return;
        next_time = os::now() + 0.05;
        report::JsonWriter json;
        json.open('{').key("stage").string(stage).key("done").value(done).close('}');
        reply({Reply::in_progress, json.finish()});
    });
}

}  // namespace

std::string request_to_open(const std::string& file) { return open_mark + file; }
std::string request_to_prepare(const std::string& file) { return prepare_mark + file; }
std::string request_to_answer(std::string_view json_of_question) { return answer_mark + std::string(json_of_question); }

void carry_out(const Library& library, const std::string& request, const ReplyTaker& reply) {
    constexpr int forbidden = 403, unprocessable = 422;
    const std::string rest = request.substr(1);
    try {
        if (request.front() == open_mark) return reply({.json = open_with_progress(library, rest, reply)});
        if (request.front() == answer_mark) return reply({.json = library.answer(parse_question(rest))});
        library.prepare(rest);
        reply({});
    } catch (const Refusal& refusal) {
        reply(error_reply(forbidden, refusal.what()));
    } catch (const UsageError& error) {
        reply(error_reply(HTTP_BADREQUEST, error.what()));
    } catch (const std::bad_alloc&) {
        reply(error_reply(HTTP_INTERNAL, "out of memory"));
    } catch (const std::exception& error) {
        reply(error_reply(unprocessable, error.what()));
    }
}

}  // namespace perfgap::serve
