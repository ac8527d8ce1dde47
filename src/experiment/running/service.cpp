#include "experiment/running/service.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/units.h"
#include "os/net.h"
#include "os/waiting.h"

namespace perfgap::experiment {
namespace {

constexpr double default_ready_timeout = 120;
constexpr double shutdown_seconds = 10;
constexpr size_t log_mark_size = 4096, log_read_size = 1 << 20;

// Empty if the file does not exist.
std::string read_at(const Path& path, uintmax_t offset, size_t size) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::string bytes(file ? size : 0, '\0');
    bytes.resize(std::max<ssize_t>(pread(file.get(), bytes.data(), bytes.size(), offset), 0));
    return bytes;
}

}  // namespace

Service::Service(std::string role, const Program& program, Context context)
    : role_(std::move(role)), program_(program), context_(std::move(context)) {
    if (context_.placeholders.contains("port")) port_ = std::stoi(context_.placeholders.at("port"));
    constexpr double closing_seconds = 1;  // for the launch before this one
    if (program.port != 0 && !os::wait_until([&] { return !os::port_is_open(port_); }, closing_seconds)) {
        throw Error("{} cannot start: port {} is already in use; stop what listens there, or use another", role_,
                    port_);
    }
    if (!program.ready.log_file.empty()) {
        log_file_ = Path(context_.directory) / context_.expand(program.ready.log_file);
        std::error_code missing;
        old_log_size_ = std::filesystem::file_size(log_file_, missing);
        if (missing) old_log_size_ = 0;
        log_written_ = std::filesystem::last_write_time(log_file_, missing);
        log_mark_ = read_at(log_file_, 0, std::min<uintmax_t>(old_log_size_, log_mark_size));
    }
    job_ = std::make_unique<Job>(role_, program.command, context_);
    job_->start();
    ready_at_ = std::async(std::launch::async, &Service::watch, this);
}

double Service::watch() {
    const double began = os::now();
    for (bool is_last = false; !is_last;) {
        is_last = !is_wanted_;
        if (is_ready()) return os::now();
        std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp((os::now() - began) / 200, 0.002, 0.05)));
    }
    return 0;
}

// What earlier launches left in the file must not count, whether this one appends to it or starts it anew.
std::string Service::new_log_text() {
    std::error_code missing;
    const uintmax_t size = std::filesystem::file_size(log_file_, missing);
    const auto written = std::filesystem::last_write_time(log_file_, missing);
    if (missing) return {};
    const bool rewritten = size < old_log_size_ || (size == old_log_size_ && written != log_written_) ||
                           read_at(log_file_, 0, log_mark_.size()) != log_mark_;
    if (rewritten) {
        old_log_size_ = 0;
        log_mark_.clear();
    }
    return read_at(log_file_, std::max(old_log_size_, size - std::min<uintmax_t>(size, log_read_size)), log_read_size);
}

bool Service::is_ready() {
    const Readiness& ready = program_.ready;
    if (!ready.log.empty() && !logged_) {
        logged_ = log_matches(log_file_.empty() ? job_->output() : new_log_text(), context_.expand(ready.log));
        if (!logged_) return false;
    }
    if (ready.url.empty()) return logged_ || port_ == 0 || os::port_is_open(port_);
    last_status_ = os::http_status(*os::find_url(context_.expand(ready.url)));
    return last_status_ && *last_status_ >= 200 && *last_status_ < 400;
}

std::string Service::awaited() const {
    const Readiness& ready = program_.ready;
    if (!ready.log.empty() && !logged_) return fmt::format("it never logged '{}'", ready.log);
    if (ready.url.empty()) return fmt::format("it never opened port {}", port_);
    const std::string url = context_.redactor->output(context_.expand(ready.url));
    return last_status_ ? fmt::format("{} answered with status {}", url, *last_status_) : url + " never answered";
}

double Service::wait_until_ready() {
    const double limit = program_.ready.timeout.value_or(context_.timeout.value_or(default_ready_timeout));
    const auto has_failed = [this] {
        const os::TreeState state = job_->state();
        return state.wait_status != 0 || (state.ended && !out_of_sight());
    };
    os::wait_until(
        [&] { return has_failed() || ready_at_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; },
        limit);
    is_wanted_ = false;
    if (const double time = ready_at_.get(); time > 0) return time;
    if (has_failed())
        throw job_->failure(
            fmt::format("{} before it was ready: {}", os::describe_exit(job_->state().wait_status), awaited()));
    throw job_->failure(fmt::format("was not ready after {}: {}; if it needs longer, raise --ready-timeout",
                                    format_seconds(limit), awaited()));
}

bool Service::out_of_sight() const {
    const os::TreeState state = job_->state();
    return !program_.stop.empty() && state.ended && state.wait_status == 0;
}

void Service::check_alive() const {
    const os::TreeState state = job_->state();
    if (state.wait_status != 0) throw job_->failure(os::describe_exit(state.wait_status) + " while it was in use");
    if (state.ended && !out_of_sight()) throw job_->failure("ended while it was in use");
}

void Service::stop(const Context& context) {
    is_wanted_ = false;
    if (!program_.stop.empty()) {
        Job("the stop command of " + role_, program_.stop, context).run();
        os::wait_until([this] { return job_->state().ended; }, shutdown_seconds);
    }
    job_->stop(shutdown_seconds);
}

}  // namespace perfgap::experiment
