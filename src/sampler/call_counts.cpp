#include "sampler/call_counts.h"

namespace perfgap::sampler {

void CallCounts::give_up_all() {
    for (size_t method = 0; method < names_.size(); ++method) give_up(method);
}

void CallCounts::start_again() {
    for (Stripe& stripe : stripes_) {
        for (std::atomic<uint64_t>& calls : stripe.calls) calls.store(0, std::memory_order_relaxed);
    }
}

void CallCounts::report(recording::Writer& writer) const {
    for (size_t method = 0; method < names_.size(); ++method) {
        uint64_t total = 0;
        for (const Stripe& stripe : stripes_) total += stripe.calls[method].load(std::memory_order_relaxed);
        const std::string_view prefix = given_up_[method] ? recording::uncounted_prefix : recording::calls_prefix;
        writer.counter(std::string(prefix) + names_[method], total);
    }
}

}  // namespace perfgap::sampler
