#include "heap/formats/ruby/ruby_reader.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/units.h"
#include "heap/formats/cursor.h"
#include "heap/formats/ruby/ruby_classes.h"
#include "heap/formats/text_dump.h"

namespace perfgap::heap {
namespace {

// A list of references leaves out whatever stands as `class`. Where old versions give an IMEMO one, it is the word in
// that place: an object, nil or a small number, or in these kinds something that keeps no object alive.
bool holds_its_class(const ruby::Record& record) {
    if (record.type != "IMEMO") return true;
    constexpr auto others =
        std::to_array<std::string_view>({"callcache", "callinfo", "ast", "tmpbuf", "parser_strterm"});
    const bool is_immediate = record.class_address % 8 != 0 || record.class_address < 0x100;
    return !is_immediate && std::ranges::find(others, record.detail) == others.end();
}

class RubyReader final : public Reader {
public:
    RubyReader(const DumpFile& file, const Progress& progress)
        : text_(file, "{", ruby::continues_garbled_record), pieces_(text_.pieces()) {
        ruby::ClassSurvey survey;
        std::mutex survey_lock;
        text_.read_pieces(progress, [&](size_t piece) {
            const ruby::ClassSurvey own = survey_piece(piece);
            const std::lock_guard lock(survey_lock);
            survey.add(own);
        });
        catalogue_ = ruby::catalogue_classes(file, survey);
        description_ = {.format = "Ruby",
                        .runtime = RuntimeId::ruby,
                        .classes = std::move(catalogue_.classes),
                        .has_values = false};
        join_pieces(file);
    }

    const Description& description() const override { return description_; }

    std::vector<uint64_t> part_sizes() const override {
        std::vector<uint64_t> sizes(pieces_.size());
        std::ranges::transform(pieces_, sizes.begin(), &Piece::objects);
        return sizes;
    }

    void read_part(size_t part, ObjectSink& sink) const override {
        text_.for_each_record(part, [&](std::string_view text) {
            const auto record = ruby::parse_record(text);
            if (!record || record->type == "ROOT" || record->type == "NONE") return;
            sink.add_object(record->address, catalogue_.class_of(*record), record->bytes, text_.offset_of(text));
            std::string_view references = record->references;
            while (const uint64_t target = take_address(references)) sink.add_reference(target);
            if (holds_its_class(*record)) sink.add_reference(record->class_address);
        });
    }

    // Nothing marks the end of a dump, so this is the only sign of one that was cut between two lines. A whole one
    // may lack a few objects, if other threads ran while it was written.
    void note_missing_objects(Description& description, uint64_t dangling_references) const override {
        if (description.partial || dangling_references <= 10 + objects_ / 1000) return;
        description.partial = true;
        description.has_all_roots = false;
        description.warnings.push_back(
            fmt::format("the dump is partial: {} references lead to objects that it lacks. Counts are lower bounds",
                        format_number(dangling_references)));
    }

private:
    struct Piece {
        uint64_t objects = 0, traced = 0, empty_slots = 0, stray_lines = 0, garbled = 0;
        uint64_t unreadable = 0;
        std::string_view first_unreadable;
        bool cut_short = false;
        std::vector<Root> roots;
        std::vector<uint64_t> objects_before_roots;  // for each ROOT record
    };

    ruby::ClassSurvey survey_piece(size_t number) {
        Piece piece;
        ruby::ClassSurvey survey;
        text_.for_each_record(number, [&](std::string_view text) {
            const auto record = ruby::parse_record(text);
            if (!record) {
                piece.cut_short = text_.is_last(text);
                if (!piece.cut_short && piece.unreadable++ == 0) piece.first_unreadable = text;
                return;
            }
            piece.garbled += record->method.find(ruby::garbled_byte) != std::string_view::npos ? 1 : 0;
            if (text.size() > record->text_bytes + 2)
                piece.stray_lines += count_filled_lines(text.substr(record->text_bytes));
            if (record->type == "ROOT") {
                add_roots(piece, *record);
            } else if (record->type == "NONE") {
                ++piece.empty_slots;
            } else {
                // Shapes lie outside the collector's heap, and are never freed.
                if (record->type == "SHAPE") piece.roots.push_back({record->address, "shape"});
                ++piece.objects;
                piece.traced += record->generation ? 1 : 0;
                survey.add(*record);
            }
        });
        pieces_[number] = std::move(piece);
        return survey;
    }

    static void add_roots(Piece& piece, const ruby::Record& record) {
        piece.objects_before_roots.push_back(piece.objects);
        std::set<uint64_t> seen;
        std::string_view references = record.references;
        while (const uint64_t address = take_address(references)) {
            if (seen.insert(address).second) piece.roots.push_back({address, std::string(record.detail)});
        }
    }

    // A few lines may have been spoilt by other output. Returns whether any were.
    bool warn_of_damage() {
        uint64_t garbled = 0, unreadable = 0;
        std::string_view first;
        for (const Piece& piece : pieces_) {
            garbled += piece.garbled;
            unreadable += piece.unreadable;
            if (first.empty()) first = piece.first_unreadable;
        }
        if (garbled > 0) {
            description_.warnings.push_back(fmt::format(
                "lines in which Ruby garbled a method's name that is not ASCII: {}. Their objects are counted",
                format_number(garbled)));
        }
        if (unreadable == 0) return false;
        if (unreadable > 10 + objects_ / 10)
            text_.refuse(first, "a record of ObjectSpace.dump_all, nor are many others");
        description_.warnings.push_back(
            fmt::format("the dump is partial. Garbled lines left out: {}, from line {} on. Counts are lower bounds",
                        format_number(unreadable), text_.line_of(first)));
        return true;
    }

    void join_pieces(const DumpFile& file) {
        std::set<uint64_t> places_of_roots;
        uint64_t stray_lines = 0;
        for (Piece& piece : pieces_) {
            for (const uint64_t before : piece.objects_before_roots) places_of_roots.insert(objects_ + before);
            std::ranges::move(std::exchange(piece.roots, {}), std::back_inserter(description_.roots));
            objects_ += piece.objects;
            description_.traced_objects += piece.traced;
            description_.empty_slots += piece.empty_slots;
            stray_lines += piece.stray_lines;
        }
        const bool lacks_records = warn_of_damage();
        if (objects_ == 0) throw_without_objects(file);
        if (places_of_roots.size() > 1)
            throw Error("{} holds several dumps, one after another; write each to its own file", file.name.string());
        const bool cut_short = pieces_.back().cut_short;
        text_.add_warnings(description_, cut_short, stray_lines);
        // With `since: 0` there are roots, but not what Ruby made before tracing could start.
        const bool is_excerpt =
            places_of_roots.empty() || std::ranges::count(description_.classes, "BasicObject", &Class::name) == 0;
        description_.partial = cut_short || is_excerpt || lacks_records;
        description_.has_all_roots = !description_.partial;
        if (is_excerpt && !cut_short && !lacks_records) {
            description_.warnings.emplace_back(
                "the dump is partial, as with `since:`. It lacks older objects, so it cannot show what keeps the "
                "newer ones, and their state is 'unknown'");
        }
        if (catalogue_.without_class > 0) {
            description_.warnings.push_back(
                fmt::format("the dump lacks the classes of {} objects, which go by their built-in type or their "
                            "class's address",
                            format_number(catalogue_.without_class)));
        }
    }

    TextDump text_;
    std::vector<Piece> pieces_;
    ruby::Catalogue catalogue_;
    Description description_;
    uint64_t objects_ = 0;
};

}  // namespace

bool is_ruby_dump(std::string_view start) {
    const auto has = [records = from_line_starting(start, "{")](std::string_view part) {
        return records.find(part) != std::string_view::npos;
    };
    return has(R"("0x)") && (has(R"("address":)") || has(R"("references":)"));
}

std::unique_ptr<Reader> open_ruby_dump(const DumpFile& file, const Progress& progress) {
    return std::make_unique<RubyReader>(file, progress);
}

}  // namespace perfgap::heap
