#include "profile/formats/jfr/jfr_chunk.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>

#include "base/large_vectors.h"

namespace perfgap::profile::jfr {
namespace {

constexpr uint64_t metadata_event = 0, pools_event = 1;

// A writer that died has left the size at a placeholder, or at what it last flushed.
std::optional<size_t> whole_size(std::string_view bytes) {
    if (!bytes.starts_with(magic) || bytes.size() < header_bytes) return std::nullopt;
    const uint64_t size = Stream{bytes.data() + 8, bytes.end()}.fixed_number(8);
    return size > header_bytes && size <= bytes.size() ? std::optional(size) : std::nullopt;
}

}  // namespace

void Pool::read(Stream& stream, const Type& type) {
    const Field whole{"", &type, type.encoding};
    const uint64_t count = stream.count();
    if (places_.size() + count >= UINT32_MAX) throw Damage{stream.at, "a constant pool is too large"};
    if (places_.empty()) {
        reserve_large(keys_, std::min<size_t>(count, (stream.end - stream.at) / 8));
        reserve_large(places_, keys_.capacity());
    }
    for (uint64_t i = 0; i < count; ++i) {
        keys_.push_back(stream.number());
        places_.push_back(stream.at);
        skip_field(stream, whole);
    }
}

void Pool::make_index() {
    if (keys_.empty()) return;
    const uint64_t largest = std::ranges::max(keys_);
    const bool are_small = largest < 8 * keys_.size();
    slots_ = large_vector<uint32_t>(are_small ? largest + 1 : std::bit_ceil(3 * keys_.size()));
    for (uint32_t i = 0; i < keys_.size(); ++i) slots_[are_small ? keys_[i] : slot_for(keys_[i])] = i + 1;
    if (are_small) keys_ = std::vector<uint64_t>();
}

const char* Record::after_fields(Stream stream, size_t first, size_t end) const {
    for (const Field& field : std::span(type_->fields).subspan(first, end - first)) skip_field(stream, field);
    return stream.at;
}

double Record::real(std::string_view field) const {
    auto [found, stream] = find(field);
    if (found == nullptr) return 0;
    if (found->encoding == Field::Encoding::float32)
        return std::bit_cast<float>(static_cast<uint32_t>(stream.fixed_number(4)));
    if (found->encoding == Field::Encoding::float64) return std::bit_cast<double>(stream.fixed_number(8));
    return static_cast<double>(static_cast<int64_t>(stream.number()));
}

Record Record::record_at(Place place) const {
    auto& [found, stream] = place;
    if (found == nullptr || found->is_array) return {};
    return found->is_key ? chunk_->constant(*found->type, stream.number()) : Record(*chunk_, *found->type, stream);
}

std::string Record::text(std::string_view field) const {
    Record value = record(field);
    for (int depth = 0; value && !value.type_->fields.empty() && depth < 4; ++depth)
        value = value.record_at(value.at(0));
    return value && value.type_->encoding == Field::Encoding::text ? chunk_->read_text(value.stream_) : "";
}

size_t Chunk::size_of(std::string_view bytes) { return whole_size(bytes).value_or(bytes.size()); }

Chunk::Chunk(std::string_view bytes, RecentMetadata* recent)
    : bytes_(bytes.substr(0, size_of(bytes))), complete_(whole_size(bytes).has_value()) {
    if (!bytes.starts_with(magic) || bytes.size() < header_bytes)
        throw Damage{bytes.begin(), "a chunk has no whole header"};
    Stream header{bytes.data() + 24, bytes.end()};  // after the version, the size and the last pools' offset
    const uint64_t metadata_offset = header.fixed_number(8);
    start_nanoseconds_ = header.fixed_number(8);
    duration_ = header.fixed_number(8);
    start_ticks_ = header.fixed_number(8);
    ticks_per_second_ = std::max(1.0, static_cast<double>(header.fixed_number(8)));
    if (!complete_) duration_ = 0;
    find_events_end();

    Stream metadata;
    std::vector<Stream> pools;
    for_each_event([&](uint64_t type_id, Stream event) {
        // async-profiler pads with records of type 0, so only the one that the header names is sure to be metadata.
        const bool is_named = static_cast<uint64_t>(event.at - bytes.data()) - metadata_offset <= 10;
        if (type_id == metadata_event &&
            (is_named || (!complete_ && event.end - event.at > metadata.end - metadata.at)))
            metadata = event;
        if (type_id == pools_event) pools.push_back(event);
    });
    if (metadata.at == nullptr) throw Damage{events_end_, "a chunk ends before its metadata"};
    metadata.skip_numbers(3);  // time, duration and id
    metadata_ = recent != nullptr ? recent->read(metadata) : std::make_shared<const Metadata>(metadata);
    pools_.resize(types().size());
    for (const Stream& stream : pools) read_pools(stream);
    for (Pool& pool : pools_) pool.make_index();
}

void Chunk::find_events_end() {
    Stream stream{bytes_.data() + header_bytes, bytes_.data() + bytes_.size()};
    for (events_end_ = stream.at; stream.at < stream.end; stream.at = events_end_) {
        const bool may_be_cut =
            stream.end - stream.at < 9 && std::all_of(stream.at, stream.end, [](char c) { return (c & 0x80) != 0; });
        const uint64_t size = may_be_cut ? 0 : stream.number();
        if (size <= static_cast<uint64_t>(stream.at - events_end_) ||
            size > static_cast<uint64_t>(stream.end - events_end_)) {
            if (complete_) throw Damage{events_end_, "an event's size does not fit its chunk"};
            return;
        }
        events_end_ += size;
        ++event_count_;
    }
}

void Chunk::read_pools(Stream stream) {
    stream.skip_numbers(3);  // time, duration and the distance to the previous pools
    stream.byte();
    for (uint64_t pools = stream.count(); pools > 0; --pools) {
        const Type* found = type(stream.number());
        if (found == nullptr) throw Damage{stream.at, "a constant pool has an unknown type"};
        pools_[found->index].read(stream, *found);
    }
}

int64_t Chunk::nanoseconds(uint64_t ticks) const {
    const auto since_start = static_cast<int64_t>(std::clamp(seconds(ticks - start_ticks_) * 1e9, -1e17, 1e17));
    return static_cast<int64_t>(start_nanoseconds_ % (uint64_t{1} << 62)) + since_start;
}

Record Chunk::constant(const Type& type, uint64_t key) const {
    const size_t found = pool(type).find(key);
    return found == Pool::none ? Record() : constant_at(type, pool(type).places()[found]);
}

std::string Chunk::read_text(Stream& stream, int depth) const {
    const TextEncoding encoding = stream.text_encoding();
    if (encoding != TextEncoding::pooled) return stream.text(encoding);
    const uint64_t key = stream.number();
    const Type* strings = metadata_->string_type();
    const size_t found = strings == nullptr || depth > 0 ? Pool::none : pool(*strings).find(key);
    if (found == Pool::none) return "";
    Stream pooled{pool(*strings).places()[found], events_end_};
    return read_text(pooled, depth + 1);
}

}  // namespace perfgap::profile::jfr
