#include "ruby_agent/call_counter.h"

#include <tsl/robin_map.h>

#include <optional>
#include <set>

#include "ruby_agent/methods.h"

namespace perfgap::ruby {
namespace {

// What follows the owner in `Class#method`, `Module.method` or `#<Module>#method`; empty for any other name.
std::string_view method_part(std::string_view name) {
    const bool starts_as_owner =
        name.starts_with("#<") || (!name.empty() && ((name[0] >= 'A' && name[0] <= 'Z') || (name[0] & 0x80) != 0));
    int depth = 0;
    for (size_t at = 0; starts_as_owner && at < name.size(); ++at) {
        if (name.substr(at).starts_with("#<") && (at == 0 || depth > 0 || name[at - 1] == ':')) {
            ++depth;
        } else if (depth > 0) {
            depth -= name[at] == '>' ? 1 : 0;
        } else if (name[at] == '#' || name[at] == '.') {
            return name.substr(at + 1);
        } else if (name[at] == ' ' || name[at] == '(') {
            break;
        }
    }
    return {};
}

// As a profile spells it, for a method that has no frame yet.
std::string name_in_owner(Value owner, std::string_view method) {
    const bool is_singleton = rb.class_real(owner) != owner;
    const Value named = is_singleton ? attached_object(owner) : owner;
    const std::string path =
        is_module(named) ? without_addresses(text_of(rb.class_path(named))) : "#<" + class_name(named) + '>';
    return path + (is_singleton ? '.' : '#') + std::string(method);
}

class CallCounter {
public:
    explicit CallCounter(std::vector<std::string> names) : counts(std::move(names)) {
        for (const std::string& name : counts.names()) methods_.insert(method_part(name));
    }

    void on_call(TraceArgument* call, bool has_frame) {
        // A collection may have freed or moved the classes.
        if (const size_t collections = rb.gc_count(); std::exchange(collections_, collections) != collections)
            known_.clear();
        const Key key(rb.tracearg_defined_class(call), rb.tracearg_method_id(call));
        auto found = known_.find(key);
        if (found == known_.end()) found = known_.emplace(key, number_of(key, has_frame)).first;
        if (found->second) counts.add(*found->second);
    }

    sampler::CallCounts counts;

private:
    using Key = std::pair<Value, Value>;  // the owner and the symbol
    struct Hash {
        size_t operator()(const Key& key) const { return recording::scramble(key.first * 31 + key.second); }
    };

    std::optional<size_t> number_of(const std::string& name) const {
        const size_t number = std::ranges::find(counts.names(), name) - counts.names().begin();
        return number < counts.names().size() ? std::optional(number) : std::nullopt;
    }

    std::optional<size_t> number_of(Key key, bool has_frame) const {
        const auto [owner, symbol] = key;
        if (owner == nil() || symbol == nil()) return std::nullopt;
        const std::string method(text_of(rb.sym2str(symbol)));
        if (!methods_.contains(method)) return std::nullopt;
        Value frame = 0;
        int line = 0;
        // The frame of a method made by `define_method` bears the name of its block.
        if (has_frame && rb.profile_frames(0, 1, &frame, &line) == 1) {
            const std::string name = Methods::symbol_of(frame);
            if (method_part(name) == method) return number_of(name);
        }
        return number_of(name_in_owner(owner, method));
    }

    std::set<std::string_view> methods_;
    tsl::robin_map<Key, std::optional<size_t>, Hash> known_;
    size_t collections_ = 0;
};

CallCounter* call_counter = nullptr;

void on_ruby_call(Value, TraceArgument* call) { call_counter->on_call(call, true); }
void on_c_call(Value, TraceArgument* call) { call_counter->on_call(call, false); }

}  // namespace

const sampler::CallCounts* begin_counting(const std::vector<std::string>& names) {
    if (call_counter != nullptr) return &call_counter->counts;
    std::set<std::string> known;
    for (const std::string& name : names) {
        if (!method_part(name).empty()) known.insert(name);
    }
    if (known.empty()) return nullptr;
    call_counter = new CallCounter({known.begin(), known.end()});
    add_hook(Hook::call, on_ruby_call);
    add_hook(Hook::c_call, on_c_call);
    return &call_counter->counts;
}

void forget_calls() {
    if (call_counter != nullptr) call_counter->counts.start_again();
}

void give_up_counting() {
    if (call_counter == nullptr) return;
    rb.remove_event_hook(on_ruby_call);
    rb.remove_event_hook(on_c_call);
    call_counter->counts.give_up_all();
}

}  // namespace perfgap::ruby
