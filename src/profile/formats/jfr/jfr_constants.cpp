#include "profile/formats/jfr/jfr_constants.h"

#include <algorithm>

#include "base/java_names.h"

namespace perfgap::profile::jfr {
namespace {

constexpr uint64_t no_constant = UINT64_MAX;

uint64_t key_in(Record::Place place) {
    return place.field != nullptr && place.field->is_key ? place.stream.number() : no_constant;
}

// The constant that a field refers to, converted once.
template <typename Cache, typename Convert>
const auto& cached(const Chunk& chunk, Cache& cache, Record::Place place, Convert convert) {
    const uint64_t key = key_in(place);
    auto found = cache.find(key);
    if (found == cache.end())
        found =
            cache.emplace(key, convert(key == no_constant ? Record() : chunk.constant(*place.field->type, key))).first;
    return found->second;
}

}  // namespace

StackId Constants::stack(Record::Place place) {
    const uint64_t key = key_in(place);
    if (traces_ != nullptr) {
        if (const auto found = traces_->pool.find(key); found != traces_->pool.end())
            return static_cast<StackId>(first_ticket_ + found->second);
    }
    if (key != 0 && key != no_constant) missing_stacks_.insert(key);
    return StackId::empty;
}

ThreadId Constants::thread(Record::Place place) {
    return cached(chunk_, threads_, place, [&](const Record& thread) {
        std::string name = thread.text("javaName");
        if (name.empty()) name = thread.text("osName");
        return builder_.thread(name.empty() ? "[unknown]" : name, static_cast<int64_t>(thread.number("osThreadId")));
    });
}

NameId Constants::class_name(Record::Place place) {
    return cached(chunk_, classes_, place,
                  [&](const Record& type) { return builder_.name(source_name(type.text("name"))); });
}

const std::string& Constants::state_name(Record::Place state) {
    return cached(chunk_, states_, state, [](const Record& named) { return named.text("name"); });
}

StackId Constants::method_alone(const Record& method) {
    lone_methods_.push_back(method);
    return static_cast<StackId>(first_method_ticket_ + lone_methods_.size() - 1);
}

void Constants::redeem(const std::vector<StackId>& traces, Builder& stacks, std::vector<StackId>& by_ticket) const {
    by_ticket.resize(first_method_ticket_ + lone_methods_.size());
    std::ranges::copy(traces, by_ticket.begin() + first_ticket_);
    std::ranges::transform(lone_methods_, by_ticket.begin() + first_method_ticket_, [&](const Record& method) {
        return stacks.call(StackId::empty, stacks.frame(frame_of(method, "", stacks)));
    });
}

}  // namespace perfgap::profile::jfr
