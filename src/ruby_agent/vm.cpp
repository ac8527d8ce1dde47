#include "ruby_agent/vm.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "sampler/host/signals.h"
#include "sampler/system.h"

namespace perfgap::ruby {
namespace {

constexpr int oldest_version = 301, newest_version = 400;
constexpr size_t longest_text = 1024;

// From `enum ruby_value_type`.
enum class Type {
    object = 0x01,
    a_class = 0x02,
    a_module = 0x03,
    string = 0x05,
    array = 0x07,
    memo = 0x1a,
    included_module = 0x1c
};

int found_version = 0;
uint64_t objects_at_marking = 0, moved_objects = 0;

struct Symbols {
    Value total_allocated_objects, major_gc_count, time, state, none, marking, gc_by, major_by, method, capi, malloc;
    Value heap_allocated_pages, heap_available_slots, heap_live_slots;
    Id marked;
} symbols;

Value symbol(const char* name) { return rb.id2sym(rb.intern(name)); }
Value flags_of(Value object) { return sampler::load<Value>(object); }
Type type_of(Value object) { return static_cast<Type>(flags_of(object) & 0x1f); }
bool is_on_heap(Value value) { return value > nil() && value % sizeof(Value) == 0; }

class Finder {
public:
    template <typename Function>
    bool maybe(Function*& function, const char* name) {
        function = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
        return function != nullptr;
    }
    template <typename Function>
    void need(Function*& function, const char* name) {
        if (!maybe(function, name)) missing = name;
    }

    std::string missing;
};

#define PERFGAP_NEED(name) finder.need(rb.name, "rb_" #name)
#define PERFGAP_MAYBE(name) finder.maybe(rb.name, "rb_" #name)

std::string find_functions() {
    Finder finder;
    PERFGAP_NEED(define_module), PERFGAP_NEED(define_module_under), PERFGAP_NEED(define_method);
    PERFGAP_NEED(define_singleton_method), PERFGAP_NEED(ext_ractor_safe), PERFGAP_NEED(call_super_kw);
    PERFGAP_NEED(keyword_given_p), PERFGAP_NEED(protect), PERFGAP_NEED(set_errinfo), PERFGAP_NEED(intern);
    PERFGAP_NEED(id2sym), PERFGAP_NEED(num2ull), PERFGAP_NEED(str_new), PERFGAP_NEED(string_value_ptr);
    PERFGAP_NEED(string_value_cstr), PERFGAP_NEED(class_real), PERFGAP_NEED(class_path_cached);
    PERFGAP_NEED(profile_frames), PERFGAP_NEED(profile_frame_path), PERFGAP_NEED(profile_frame_label);
    PERFGAP_NEED(profile_frame_classpath), PERFGAP_NEED(profile_frame_method_name);
    PERFGAP_NEED(profile_frame_singleton_method_p), PERFGAP_NEED(add_event_hook2), PERFGAP_NEED(remove_event_hook);
    PERFGAP_NEED(tracearg_object), PERFGAP_NEED(data_typed_object_wrap), PERFGAP_NEED(gc_register_mark_object);
    PERFGAP_NEED(gc_mark_maybe), PERFGAP_NEED(gc_location), PERFGAP_NEED(gc_disable), PERFGAP_NEED(gc_enable);
    PERFGAP_NEED(gc_count), PERFGAP_NEED(gc_stat), PERFGAP_NEED(gc_latest_gc_info), PERFGAP_NEED(obj_memsize_of);
    PERFGAP_NEED(funcallv), PERFGAP_NEED(errinfo), PERFGAP_NEED(obj_is_kind_of), PERFGAP_NEED(gv_get);
    PERFGAP_NEED(ary_entry), PERFGAP_NEED(thread_current), PERFGAP_NEED(thread_main), PERFGAP_NEED(set_end_proc);
    PERFGAP_NEED(eException), PERFGAP_NEED(eSystemExit), PERFGAP_NEED(eSignal), PERFGAP_NEED(tracearg_self);
    PERFGAP_NEED(const_defined), PERFGAP_NEED(const_get), PERFGAP_NEED(module_new), PERFGAP_NEED(prepend_module);
    PERFGAP_NEED(singleton_class), PERFGAP_NEED(cObject), PERFGAP_NEED(cRactor);
    PERFGAP_NEED(during_gc), PERFGAP_MAYBE(gc_obj_slot_size), PERFGAP_MAYBE(class_attached_object);
    PERFGAP_NEED(class_path), PERFGAP_NEED(sym2str), PERFGAP_NEED(attr_get), PERFGAP_NEED(tracearg_method_id);
    PERFGAP_NEED(tracearg_defined_class);
    PERFGAP_NEED(thread_wakeup_alive), PERFGAP_NEED(fiber_current), PERFGAP_NEED(fiber_scheduler_get);
    PERFGAP_NEED(fiber_alive_p), PERFGAP_NEED(gc);
    if (found_version >= 303) PERFGAP_NEED(profile_thread_frames), PERFGAP_NEED(internal_thread_add_event_hook);
    finder.need(rb.native_thread_p, "ruby_native_thread_p");
    finder.need(rb.thread_has_gvl_p, "ruby_thread_has_gvl_p");
    if (PERFGAP_MAYBE(postponed_job_preregister)) {
        PERFGAP_NEED(postponed_job_trigger);
    } else {
        PERFGAP_NEED(postponed_job_register_one), PERFGAP_NEED(postponed_job_register);
    }
    if (!PERFGAP_MAYBE(obj_gc_flags)) PERFGAP_NEED(gc_object_metadata);
    if (!PERFGAP_MAYBE(objspace_markable_object_p)) PERFGAP_NEED(objspace_garbage_object_p);
    return finder.missing;
}

#undef PERFGAP_NEED
#undef PERFGAP_MAYBE

}  // namespace

std::string bind_to_ruby() {
    const auto* numbers = static_cast<const int*>(dlsym(RTLD_DEFAULT, "ruby_api_version"));
    found_version = numbers != nullptr ? 100 * numbers[0] + numbers[1] : 0;
    if (found_version < oldest_version || found_version > newest_version) return "it is not CRuby 3.1 to 4.0";
    if (const std::string missing = find_functions(); !missing.empty()) return "it lacks " + missing;

    symbols.total_allocated_objects = symbol("total_allocated_objects");
    symbols.major_gc_count = symbol("major_gc_count");
    symbols.heap_allocated_pages = symbol("heap_allocated_pages");
    symbols.heap_available_slots = symbol("heap_available_slots");
    symbols.heap_live_slots = symbol("heap_live_slots");
    symbols.time = symbol("time");
    read_gc_totals();  // Ruby makes symbols at the first call, which it must not do within a collection
    return {};
}

void prepare_to_watch_collections() {
    symbols.state = symbol("state");
    symbols.none = symbol("none");
    symbols.marking = symbol("marking");
    symbols.gc_by = symbol("gc_by");
    symbols.major_by = symbol("major_by");
    symbols.method = symbol("method");
    symbols.capi = symbol("capi");
    symbols.malloc = symbol("malloc");
    symbols.marked = rb.intern("marked");
    gc_phase();
    is_marked(rb.str_new("", 0));
}

int version() { return found_version; }
Value nil() { return found_version == 301 ? 8 : 4; }

bool is_object(Value value) { return is_on_heap(value) && type_of(value) == Type::object; }

bool is_module(Value value) {
    return is_on_heap(value) && (type_of(value) == Type::a_class || type_of(value) == Type::a_module);
}

Value attached_object(Value singleton) {
    return rb.class_attached_object != nullptr ? rb.class_attached_object(singleton)
                                               : rb.attr_get(singleton, rb.intern("__attached__"));
}

// The structure of a thread begins with the two links of a list, its object and its Ractor.
VmThread vm_thread_of(Value thread) { return sampler::load<VmThread>(thread + 4 * sizeof(Value)); }
Value object_of(VmThread thread) { return sampler::load<Value>(thread + 2 * sizeof(Value)); }
uintptr_t ractor_of(VmThread thread) { return sampler::load<uintptr_t>(thread + 3 * sizeof(Value)); }

// Before 3.3 Ruby reads only the context that a thread-local variable names, so for a moment that names the other's.
int profile_frames_of(VmThread thread, int limit, Value* frames, int* lines) {
    if (found_version >= 303) return rb.profile_thread_frames(object_of(thread), 0, limit, frames, lines);
    const VmThread own = vm_thread_of(rb.thread_current());
    if (thread == own) return rb.profile_frames(0, limit, frames, lines);
    const size_t offset = (found_version == 301 ? 5 : 6) * sizeof(Value);
    auto* context = static_cast<uintptr_t*>(dlsym(RTLD_DEFAULT, "ruby_current_ec"));
    if (context == nullptr || *context != sampler::load<uintptr_t>(own + offset)) return 0;
    const sampler::ScopedSignalMask mask(sampler::asynchronous_signals());
    const uintptr_t own_context = std::exchange(*context, sampler::load<uintptr_t>(thread + offset));
    int count = 0;
    sampler::run_guarded([&] { count = rb.profile_frames(0, limit, frames, lines); });
    *context = own_context;
    return count;
}

std::string_view text_of(Value value) {
    if (!is_on_heap(value) || type_of(value) != Type::string) return {};
    const char* bytes = rb.string_value_ptr(&value);
    return {bytes, strnlen(bytes, longest_text)};
}

GcTotals read_gc_totals() {
    const size_t page = found_version >= 302 ? 64 << 10 : 16 << 10;
    const auto heap = static_cast<double>(page * rb.gc_stat(symbols.heap_allocated_pages));
    const double in_use = static_cast<double>(rb.gc_stat(symbols.heap_live_slots)) /
                          std::max(static_cast<double>(rb.gc_stat(symbols.heap_available_slots)), 1.0);
    return {allocated_objects(), rb.gc_count(), rb.gc_stat(symbols.time) * 1'000'000, static_cast<int64_t>(heap),
            static_cast<int64_t>(heap * in_use)};
}

uint64_t allocated_objects() { return rb.gc_stat(symbols.total_allocated_objects) - moved_objects; }
uint64_t major_collections() { return rb.gc_stat(symbols.major_gc_count); }

void note_marking() { objects_at_marking = allocated_objects(); }

void note_compaction() {
    if (found_version >= 304) moved_objects += allocated_objects() - objects_at_marking;
}

GcPhase gc_phase() {
    const Value state = rb.gc_latest_gc_info(symbols.state);
    if (state == symbols.none) return GcPhase::none;
    return state == symbols.marking ? GcPhase::marking : GcPhase::sweeping;
}

GcReason gc_reason() {
    const Value by = rb.gc_latest_gc_info(symbols.gc_by);
    return {by == symbols.method || by == symbols.capi, rb.gc_latest_gc_info(symbols.major_by) != nil(),
            by == symbols.malloc};
}

void add_hook(Hook hook, HookFunction function) {
    constexpr int safe_with_raw_argument = 1 | 4;
    rb.add_event_hook2(function, hook, nil(), safe_with_raw_argument);
}

bool is_marked(Value object) {
    if (rb.obj_gc_flags != nullptr) {
        std::array<Id, 8> flags;
        const std::span set(flags.data(), rb.obj_gc_flags(object, flags.data(), flags.size()));
        return std::ranges::find(set, symbols.marked) != set.end();
    }
    const MetadataEntry* entry = rb.gc_object_metadata(object);
    while (entry->name != 0 && entry->name != symbols.marked) ++entry;
    return entry->name != 0;
}

bool is_old(Value object) {
    const Value promoted = found_version < 303 ? 3 << 5 : 1 << 5;
    return (flags_of(object) & promoted) == promoted;
}

std::string class_name(Value object) {
    const Type type = type_of(object);
    if (type == Type::a_class) return "Class";
    if (type == Type::a_module) return "Module";
    const auto direct = sampler::load<Value>(object + sizeof(Value));
    const Value real = type == Type::memo || type == Type::included_module || direct == 0 ? 0 : rb.class_real(direct);
    if (real == 0) return "[internal]";
    const std::string_view name = text_of(rb.class_path_cached(real));
    return name.empty() ? "#<Class>" : without_addresses(name);
}

// Ruby measures only what a program can hold: the others may be half built. Ruby 4.0 crashes on some classes.
size_t size_of(Value object) {
    const Type type = type_of(object);
    const bool is_plain = type == Type::string || type == Type::array;
    const bool is_unsafe = type == Type::memo || type == Type::included_module ||
                           (found_version >= 400 && (type == Type::a_class || type == Type::a_module));
    if (is_plain || (!is_unsafe && rb.during_gc() == 0)) return rb.obj_memsize_of(object);
    return slot_size_of(object);
}

size_t slot_size_of(Value object) {
    return rb.gc_obj_slot_size != nullptr ? rb.gc_obj_slot_size(object) : smallest_slot;
}

bool is_frame(Value value) {
    constexpr Value method_entry = 6, instructions = 7;
    bool fits = false;
    const auto test = [&] {
        const Value kind = flags_of(value) >> 12 & 0xf;
        if (type_of(value) != Type::memo || (kind != method_entry && kind != instructions)) return;
        fits = rb.objspace_markable_object_p != nullptr ? rb.objspace_markable_object_p(value) != 0
                                                        : rb.objspace_garbage_object_p(value) == 0;
    };
    return is_on_heap(value) && sampler::run_guarded(test) && fits;
}

std::string without_addresses(std::string_view name) {
    std::string plain;
    for (size_t at = 0; (at = name.find(":0x")) != std::string_view::npos;) {
        plain += name.substr(0, at);
        name.remove_prefix(std::min(name.find_first_not_of("0123456789abcdef", at + 3), name.size()));
    }
    return plain.append(name);
}

}  // namespace perfgap::ruby
