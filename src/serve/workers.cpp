#include "serve/workers.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "os/net.h"
#include "os/waiting.h"
#include "report/json_writer.h"

namespace perfgap::serve {
namespace {

constexpr size_t most_workers = 8, most_free_workers = 2;
// A new worker must open the files again, so it pays to wait a little for one that has them open.
constexpr double seconds_before_new_worker = 0.3, seconds_before_cancelled_is_killed = 0.5;
constexpr timeval tick{.tv_usec = 25'000};

// Before each request and reply.
struct MessageHead {
    int64_t status = 0;
    uint64_t size = 0;
};

constexpr int channel_of_worker = 3;

void send_reply(const Reply& reply) {
    const MessageHead head{reply.status, reply.json.size()};
    write_all(channel_of_worker, {reinterpret_cast<const char*>(&head), sizeof head}, "the server");
    write_all(channel_of_worker, reply.json, "the server");
}

bool receive(void* bytes, size_t size) {
    return size == 0 || recv(channel_of_worker, bytes, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

[[noreturn]] void work(const Descriptor& channel, const Workers::Duties& duties) noexcept {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(signal, SIG_DFL);
    const int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(channel.get(), channel_of_worker);
    closefrom(channel_of_worker + 1);
    duties.warm_up();
    send_reply({});
    for (MessageHead head; receive(&head, sizeof head);) {
        std::string request(head.size, '\0');
        if (receive(request.data(), request.size())) duties.answer(request, send_reply);
    }
    _exit(0);
}

std::string cause_of_loss(int wait_status) {
    const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    if (signal == SIGBUS) return "a file was cut short while it was being read";
    if (signal == SIGKILL) return "the query was killed, perhaps for lack of memory";
    return fmt::format("the query crashed ({}); a file may have been damaged", strsignal(signal));
}

}  // namespace

Reply error_reply(int status, std::string_view message) {
    return {status, report::JsonWriter().open('{').key("error").string(printable(message, true)).close('}').finish()};
}

Workers::Workers(event_base& loop, Duties duties) : loop_(loop), duties_(std::move(duties)) {
    const auto on_tick = [](int, short, void* self) { static_cast<Workers*>(self)->tidy(); };
    ticker_.reset(evtimer_new(&loop_, on_tick, this));
}

Workers::~Workers() {
    while (!workers_.empty()) end(workers_.front());
}

Workers::JobId Workers::submit(std::string request, ReplyTaker take) {
    waiting_.push_back({++last_id_, std::move(request), std::move(take), os::now()});
    assign_jobs();
    if (evtimer_pending(ticker_.get(), nullptr) == 0) event_active(ticker_.get(), EV_TIMEOUT, 0);
    return last_id_;
}

void Workers::cancel(JobId id) {
    waiting_.remove_if([id](const Job& job) { return job.id == id; });
    for (Worker& worker : workers_) {
        if (worker.job && worker.job->id == id) worker.job = Job{.since = os::now()};
    }
}

void Workers::assign_jobs() {
    workers_.sort([](const Worker& first, const Worker& second) { return first.answers > second.answers; });
    for (Worker& worker : workers_) {
        if (waiting_.empty()) return;
        if (!worker.is_free()) continue;
        const Job& job = worker.job.emplace(std::move(waiting_.front()));
        waiting_.pop_front();
        const MessageHead head{.size = job.request.size()};
        bufferevent_write(worker.channel.get(), &head, sizeof head);
        bufferevent_write(worker.channel.get(), job.request.data(), job.request.size());
    }
}

// Ends the workers that are of no more use and starts one that is needed, again and again while there is work.
void Workers::tidy() {
    size_t free_workers = 0;
    for (auto next = workers_.begin(); next != workers_.end();) {
        Worker& worker = *next++;
        const bool is_stuck =
            worker.job && !worker.job->take && os::now() - worker.job->since > seconds_before_cancelled_is_killed;
        if (is_stuck || (worker.is_free() && ++free_workers > most_free_workers)) end(worker);
    }
    if (!waiting_.empty() && workers_.size() < most_workers && std::ranges::all_of(workers_, &Worker::is_warm) &&
        (workers_.empty() || os::now() - waiting_.front().since > seconds_before_new_worker)) {
        try {
            start_worker();
        } catch (const Error& error) {
            for (const Job& job : std::exchange(waiting_, {})) job.take(error_reply(HTTP_SERVUNAVAIL, error.what()));
        }
    }
    if (!waiting_.empty() || !std::ranges::all_of(workers_, &Worker::is_free)) evtimer_add(ticker_.get(), &tick);
}

void Workers::start_worker() {
    const auto [ours, theirs] = os::connected_sockets(SOCK_STREAM);
    const int kept = fcntl(ours.get(), F_DUPFD_CLOEXEC, 0);
    if (kept < 0) throw_errno("cannot start a worker");
    evutil_make_socket_nonblocking(kept);
    Owned<bufferevent> channel(bufferevent_socket_new(&loop_, kept, BEV_OPT_CLOSE_ON_FREE));
    const pid_t pid = fork();
    if (pid < 0) throw_errno("cannot start a worker");
    if (pid == 0) work(theirs, duties_);

    const auto on_bytes = [](bufferevent*, void* worker) {
        static_cast<Worker*>(worker)->owner->read_replies(*static_cast<Worker*>(worker));
    };
    const auto on_end = [](bufferevent*, short, void* worker) {
        static_cast<Worker*>(worker)->owner->lose(*static_cast<Worker*>(worker));
    };
    Worker& worker = workers_.emplace_back(Worker{this, pid, std::move(channel)});
    bufferevent_setcb(worker.channel.get(), on_bytes, nullptr, on_end, &worker);
    bufferevent_enable(worker.channel.get(), EV_READ);
}

void Workers::read_replies(Worker& worker) {
    evbuffer* input = bufferevent_get_input(worker.channel.get());
    MessageHead head;
    while (evbuffer_copyout(input, &head, sizeof head) == sizeof head &&
           evbuffer_get_length(input) >= sizeof head + head.size) {
        Reply reply{static_cast<int>(head.status), std::string(head.size, '\0')};
        evbuffer_drain(input, sizeof head);
        evbuffer_remove(input, reply.json.data(), head.size);
        const ReplyTaker take = worker.job ? worker.job->take : nullptr;
        worker.is_warm = true;
        if (reply.status != Reply::in_progress && std::exchange(worker.job, {})) ++worker.answers;
        if (take) take(std::move(reply));
    }
    assign_jobs();
}

void Workers::lose(Worker& worker) {
    // If none can even warm up, the requests that wait for one must not wait for ever.
    std::list<Job> failed = worker.is_warm ? std::list<Job>() : std::exchange(waiting_, {});
    if (worker.job && worker.job->take) failed.push_back(*worker.job);
    const std::string cause = cause_of_loss(end(worker));
    for (const Job& job : failed) job.take(error_reply(HTTP_INTERNAL, cause));
}

int Workers::end(Worker& worker) {
    int status = 0;
    kill(worker.pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(worker.pid, &status, 0));
    workers_.remove_if([&worker](const Worker& other) { return &other == &worker; });
    return status;
}

}  // namespace perfgap::serve
