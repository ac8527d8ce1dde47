#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <optional>
#include <string>

#include "serve/libevent.h"

namespace perfgap::serve {

// With an HTTP status. Replies of `in_progress` may come before the last one.
struct Reply {
    static constexpr int in_progress = 102;
    int status = HTTP_OK;
    std::string json;
};
using ReplyTaker = std::function<void(Reply)>;

Reply error_reply(int status, std::string_view message);

// Processes that answer one request at a time and keep their files open. Unlike a thread, one can be ended in the
// middle of any work, and a mapped file that is cut short takes only that one down.
class Workers {
public:
    // These run in a worker, which starts as a copy of this process.
    struct Duties {
        std::function<void()> warm_up;
        std::function<void(const std::string& request, const ReplyTaker&)> answer;
    };
    using JobId = uint64_t;

    Workers(event_base& loop, Duties duties);
    Workers(const Workers&) = delete;
    ~Workers();

    JobId submit(std::string request, ReplyTaker take);
    void cancel(JobId id);  // no further reply comes

private:
    struct Job {
        JobId id = 0;
        std::string request;
        ReplyTaker take;   // empty once it is cancelled
        double since = 0;  // when it was submitted, or cancelled
    };
    struct Worker {
        Workers* owner = nullptr;
        pid_t pid = 0;
        Owned<bufferevent> channel;
        bool is_warm = false;
        size_t answers = 0;
        std::optional<Job> job;

        bool is_free() const { return is_warm && !job; }
    };

    void assign_jobs();
    void tidy();
    void start_worker();
    void read_replies(Worker& worker);
    void lose(Worker& worker);
    int end(Worker& worker);

    event_base& loop_;
    Duties duties_;
    Owned<event> ticker_;
    std::list<Worker> workers_;  // those that have answered most come first, since they have most at hand
    std::list<Job> waiting_;
    JobId last_id_ = 0;
};

}  // namespace perfgap::serve
