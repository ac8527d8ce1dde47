#include "base/input.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "base/compression.h"
#include "base/error.h"
#include "base/units.h"

namespace perfgap {
namespace {

// Not iconv, which in a static program would need the host's modules.
std::string utf8_from_utf16(std::string_view text, const std::string& name) {
    if (text.size() % 2 != 0) throw Error("{} is not valid UTF-16: it ends within a character", name);
    const size_t high = text.starts_with('\xFE') ? 0 : 1;
    std::u16string units(text.size() / 2, 0);
    for (size_t i = 0; i < units.size(); ++i)
        units[i] = static_cast<uint8_t>(text[2 * i + high]) << 8 | static_cast<uint8_t>(text[2 * i + 1 - high]);
    try {
        return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
    } catch (const boost::locale::conv::conversion_error&) {
        throw Error("{} is not valid UTF-16: it has half of a surrogate pair", name);
    }
}

// Stacks as text can shrink a hundred times and more. A bomb shows long before its end.
void append_unpacked(std::string& plain, std::string_view part, size_t input_read, const std::string& name) {
    constexpr uint64_t largest_ratio = 300, always_taken = 256 << 20;
    if (plain.size() + part.size() > std::max(input_read * largest_ratio, always_taken)) {
        throw Error("{} expands to more than {} times its size; if that is right, decompress it first", name,
                    largest_ratio);
    }
    plain += part;
}

bool is_file(const Path& path) {
    std::error_code reported_on_opening;
    return path != "-" && std::filesystem::is_regular_file(path, reported_on_opening);
}

// The archive that a path leads into, or the path itself.
Path outer_file(const Path& path) {
    for (Path outer = path; outer.has_relative_path(); outer = outer.parent_path()) {
        if (is_file(outer)) return outer;
    }
    return path;
}

}  // namespace

Input::Input(const Path& path, uint64_t max_bytes) : name_(path == "-" ? "standard input" : path.string()) {
    const Path outer = outer_file(path);
    if (is_file(outer)) bytes_ = mapped_.emplace(outer).bytes();
    if (!mapped_ || (outer != path && !may_hold_several(bytes_))) hold(read_file(path, max_bytes));
    decode(max_bytes, outer == path ? "" : path.native().substr(outer.native().size() + 1));
}

Input::Input(std::string name, std::string_view content, uint64_t max_bytes) : name_(std::move(name)), bytes_(content) {
    decode(max_bytes);
}

void Input::hold(std::string content) {
    copy_ = std::move(content);
    bytes_ = copy_;
    mapped_.reset();
}

void Input::decode(uint64_t max_bytes, std::string wanted) {
    if (bytes_.size() > max_bytes) throw Error("{} is larger than the limit of {}", name_, format_bytes(max_bytes));
    constexpr int most_layers = 3;
    for (int layer = 0; layer < most_layers && is_compressed(bytes_); ++layer) {
        std::string plain;
        std::vector<std::string> names;
        const auto wants = [&](const std::string& file, std::string_view) {
            if (wanted.empty() || file == wanted) names.push_back(file);
            return names.size() == 1 && file == names[0];
        };
        const auto consume = [&](std::string_view part, size_t read) { append_unpacked(plain, part, read, name_); };
        cut_short_ = !unpack(bytes_, name_, max_bytes, {wants, consume}) || cut_short_;
        if (names.empty() && !wanted.empty()) throw Error("cannot open {}: the archive has no such file", name_);
        if (names.size() > 1) {
            throw Error("{} holds {} files; name one, as in {}/{}", name_, names.size(), name_, names[0]);
        }
        wanted.clear();
        hold(std::move(plain));
    }
    if (bytes_.starts_with("\xFF\xFE") || bytes_.starts_with("\xFE\xFF")) hold(utf8_from_utf16(bytes_, name_));
    if (bytes_.starts_with("\xEF\xBB\xBF")) bytes_.remove_prefix(3);
    if (bytes_.empty()) throw Error("{} is empty", name_);
}

void Input::done_before(std::string_view part) const {
    constexpr size_t step = 8 << 20;
    if (!mapped_) return;
    const auto offset = static_cast<size_t>(part.data() - mapped_->bytes().data());
    if (offset > released_ + step) mapped_->release(std::exchange(released_, offset), offset);
}

void Input::done_with(std::string_view part) const {
    if (!mapped_) return;
    const auto offset = static_cast<size_t>(part.begin() - mapped_->bytes().begin());
    mapped_->release(offset, offset + part.size());
}

void for_each_input(const Path& path, uint64_t max_bytes, const std::function<void(const Input&)>& visit) {
    if (!is_file(path) && outer_file(path) != path) {
        visit(Input(path, max_bytes));
        return;
    }
    const std::string name = path == "-" ? "standard input" : path.string();
    const std::optional<MappedFile> mapped = is_file(path) ? std::make_optional<MappedFile>(path) : std::nullopt;
    const std::string piped = mapped ? "" : read_file(path, max_bytes);
    const std::string_view bytes = mapped ? mapped->bytes() : piped;
    if (!may_hold_several(bytes)) {
        visit(Input(name, bytes, max_bytes));
        return;
    }
    std::optional<std::string> inner;
    std::string plain;
    const auto wants = [&](const std::string& file, std::string_view) {
        if (inner) visit(Input(*inner, plain, max_bytes));
        inner = file.empty() ? name : name + '/' + file;
        plain.clear();
        return true;
    };
    const auto consume = [&](std::string_view part, size_t read) { append_unpacked(plain, part, read, name); };
    if (!unpack(bytes, name, max_bytes, {wants, consume})) throw Error("{} is cut short", name);
    visit(Input(inner.value_or(name), plain, max_bytes));
}

std::vector<std::string> with_archives_listed(const std::vector<std::string>& paths) {
    // Each is then unpacked by itself, from the archive's start.
    constexpr size_t most_files = 1000;
    std::vector<std::string> listed;
    for (const std::string& path : paths) {
        std::vector<std::string> inner;
        if (const auto mapped = is_file(path) ? std::make_optional<MappedFile>(path) : std::nullopt;
            mapped && may_hold_several(mapped->bytes())) {
            const auto note = [&](const std::string& file, std::string_view) {
                if (inner.size() == most_files)
                    throw Error("{} holds more than {} files; unpack it first", path, most_files);
                inner.push_back(fmt::format("{}/{}", path, file));
                return false;
            };
            unpack(mapped->bytes(), path, 0, {note, nullptr});
        }
        std::ranges::sort(inner);
        if (inner.size() < 2) inner = {path};
        listed.insert(listed.end(), inner.begin(), inner.end());
    }
    return listed;
}

}  // namespace perfgap
