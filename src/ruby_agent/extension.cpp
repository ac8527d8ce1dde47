// The module Perfgap::Agent, which the files in ruby/lib build on. Ruby raises errors by a long jump, so arguments
// are converted before anything is made that has a destructor.

#include <dlfcn.h>

#include "ruby_agent/agent.h"
#include "ruby_agent/early_start.h"

namespace perfgap::ruby {
namespace {

Value truth(bool is_true) { return is_true ? true_value : false_value; }

Value start_recording(Value, Value path) {
    const char* text = rb.string_value_cstr(&path);
    return truth(Agent::get().start(text));
}

template <void (Agent::*Method)()>
Value call_agent(Value) {
    (Agent::get().*Method)();
    return nil();
}

Value is_recording(Value) { return truth(Agent::get().is_recording()); }

Value make_header(Value, Value events, Value interval_ns, Value alloc_interval, Value min_age) {
    const struct {
        recording::FileHeader header;
        recording::EventSettings settings;
        recording::SeriesSettings series{};
    } start{{.size = sizeof start, .interval_ns = rb.num2ull(interval_ns), .mode = recording::Mode::on},
            {.events = static_cast<uint32_t>(rb.num2ull(events)),
             .min_age = static_cast<uint32_t>(rb.num2ull(min_age)),
             .alloc_interval = rb.num2ull(alloc_interval)}};
    return rb.str_new(reinterpret_cast<const char*>(&start), sizeof start);
}

template <typename... Arguments>
void define_function(Value owner, const char* name, Value (*function)(Value, Arguments...)) {
    rb.define_singleton_method(owner, name, reinterpret_cast<void*>(function), sizeof...(Arguments));
}

void define_agent() {
    const Value agent = rb.define_module_under(rb.define_module("Perfgap"), "Agent");
    define_function(agent, "start", start_recording);
    define_function(agent, "snapshot", call_agent<&Agent::snapshot>);
    define_function(agent, "stop", call_agent<&Agent::stop>);
    define_function(agent, "recording?", is_recording);
    define_function(agent, "note_ractors", call_agent<&Agent::before_ractor>);
    define_function(agent, "header", make_header);
}

}  // namespace
}  // namespace perfgap::ruby

// In a Ruby that does not fit, it says why and defines nothing.
extern "C" [[gnu::visibility("default")]] void Init_perfgap_ruby() {
    // The gem's copy of the agent gives way to the one that perfgap has loaded.
    void* first = dlsym(RTLD_DEFAULT, "Init_perfgap_ruby");
    const auto own = perfgap::sampler::library_at(reinterpret_cast<uintptr_t>(perfgap::ruby::define_agent));
    if (first != nullptr && !own->holds(reinterpret_cast<uintptr_t>(first)))
        return reinterpret_cast<void (*)()>(first)();
    if (const std::string misfit = perfgap::ruby::bind_to_ruby(); !misfit.empty()) {
        return perfgap::sampler::complain("this Ruby cannot be recorded: " + misfit);
    }
    perfgap::ruby::define_agent();
}

// Called by the loader.
extern "C" [[gnu::visibility("default")]] void perfgap_before_main() { perfgap::ruby::hook_reading_of_options(); }
