#include "jvm_agent/code_map.h"

#include <utility>

#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

constexpr size_t max_pending_events = 50'000;

}  // namespace

void CodeMap::add_method(uintptr_t address, uint32_t size, jmethodID method, uint8_t tier) {
    add({{.address = address, .size = size, .tier = tier}, method});
}

void CodeMap::add_stub(uintptr_t address, uint32_t size, std::string_view name) {
    // The names of adapters go on with their signature and address.
    if (size > 0) add({{.address = address, .size = size}, nullptr, std::string(name.substr(0, name.find("(0x")))});
}

void CodeMap::remove(uintptr_t address) { add({{.address = address}}); }

void CodeMap::add(Event event) {
    const std::lock_guard lock(mutex_);
    event.code.time = sampler::now();
    if (pending_.size() < max_pending_events) {
        pending_.push_back(std::move(event));
    } else {
        ++dropped_;
    }
}

void CodeMap::clear() {
    stubs_.clear();
    const std::lock_guard lock(mutex_);
    pending_ = {};
    dropped_ = 0;
}

void CodeMap::report(recording::Writer& writer, const std::function<std::string(jmethodID)>& name_of) {
    std::unique_lock lock(mutex_);
    std::vector<Event> events = std::exchange(pending_, {});
    const uint64_t dropped = std::exchange(dropped_, 0);
    lock.unlock();

    if (dropped > 0) writer.warning(std::to_string(dropped) + " changes to the compiled code came too fast to record");
    for (Event& event : events) {
        const std::string name = event.method != nullptr ? name_of(event.method) : event.stub_name;
        event.code.symbol = name;
        writer.code(event.code);
        if (!event.stub_name.empty()) stubs_[event.code.address] = {event.code.size, name};
    }
}

std::string_view CodeMap::stub_at(uintptr_t pc) const {
    auto stub = stubs_.upper_bound(pc);
    if (stub == stubs_.begin()) return {};
    const auto& [start, entry] = *--stub;
    return pc - start < entry.first ? std::string_view(entry.second) : std::string_view();
}

}  // namespace perfgap::jvm
