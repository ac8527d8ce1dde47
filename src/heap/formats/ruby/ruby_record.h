#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// One line of ObjectSpace.dump_all, as ext/objspace/objspace_dump.c writes it.
namespace perfgap::heap::ruby {

// Texts are views of the dump, with their escapes.
struct Record {
    std::string_view type;    // OBJECT, STRING, IMEMO, ROOT, ...
    std::string_view detail;  // the kind of an IMEMO or ROOT, or the C type of a DATA
    uint64_t address = 0, class_address = 0, bytes = 0;
    uint64_t slot_bytes = 40;     // not given before Ruby 3.2, when all slots had one size
    std::string_view references;  // a list of addresses, without the class, nil, small numbers and static symbols

    std::optional<uint64_t> length;         // of a string in bytes; of an array or hash in entries
    std::optional<std::string_view> value;  // of a string or symbol only if it is ASCII and has bytes of its own
    std::string_view encoding;
    bool shared = false, embedded = false, frozen = false;

    // Of a class or module. A superclass may be an ICLASS, which stands for an included module.
    std::string_view name, real_class_name;
    uint64_t superclass = 0;
    bool singleton = false;

    // Only if allocations were being traced when it was made. The generation is GC.count at that time.
    std::optional<uint64_t> generation;
    std::string_view file, method;
    uint64_t line = 0;

    size_t text_bytes = 0;  // up to its closing brace

    std::string site() const;  // "app.rb:12"; empty if unknown
};

// Reads the record at the start of the text. Empty if it is malformed or cut off.
// Ruby writes the names of files, and before 3.4 of classes, without escapes, so no JSON parser can read every dump.
std::optional<Record> parse_record(std::string_view text);

// Ruby 3.1.2 writes each byte of a name that is not ASCII as this and six stale bytes of its buffer, which may be
// quotes, braces and line feeds.
inline constexpr std::string_view garbled_byte = "\\u00ff";
// Whether the line that starts there is no record, but the rest of one with such a name.
bool continues_garbled_record(std::string_view text, size_t line);

std::string unescaped(std::string_view text);

}  // namespace perfgap::heap::ruby
