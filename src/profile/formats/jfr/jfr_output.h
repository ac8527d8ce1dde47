#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The encoding of JFR, and the types that perfgap writes.
namespace perfgap::profile::jfr {

struct Output {
    std::string bytes;

    Output& number(uint64_t value);
    Output& byte(uint8_t value);
    Output& real(float value);
    Output& text(std::string_view value);
    Output& event(const Output& body);  // with its size in front
};

// 0 and 1 are the ids of metadata and constant pools.
enum TypeId : uint8_t {
    long_type = 2,
    int_type,
    short_type,
    float_type,
    boolean_type,
    string_type,
    timestamp_annotation,
    timespan_annotation,
    data_amount_annotation,
    symbol_type,
    loader_type,
    package_type,
    class_type,
    method_type,
    frame_type_type,
    frame_type,
    trace_type,
    thread_type,
    state_type,
    execution_event,
    wall_event,
    allocation_event,
    monitor_event,
    exception_event,
    exception_total_event,
    setting_event,
};

// The event that describes the types above. Their fields are written in its order.
Output describe_types();

}  // namespace perfgap::profile::jfr
