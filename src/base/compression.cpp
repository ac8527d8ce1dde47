#include "base/compression.h"

#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <vector>

#include "base/archive.h"
#include "base/error.h"
#include "base/other_formats.h"
#include "base/parallel.h"
#include "base/units.h"

namespace perfgap {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b\x08", zstd_magic = "\x28\xb5\x2f\xfd";
constexpr size_t block_bytes = 1 << 20;

struct Step {
    size_t consumed = 0, produced = 0;
    bool ends_member = false;
    const char* damage = nullptr;
};

class Gzip {
public:
    Gzip() {
        if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
    }
    Gzip(const Gzip&) = delete;
    ~Gzip() { inflateEnd(&stream_); }

    Step operator()(std::string_view input, std::vector<char>& output) {
        stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
        stream_.avail_in = input.size();
        stream_.next_out = reinterpret_cast<Bytef*>(output.data());
        stream_.avail_out = output.size();
        const int status = inflate(&stream_, Z_NO_FLUSH);
        const bool damaged = status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR;
        const Step step{input.size() - stream_.avail_in, output.size() - stream_.avail_out, status == Z_STREAM_END,
                        damaged ? zError(status) : nullptr};
        if (status == Z_STREAM_END) inflateReset(&stream_);
        return step;
    }

private:
    z_stream stream_{};
};

class Zstd {
public:
    // `zstd --long` uses a larger window than is allowed by default.
    Zstd() { ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31); }

    Step operator()(std::string_view input, std::vector<char>& output) {
        ZSTD_inBuffer in{input.data(), input.size(), 0};
        ZSTD_outBuffer out{output.data(), output.size(), 0};
        const size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
        return {in.pos, out.pos, status == 0, ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr};
    }

private:
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

using Consumer = std::function<void(std::string_view, size_t)>;

template <typename Decoder>
bool decompress_stream(std::string_view input, size_t at, const Path& name, const Consumer& consume) {
    Decoder decode;
    std::vector<char> output(block_bytes);
    for (bool between_members = true; !between_members || at < input.size();) {
        const Step step = decode(input.substr(at, block_bytes), output);
        at += step.consumed;
        if (step.damage != nullptr) throw Error("{} is corrupt at offset {}: {}", name.string(), at, step.damage);
        if (step.consumed == 0 && step.produced == 0 && !step.ends_member) return false;
        consume({output.data(), step.produced}, at);
        between_members = step.ends_member;
    }
    return true;
}

// The JVM writes one small gzip member after another, and those can be decompressed at the same time. Where a
// member starts is a guess until the one before it has ended there. Returns the offset up to which this worked.
size_t decompress_small_members(std::string_view input, const Consumer& consume) {
    struct Member {
        size_t start = 0, consumed = 0, produced = 0;
        std::vector<char> output;
    };
    std::vector<Member> members(std::min<size_t>(8 * usable_cpus(), 48));
    size_t at = 0;
    for (bool advanced = true; advanced && at < input.size();) {
        size_t count = 0;
        const std::string_view window = input.substr(0, at + members.size() * block_bytes);
        for (size_t start = at; start != std::string_view::npos && count < members.size();
             start = window.find(gzip_magic, start + 1)) {
            members[count++].start = start;
        }
        parallel_for(count, [&](size_t i) {
            Member& member = members[i];
            member.output.resize(block_bytes);
            const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decoder(
                libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
            if (libdeflate_gzip_decompress_ex(decoder.get(), input.data() + member.start, input.size() - member.start,
                                              member.output.data(), block_bytes, &member.consumed,
                                              &member.produced) != LIBDEFLATE_SUCCESS) {
                member.consumed = 0;
            }
        });
        advanced = members[0].consumed > 0;
        for (size_t i = 0; i < count; ++i) {
            if (members[i].start != at || members[i].consumed == 0) continue;
            at += members[i].consumed;
            consume({members[i].output.data(), members[i].produced}, at);
        }
    }
    return at;
}

// pzstd begins with a skippable frame.
bool is_zstd(std::string_view start) {
    return start.starts_with(zstd_magic) ||
           (start.size() > 4 && (start[0] & 0xF0) == 0x50 && start.substr(1, 3) == "\x2a\x4d\x18");
}

// Of gzip and zstd, which are read here since that is several times as fast as libarchive.
std::string stream_start(std::string_view input) {
    std::vector<char> output(1 << 16);
    input = input.substr(0, block_bytes);
    Zstd zstd;
    Step step = is_zstd(input) ? zstd(input, output) : Gzip()(input, output);
    if (is_zstd(input) && step.ends_member && step.produced == 0) step = zstd(input.substr(step.consumed), output);
    return {output.data(), step.damage == nullptr ? step.produced : 0};
}

bool is_stream(std::string_view start) { return start.starts_with(gzip_magic) || is_zstd(start); }

bool unpack_archive(std::string_view input, const Path& name, const Unpacker& unpacker) {
    refuse_by_name(input.substr(0, 64), name);  // office documents are zip files too
    ArchiveReader reader(input, name);
    while (reader.next_file()) {
        std::string_view block = reader.next_block();
        if (block.empty() || !unpacker.wants(reader.file_name(), block)) continue;
        for (; !block.empty(); block = reader.next_block()) unpacker.consume(block, reader.input_read());
    }
    return !reader.cut_short();
}

}  // namespace

bool is_compressed(std::string_view start) { return is_stream(start) || is_archive(start); }

bool may_hold_several(std::string_view input) { return is_archive(is_stream(input) ? stream_start(input) : input); }

bool unpack(std::string_view input, const Path& name, uint64_t max_bytes, const Unpacker& unpacker) {
    uint64_t total = 0;
    const Consumer limited = [&](std::string_view bytes, size_t input_read) {
        total += bytes.size();
        if (total > max_bytes) {
            throw Error("{} expands to more than the limit of {}; if that is right, decompress it first", name.string(),
                        format_bytes(max_bytes));
        }
        unpacker.consume(bytes, input_read);
    };
    if (may_hold_several(input)) return unpack_archive(input, name, {unpacker.wants, limited});
    if (!unpacker.wants("", stream_start(input))) return true;
    if (is_zstd(input)) return decompress_stream<Zstd>(input, 0, name, limited);
    return decompress_stream<Gzip>(input, decompress_small_members(input, limited), name, limited);
}

std::string plain_start(std::string_view input) {
    return is_stream(input) ? stream_start(input) : std::string(input.substr(0, 1 << 16));
}

std::string gzip(std::string_view bytes) {
    const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> encoder(
        libdeflate_alloc_compressor(3), libdeflate_free_compressor);
    std::string compressed(libdeflate_gzip_compress_bound(encoder.get(), bytes.size()), '\0');
    compressed.resize(
        libdeflate_gzip_compress(encoder.get(), bytes.data(), bytes.size(), compressed.data(), compressed.size()));
    return compressed;
}

}  // namespace perfgap
