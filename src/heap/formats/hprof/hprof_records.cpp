#include "heap/formats/hprof/hprof_records.h"

#include <algorithm>

namespace perfgap::heap::hprof {
namespace {

// What follows the object's id in a root record.
enum class Rest { nothing, id, thread, thread_and_frame, thread_and_trace, number };

struct RootKind {
    uint8_t tag;
    Rest rest;
    std::string_view name;
};

constexpr auto root_kinds = std::to_array<RootKind>({
    {0xFF, Rest::nothing, "VM internal"},
    {0x01, Rest::id, "JNI global"},
    {0x02, Rest::thread_and_frame, "JNI local"},
    {0x03, Rest::thread_and_frame, "local variable"},
    {0x04, Rest::thread, "native stack"},
    {0x05, Rest::nothing, "system class"},
    {0x06, Rest::thread, "thread block"},
    {0x07, Rest::nothing, "monitor"},
    {0x08, Rest::thread_and_trace, "thread"},
    // Android's own. Its marks for unreachable objects and for the start of a heap space name no root.
    {0x89, Rest::nothing, "interned string"},
    {0x8A, Rest::nothing, "finalizing"},
    {0x8B, Rest::nothing, "debugger"},
    {0x8C, Rest::nothing, "reference cleanup"},
    {0x8D, Rest::nothing, "VM internal"},
    {0x8E, Rest::thread_and_frame, "JNI monitor"},
    {0x90, Rest::nothing, ""},
    {0xFE, Rest::number, ""},
});

}  // namespace

ClassRecord read_class_record(Cursor& cursor, const DumpFile& file, uint32_t id_bytes) {
    ClassRecord record{.offset = cursor.offset() - 1};
    const auto next_type = [&] { return basic_type(cursor.number(1), file, record.offset); };
    record.address = cursor.number(id_bytes);
    cursor.skip(4);
    record.super = cursor.number(id_bytes);
    record.loader = cursor.number(id_bytes);
    record.signers_and_domain = {cursor.number(id_bytes), cursor.number(id_bytes)};
    cursor.skip(2 * id_bytes);
    record.stated_bytes = cursor.number(4);
    for (uint64_t left = cursor.number(2); left > 0; --left) {
        cursor.skip(2);
        const Type type = next_type();
        const uint64_t value = cursor.number(width_of(type, id_bytes));
        if (type == Type::reference) record.constants.push_back(value);
    }
    for (uint64_t left = cursor.number(2); left > 0; --left) {
        ClassRecord::Member member{cursor.number(id_bytes), next_type()};
        member.value = cursor.number(width_of(member.type, id_bytes));
        record.statics.push_back(member);
    }
    for (uint64_t left = cursor.number(2); left > 0; --left)
        record.fields.push_back({cursor.number(id_bytes), next_type()});
    return record;
}

RootRecord read_root_record(Cursor& cursor, const DumpFile& file, uint32_t id_bytes, uint8_t tag) {
    const auto* kind = std::ranges::find(root_kinds, tag, &RootKind::tag);
    if (kind == root_kinds.end())
        throw_corrupt(file, cursor.offset() - 1, fmt::format("there is no heap record of type 0x{:02x}", tag));
    RootRecord record{cursor.number(id_bytes), kind->name};
    if (kind->rest == Rest::nothing) return record;
    if (kind->rest == Rest::id || kind->rest == Rest::number) {
        cursor.skip(kind->rest == Rest::id ? id_bytes : 4);
        return record;
    }
    record.thread_serial = cursor.number(4);
    if (kind->rest == Rest::thread_and_frame) record.frame = cursor.number(4);
    if (kind->rest == Rest::thread_and_trace) record.trace_serial = cursor.number(4);
    return record;
}

}  // namespace perfgap::heap::hprof
