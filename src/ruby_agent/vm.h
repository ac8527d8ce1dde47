#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// What the agent uses of CRuby 3.1 to 4.0. Functions are looked up by name, and of an object it reads only the
// first two words, its flags and its class, and a few of a thread. So one build fits all these versions, and needs none
// of their headers. Unless a comment says otherwise, the caller must hold the VM lock.
namespace perfgap::ruby {

using Value = uintptr_t;
using Id = uintptr_t;
using VmThread = uintptr_t;  // the address of Ruby's own structure for a Thread
struct TraceArgument;

inline constexpr Value false_value = 0, true_value = 0x14;
inline constexpr size_t smallest_slot = 40;

enum class Hook : uint32_t {
    call = 0x8,
    c_call = 0x20,
    raise = 0x80,
    thread_begin = 0x400,
    thread_end = 0x800,
    fiber_switch = 0x1000,
    new_object = 0x100000,
    end_of_marking = 0x800000,
    gc_step = 0x2000000
};
using HookFunction = void (*)(Value, TraceArgument*);

namespace thread_events {
inline constexpr uint32_t ready = 2, resumed = 4, suspended = 8, exited = 16;
}  // namespace thread_events

struct DataType {
    const char* name;
    void (*mark)(void*);
    void (*free)(void*);
    size_t (*size)(const void*);
    void (*compact)(void*);
    const void *reserved, *parent, *data;
    Value flags;
};

struct MetadataEntry {
    Id name;
    Value value;
};

// Each has the name of Ruby's function, without `rb_`.
struct Functions {
    Value (*define_module)(const char*);
    Value (*define_module_under)(Value, const char*);
    void (*define_method)(Value, const char*, void*, int);
    void (*define_singleton_method)(Value, const char*, void*, int);
    void (*ext_ractor_safe)(bool);
    Value (*call_super_kw)(int, const Value*, int);
    int (*keyword_given_p)();
    Value (*protect)(Value (*)(Value), Value, int*);
    void (*set_errinfo)(Value);
    Id (*intern)(const char*);
    Value (*id2sym)(Id);
    uint64_t (*num2ull)(Value);
    Value (*str_new)(const char*, long);
    const char* (*string_value_ptr)(Value*);
    const char* (*string_value_cstr)(Value*);
    Value (*class_real)(Value);
    Value (*class_path_cached)(Value);
    Value (*class_path)(Value);
    Value (*sym2str)(Value);
    Value (*attr_get)(Value, Id);
    Value (*funcallv)(Value, Id, int, const Value*);
    Value (*errinfo)();
    Value (*obj_is_kind_of)(Value, Value);
    Value (*gv_get)(const char*);
    Value (*ary_entry)(Value, long);
    Value (*thread_current)();
    Value (*thread_main)();
    Value (*thread_wakeup_alive)(Value);
    Value (*fiber_current)();
    Value (*fiber_alive_p)(Value);
    Value (*fiber_scheduler_get)();
    void (*set_end_proc)(void (*)(Value), Value);
    int (*const_defined)(Value, Id);
    Value (*const_get)(Value, Id);
    Value (*module_new)();
    void (*prepend_module)(Value, Value);
    Value (*singleton_class)(Value);
    const Value *cObject, *cRactor, *eException, *eSystemExit, *eSignal;

    int (*profile_frames)(int, int, Value*, int*);
    Value (*profile_frame_path)(Value);
    Value (*profile_frame_label)(Value);
    Value (*profile_frame_classpath)(Value);
    Value (*profile_frame_method_name)(Value);
    Value (*profile_frame_singleton_method_p)(Value);

    void (*add_event_hook2)(HookFunction, Hook, Value, int);
    int (*remove_event_hook)(HookFunction);
    Value (*tracearg_object)(TraceArgument*);
    Value (*tracearg_self)(TraceArgument*);
    Value (*tracearg_method_id)(TraceArgument*);
    Value (*tracearg_defined_class)(TraceArgument*);

    Value (*data_typed_object_wrap)(Value, void*, const DataType*);
    void (*gc_register_mark_object)(Value);
    void (*gc_mark_maybe)(Value);
    Value (*gc_location)(Value);
    Value (*gc_disable)();
    Value (*gc_enable)();
    void (*gc)();
    size_t (*gc_count)();
    size_t (*gc_stat)(Value);
    Value (*gc_latest_gc_info)(Value);
    size_t (*obj_memsize_of)(Value);
    int (*during_gc)();  // from any thread

    // These have `ruby_` in front, and work on any thread.
    int (*native_thread_p)();
    int (*thread_has_gvl_p)();

    // Of each pair, a version has one.
    unsigned (*postponed_job_preregister)(unsigned, void (*)(void*), void*);
    int (*postponed_job_register_one)(unsigned, void (*)(void*), void*);
    size_t (*obj_gc_flags)(Value, Id*, size_t);
    const MetadataEntry* (*gc_object_metadata)(Value);
    int (*objspace_garbage_object_p)(Value);
    int (*objspace_markable_object_p)(Value);

    // Some versions have these.
    void (*postponed_job_trigger)(unsigned);
    int (*postponed_job_register)(unsigned, void (*)(void*), void*);
    size_t (*gc_obj_slot_size)(Value);
    Value (*class_attached_object)(Value);
    // From 3.3.
    int (*profile_thread_frames)(Value, int, int, Value*, int*);
    void* (*internal_thread_add_event_hook)(void (*)(uint32_t, const Value*, void*), uint32_t, void*);
};

inline Functions rb;

// Fills `rb`. Returns what does not fit, or nothing.
std::string bind_to_ruby();

int version();  // 301 for 3.1
Value nil();

// Whether it is a plain object with instance variables, as exceptions are.
bool is_object(Value value);

// Or a class.
bool is_module(Value value);
// The one object of a singleton class.
Value attached_object(Value singleton);

// These need no lock.
VmThread vm_thread_of(Value thread);
Value object_of(VmThread thread);
uintptr_t ractor_of(VmThread thread);

// As `profile_frames`, for the caller or a thread that waits.
int profile_frames_of(VmThread thread, int limit, Value* frames, int* lines);

// Empty unless it is a string. Valid until Ruby next allocates.
std::string_view text_of(Value value);

struct GcTotals {
    uint64_t objects = 0, collections = 0, nanoseconds = 0;
    int64_t heap_bytes = 0, heap_in_use = 0;  // of the slots, without what objects have from malloc
};
GcTotals read_gc_totals();
uint64_t allocated_objects();
uint64_t major_collections();
// From 3.4 Ruby counts each object that it moves as allocated. These two keep those out of `allocated_objects`.
void note_marking();
void note_compaction();

// Before `gc_phase`, `gc_reason` and `is_marked` are called within a collection.
void prepare_to_watch_collections();

enum class GcPhase { none, marking, sweeping };
GcPhase gc_phase();

// Of the latest collection.
struct GcReason {
    bool is_explicit = false, is_major = false, is_for_malloc = false;
};
GcReason gc_reason();

void add_hook(Hook hook, HookFunction function);

// These three allocate nothing, so they work within a collection.
bool is_marked(Value object);
bool is_old(Value object);
std::string class_name(Value object);

// As ObjectSpace.memsize_of counts it. Within a collection, and for the VM's own objects, some have only their slot.
size_t size_of(Value object);
size_t slot_size_of(Value object);

// Whether it is a method or a piece of code that has not been freed. It may be any word.
bool is_frame(Value value);

// A class that has no name, and an object, are spelled with an address. This takes those out.
std::string without_addresses(std::string_view name);

}  // namespace perfgap::ruby
