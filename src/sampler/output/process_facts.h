#pragma once

#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "recording/writer.h"

namespace perfgap::sampler {

// The files that the process takes code from, and the exceptions that end its threads. Any thread may add to them,
// outside a signal handler. There is one in a process, and it is never destroyed.
class ProcessFacts {
public:
    static ProcessFacts& get();

    // A relative path counts from the working folder. Only a regular file or a folder is taken. Links are not
    // followed, because they may lead to other code tomorrow.
    void add_code_path(std::string_view path);

    bool wants_uncaught();
    void add_uncaught(std::string_view class_name);

    // Writes what is new since the last call, or since `rewind`.
    void write(recording::Writer& writer);
    void rewind();

    // To be held around a fork.
    std::mutex& mutex() { return mutex_; }

private:
    using Fact = std::pair<std::string_view, std::string>;  // a property and its value

    void add(Fact fact);

    std::mutex mutex_;
    std::set<Fact> facts_;
    std::vector<const Fact*> in_order_;
    size_t written_ = 0, uncaught_ = 0;
};

}  // namespace perfgap::sampler
