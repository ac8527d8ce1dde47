// Profiles of every format: read, summed up and written again.
#include <cstring>
#include <span>
#include <vector>

#include "codecache/layout/layout.h"
#include "fuzzer.h"
#include "profile/formats/recording.h"
#include "profile/formats/writers.h"
#include "profile/load.h"
#include "profile/views/flat.h"
#include "recording/encoding.h"

namespace perfgap::fuzz {
namespace {

// Without this, every change to a recording would end at a checksum.
void mend_checksums(std::span<char> file) {
    const std::string_view bytes(file.data(), file.size());
    const std::string_view magic = recording::bytes_of(recording::chunk_magic);
    recording::ChunkHeader header;
    for (size_t at = bytes.find(magic); at < bytes.size() && bytes.size() - at >= sizeof header;
         at = bytes.find(magic, at + 1)) {
        std::memcpy(&header, &file[at], sizeof header);
        const std::string_view records = bytes.substr(at + sizeof header, header.size);
        header.size = records.size();
        header.records_crc = recording::crc32(records);
        header.header_crc = crc_of(header);
        std::memcpy(&file[at], &header, sizeof header);
    }
}

}  // namespace

void try_input(std::string_view bytes) {
    using namespace profile;
    // A block of just the right size, so that ASan sees any read past its end.
    std::vector<char> content(bytes.begin(), bytes.end());
    if (is_recording(bytes)) mend_checksums(content);
    const Lines lines = bytes.size() % 2 == 0 ? Lines::wanted : Lines::not_needed;
    const Profile profile = read_profile(Input("input", {content.data(), content.size()}, 1 << 20), lines);
    for (const auto& [event, samples] : profile.samples) {
        for (const Grouping grouping : {Grouping::package, Grouping::module, Grouping::object_type, Grouping::process})
            flat_table(profile, samples, grouping);
        write_collapsed(profile, event);
        write_speedscope(profile, event);
    }
    if (const auto process = codecache::busiest_process(profile)) {
        codecache::analyse_layout(codecache::find_hits(profile, *process));
    }
}

}  // namespace perfgap::fuzz
