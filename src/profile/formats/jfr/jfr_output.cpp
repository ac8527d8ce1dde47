#include "profile/formats/jfr/jfr_output.h"

#include <bit>
#include <vector>

#include "base/names.h"
#include "base/text.h"

namespace perfgap::profile::jfr {
namespace {

struct FieldDeclaration {
    const char* name;
    TypeId type;
    TypeId annotation = long_type;  // long_type for none
};

struct Declaration {
    TypeId id;
    const char* name;
    std::vector<FieldDeclaration> fields;
};

std::vector<Declaration> declarations() {
    const FieldDeclaration start{"startTime", long_type, timestamp_annotation},
        duration{"duration", long_type, timespan_annotation}, thread{"eventThread", thread_type},
        sampled{"sampledThread", thread_type}, trace{"stackTrace", trace_type}, state{"state", state_type};
    return {
        {long_type, "long"},
        {int_type, "int"},
        {short_type, "short"},  // unused, but Pyroscope refuses a file without it
        {float_type, "float"},
        {boolean_type, "boolean"},
        {string_type, "java.lang.String"},
        {timestamp_annotation, "jdk.jfr.Timestamp", {{"value", string_type}}},
        {timespan_annotation, "jdk.jfr.Timespan", {{"value", string_type}}},
        {data_amount_annotation, "jdk.jfr.DataAmount", {{"value", string_type}}},
        {symbol_type, "jdk.types.Symbol", {{"string", string_type}}},
        // Some readers expect the JDK's own order of fields, whatever the metadata says.
        {loader_type, "jdk.types.ClassLoader", {{"name", symbol_type}}},
        {package_type, "jdk.types.Package", {{"name", symbol_type}}},
        {class_type,
         "java.lang.Class",
         {{"classLoader", loader_type}, {"name", symbol_type}, {"package", package_type}, {"modifiers", int_type}}},
        {method_type,
         "jdk.types.Method",
         {{"type", class_type},
          {"name", symbol_type},
          {"descriptor", symbol_type},
          {"modifiers", int_type},
          {"hidden", boolean_type}}},
        {frame_type_type, "jdk.types.FrameType", {{"description", string_type}}},
        {frame_type,
         "jdk.types.StackFrame",
         {{"method", method_type}, {"lineNumber", int_type}, {"bytecodeIndex", int_type}, {"type", frame_type_type}}},
        {trace_type, "jdk.types.StackTrace", {{"truncated", boolean_type}, {"frames", frame_type}}},
        {thread_type,
         "java.lang.Thread",
         {{"osName", string_type}, {"osThreadId", long_type}, {"javaName", string_type}, {"javaThreadId", long_type}}},
        {state_type, "jdk.types.ThreadState", {{"name", string_type}}},
        {execution_event, "jdk.ExecutionSample", {start, sampled, trace, state}},
        {wall_event, "profiler.WallClockSample", {start, sampled, trace, state, {"samples", int_type}}},
        {allocation_event,
         "jdk.ObjectAllocationSample",
         {start, thread, trace, {"objectClass", class_type}, {"weight", long_type, data_amount_annotation}}},
        {monitor_event, "jdk.JavaMonitorEnter", {start, duration, thread, trace, {"monitorClass", class_type}}},
        {exception_event,
         "jdk.JavaExceptionThrow",
         {start, thread, trace, {"thrownClass", class_type}, {"weight", float_type}}},
        {exception_total_event, "jdk.ExceptionStatistics", {start, {"throwables", long_type}}},
        {setting_event, "jdk.ActiveSetting", {start, {"id", long_type}, {"name", string_type}, {"value", string_type}}},
    };
}

// Metadata is a tree of elements, written from the top, whose names and attributes are indexes of strings.
class MetadataWriter {
public:
    Output write() {
        const std::vector<Declaration> types = declarations();
        open("root", {}, 2);
        open("metadata", {}, types.size());
        for (const Declaration& type : types) add_type(type);
        open("region", {{"locale", "en_US"}, {"gmtOffset", "0"}}, 0);

        Output body;
        body.number(0).number(0).number(0).number(1).number(strings_.size());  // type, time, duration, id
        for (size_t i = 0; i < strings_.size(); ++i) body.text(strings_[static_cast<NameId>(i)]);
        body.bytes += tree_.bytes;
        return Output().event(body);
    }

private:
    using Attributes = std::vector<std::pair<std::string, std::string>>;

    void open(std::string_view name, const Attributes& attributes, size_t children) {
        tree_.number(index_of(strings_.intern(name))).number(attributes.size());
        for (const auto& [key, value] : attributes)
            tree_.number(index_of(strings_.intern(key))).number(index_of(strings_.intern(value)));
        tree_.number(children);
    }

    void add_type(const Declaration& type) {
        Attributes attributes{{"name", type.name}, {"id", std::to_string(type.id)}};
        if (type.id >= execution_event) attributes.emplace_back("superType", "jdk.jfr.Event");
        if (type.id >= timestamp_annotation && type.id <= data_amount_annotation)
            attributes.emplace_back("superType", "java.lang.annotation.Annotation");
        if (type.id == symbol_type || type.id == frame_type_type || type.id == state_type)
            attributes.emplace_back("simpleType", "true");
        open("class", attributes, type.fields.size());
        for (const FieldDeclaration& field : type.fields) {
            attributes = {{"name", field.name}, {"class", std::to_string(field.type)}};
            if (field.type >= symbol_type)
                attributes.emplace_back(field.type == frame_type ? "dimension" : "constantPool",
                                        field.type == frame_type ? "1" : "true");
            open("field", attributes, field.annotation == long_type ? 0 : 1);
            if (field.annotation == long_type) continue;
            open("annotation",
                 {{"class", std::to_string(field.annotation)},
                  {"value", field.annotation == data_amount_annotation ? "BYTES" : "TICKS"}},
                 0);
        }
    }

    Names strings_;
    Output tree_;
};

}  // namespace

Output& Output::number(uint64_t value) {
    for (int i = 0; i < 8 && value >= 0x80; ++i, value >>= 7) byte(value | 0x80);
    return byte(value);
}

Output& Output::byte(uint8_t value) {
    bytes += static_cast<char>(value);
    return *this;
}

Output& Output::real(float value) {
    for (int shift = 24; shift >= 0; shift -= 8) byte(std::bit_cast<uint32_t>(value) >> shift);
    return *this;
}

Output& Output::text(std::string_view value) {
    constexpr uint8_t utf8 = 3;
    const std::string valid = printable(value);
    byte(utf8).number(valid.size()).bytes += valid;
    return *this;
}

Output& Output::event(const Output& body) {
    // The size counts its own bytes.
    size_t width = 1;
    while (Output().number(body.bytes.size() + width).bytes.size() > width) ++width;
    number(body.bytes.size() + width).bytes += body.bytes;
    return *this;
}

Output describe_types() { return MetadataWriter().write(); }

}  // namespace perfgap::profile::jfr
