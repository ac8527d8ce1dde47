#include "profile/formats/jfr/jfr_constants.h"

#include <algorithm>
#include <set>

#include "base/java_names.h"

namespace perfgap::profile::jfr {
namespace {

// The stack, until it has one, of a sample whose `address` is an index into the lone methods.
constexpr auto of_lone_method = static_cast<StackId>(1);

}  // namespace

ThreadId Constants::new_thread(const Record& thread) const {
    std::string name = thread.text("javaName");
    if (name.empty()) name = thread.text("osName");
    return builder_.thread(name.empty() ? "[unknown]" : name, static_cast<int64_t>(thread.number("osThreadId")));
}

NameId Constants::new_class_name(const Record& type) const { return builder_.name(source_name(type.text("name"))); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): `cached` calls it as it does the others
ThreadState Constants::new_state(const Record& state) const {
    const std::string name = state.text("name");
    if (name == "STATE_DEFAULT") return ThreadState::by_default;
    if (name == "STATE_SLEEPING") return ThreadState::sleeping;
    return name.ends_with("RUNNABLE") ? ThreadState::runnable : ThreadState::other;
}

void Constants::give_method_alone(Sample& sample, const Record& method) {
    sample.stack = of_lone_method;
    sample.address = lone_methods_.size();
    lone_methods_.push_back(method);
}

size_t Constants::give_stacks(const std::vector<StackId>& traces, Builder& stacks) const {
    std::vector<StackId> alone(lone_methods_.size());
    std::optional<Damage> damage;
    try {
        std::ranges::transform(lone_methods_, alone.begin(), [&](const Record& method) {
            return stacks.call(StackId::empty, stacks.frame(frame_of(method, "", stacks)));
        });
    } catch (const Damage& found) {
        damage = found;  // no sample may be left with its key
    }
    const Type* type = type_of_traces(chunk_);
    const Pool no_traces, &pool = type != nullptr ? chunk_.pool(*type) : no_traces;
    std::set<uint64_t> missing;
    for (const auto& [samples, first] : lists_) {
        for (Sample& sample : std::span(*samples).subspan(first)) {
            const uint64_t key = std::exchange(sample.address, 0);
            if (sample.stack == of_lone_method) {
                sample.stack = alone[key];
            } else if (const size_t trace = pool.find(key); trace != Pool::none) {
                sample.stack = traces[trace];
            } else if (key != 0 && key != no_constant) {
                missing.insert(key);
            }
        }
    }
    if (damage) throw Damage(*damage);
    return missing.size();
}

}  // namespace perfgap::profile::jfr
