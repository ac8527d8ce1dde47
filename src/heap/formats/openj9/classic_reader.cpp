#include "heap/formats/openj9/classic_reader.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/text.h"
#include "heap/class_names.h"
#include "heap/formats/cursor.h"
#include "heap/formats/openj9/openj9_roots.h"
#include "heap/formats/text_dump.h"
#include "heap/index/facts.h"

// https://eclipse.dev/openj9/docs/dump_heapdump/#classic-heap-dump-format
namespace perfgap::heap {
namespace {

// "0x00000000E0000AF0 [16] OBJ java/lang/String", or CLS for a class, and then a line of references.
struct ClassicRecord {
    uint64_t address = 0, bytes = 0;
    bool is_class = false;
    std::string_view name, references, stray_text;
};

std::optional<ClassicRecord> parse_classic_record(std::string_view text) {
    const auto take = [&text](std::string_view start) {
        const bool is_there = text.starts_with(start);
        if (is_there) text.remove_prefix(start.size());
        return is_there;
    };
    ClassicRecord record;
    record.address = take("0x") ? take_hex(text) : 0;
    if (record.address == 0 || !take(" [")) return std::nullopt;
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), record.bytes).ptr - text.data());
    record.is_class = take("] CLS ");
    if (!record.is_class && !take("] OBJ ")) return std::nullopt;
    // Without its line's end, a name or an address may have been cut.
    const size_t name_end = text.find('\n');
    if (name_end == std::string_view::npos) return std::nullopt;
    record.name = trim(text.substr(0, name_end));
    text.remove_prefix(name_end);
    text = text.substr(0, text.rfind('\n'));
    const size_t list_end = std::min(text.find_first_not_of("0123456789ABCDEFx \t\r\nabcdef"), text.size());
    const size_t stray = list_end == text.size() ? list_end : text.rfind('\n', list_end);
    record.references = text.substr(0, stray);
    record.stray_text = text.substr(stray);
    return record;
}

// The dump names no superclasses. These are the JDK's commonest classes whose first field is not a strong reference.
void mark_known_reference_subclasses(std::vector<Class>& classes) {
    static const std::map<std::string_view, State> strengths{
        {"java.util.WeakHashMap$Entry", State::weak},
        {"java.lang.ThreadLocal$ThreadLocalMap$Entry", State::weak},
        {"java.lang.ClassLoader$ClassNameLockRef", State::weak},
        {"java.lang.Class$ReflectRef", State::soft},
        {"sun.util.locale.provider.LocaleResources$ResourceReference", State::soft},
        {"sun.util.resources.Bundles$BundleReference", State::soft},
        {"java.lang.ClassValue$Entry", State::weak},
        {"java.lang.invoke.MethodType$ConcurrentWeakInternSet$WeakEntry", State::weak},
        {"jdk.internal.util.WeakReferenceKey", State::weak},
        {"jdk.internal.util.SoftReferenceKey", State::soft},
        {"java.lang.invoke.LambdaFormEditor$Transform", State::soft},
        {"sun.util.locale.LocaleObjectCache$CacheEntry", State::soft},
        {"jdk.internal.ref.CleanerImpl$PhantomCleanableRef", State::phantom},
        {"jdk.internal.ref.Cleaner", State::phantom},
        {"sun.misc.Cleaner", State::phantom},
        {"java.io.FileCleanable", State::phantom}};
    for (Class& type : classes) {
        if (const auto known = strengths.find(type.name); known != strengths.end())
            type.referent_strength = known->second;
    }
}

class ClassicReader final : public Reader {
public:
    ClassicReader(const DumpFile& file, const Progress& progress)
        : text_(file, "0/"), roots_(file.name), candidates_(roots_.candidates()), objects_(text_.pieces()) {
        text_.read_pieces(progress, [&](size_t piece) { survey_piece(piece); });
        if (definitions_.empty() && instances_.empty()) throw_without_objects(file);
        description_ = {.format = "classic OpenJ9",
                        .runtime = RuntimeId::openj9,
                        .layout = {.confirmed = false},
                        .partial = !stated_objects_};
        add_classes();
        count_objects();
        mark_reference_classes(description_.classes);
        mark_known_reference_subclasses(description_.classes);
        find_layout();
        roots_.add_to(description_, "classic dump", [&](uint64_t at, std::string_view name) { return is_a(at, name); });
        add_warnings();
    }

    const Description& description() const override { return description_; }

    std::vector<uint64_t> part_sizes() const override { return objects_; }

    void read_part(size_t part, ObjectSink& sink) const override {
        text_.for_each_record(part, [&](std::string_view text) {
            auto record = parse_classic_record(text);
            if (!record) return;
            const ClassId id = record->is_class ? class_of_classes_ : by_name_.at(record->name);
            const Class& type = description_.classes[id];
            sink.add_object(record->address, id, record->bytes, 0);
            UnnamedReferences references(type, sink);
            while (const uint64_t target = take_address(record->references)) references.add(target);
            references.finish();
            roots_.add_unlisted_references(record->address, type, sink);
        });
    }

private:
    void survey_piece(size_t piece) {
        tsl::robin_map<std::string_view, ObjectTotal> instances;
        std::vector<ClassicRecord> definitions, candidates;
        uint64_t objects = 0, stray_lines = 0;
        text_.for_each_record(piece, [&](std::string_view text) {
            if (text.starts_with("//")) return read_comment(text);
            const auto record = parse_classic_record(text);
            if (!record && text_.is_last(text)) return;
            if (!record) text_.refuse(text, "a record such as 0xE0000AF0 [16] OBJ java/lang/String");
            ++objects;
            if (!record->stray_text.empty()) stray_lines += count_filled_lines(record->stray_text);
            if (candidates_.contains(record->address)) candidates.push_back(*record);
            if (record->is_class) return definitions.push_back(*record);
            instances[record->name] += {1, record->bytes};
        });
        const std::lock_guard lock(lock_);
        objects_[piece] = objects;
        stray_lines_ += stray_lines;
        for (const auto& [name, amount] : instances) instances_[name] += amount;
        for (const ClassicRecord& record : definitions) definitions_.emplace(record.address, record);
        for (const ClassicRecord& record : candidates) found_.emplace(record.address, record);
    }

    // The last line is "// EOF:  Total 'Objects',Refs(null) : 7147,22040(12379)".
    void read_comment(std::string_view text) {
        const std::string_view line = text.substr(0, text.find('\n'));
        const std::lock_guard lock(lock_);
        stray_lines_ += count_filled_lines(text.substr(line.size()));
        if (!line.starts_with("// EOF:") || !trim(line).ends_with(')')) return;
        const std::string_view totals = trim(line.substr(line.rfind(':') + 1));
        std::from_chars(totals.data(), totals.data() + totals.size(), stated_objects_.emplace());
    }

    ClassId add_class(std::string_view name) {
        description_.classes.push_back(class_of_name(source_name(name)));
        return description_.classes.size() - 1;
    }

    void add_classes() {
        std::vector<uint64_t> first_references;
        first_references.reserve(definitions_.size());
        for (auto [address, record] : definitions_) {
            const ClassId id = add_class(record.name);
            description_.classes[id].address = address;
            first_references.push_back(take_address(record.references));
            if (const auto [entry, is_new] = by_name_.emplace(record.name, id); !is_new) entry.value() = none;
        }
        roots_.find_loaders(description_.classes, first_references);
    }

    // An object names its class, but not that class's loader. Where several have the name, it belongs to none of them.
    ClassId class_named(std::string_view name) {
        const auto [entry, is_new] = by_name_.emplace(name, none);
        if (entry->second != none) return entry->second;
        ambiguous_names_ += is_new ? 0 : 1;
        return entry.value() = add_class(name);
    }

    void count_objects() {
        for (const auto& [address, record] : definitions_) instances_[class_class] += {1, record.bytes};
        for (const auto& [name, amount] : instances_) {
            const ClassId id = class_named(name);
            Class& type = description_.classes[id];
            type.objects = amount.objects;
            type.bytes = amount.bytes;
            // A few instances may have a word more, for their hash code.
            if (type.kind != ClassKind::array) type.instance_bytes = amount.bytes / amount.objects / 8 * 8;
        }
        if (definitions_.empty()) return;
        class_of_classes_ = by_name_.at(class_class);
        description_.classes[class_of_classes_].kind = ClassKind::class_object;
    }

    uint32_t instance_bytes_of(std::string_view name) const {
        const auto found = by_name_.find(name);
        return found == by_name_.end() || found->second == none ? 0
                                                                : description_.classes[found->second].instance_bytes;
    }

    // A map's node has a header, three references and an int.
    void find_layout() {
        const uint32_t node_bytes = instance_bytes_of("java/util/HashMap$Node");
        const uint32_t word = node_bytes > 32 ? 8 : 4;
        description_.layout = {.header_bytes = word, .reference_bytes = word, .confirmed = node_bytes != 0};
    }

    // Without superclasses, any instance that is large enough may be a thread.
    bool is_a(uint64_t address, std::string_view name) const {
        const auto found = found_.find(address);
        if (found == found_.end() || found->second.is_class) return false;
        const ClassicRecord& record = found->second;
        return source_name(record.name) == name || (name == "java.lang.Thread" && !record.name.starts_with('[') &&
                                                    record.bytes + 8 >= instance_bytes_of("java/lang/Thread"));
    }

    void add_warnings() {
        std::vector<std::string>& warnings = description_.warnings;
        warnings.emplace_back(
            "a classic dump names no superclasses, so a subclass of WeakReference or SoftReference may pass for "
            "strong");
        text_.add_warnings(description_, description_.partial, stray_lines_);
        uint64_t objects = 0;
        for (const uint64_t more : objects_) objects += more;
        if (stated_objects_ && *stated_objects_ != objects) {
            description_.partial = true;
            warnings.push_back(
                fmt::format("the dump has {} objects, but its last line counts {}", objects, *stated_objects_));
        }
        if (ambiguous_names_ > 0) {
            warnings.push_back(
                fmt::format("{} names are those of classes in several loaders. The dump does not say which an object "
                            "belongs to, so they count for the boot loader",
                            ambiguous_names_));
        }
    }

    static constexpr std::string_view class_class = "java/lang/Class";

    TextDump text_;
    OpenJ9Roots roots_;
    const AddressTable<uint64_t> candidates_;

    std::mutex lock_;                // for what the first pass gathers
    std::vector<uint64_t> objects_;  // by piece
    std::map<std::string_view, ObjectTotal> instances_;
    std::map<uint64_t, ClassicRecord> definitions_, found_;  // classes, and those of the candidates that exist
    std::optional<uint64_t> stated_objects_;
    uint64_t stray_lines_ = 0;

    Description description_;
    tsl::robin_map<std::string_view, ClassId> by_name_;
    ClassId class_of_classes_ = none;
    size_t ambiguous_names_ = 0;
};

}  // namespace

bool is_classic_dump(std::string_view start) {
    return !from_line_starting(start, "// Version: ").empty() ||
           parse_classic_record(from_line_starting(start, "0x")).has_value();
}

std::unique_ptr<Reader> open_classic_dump(const DumpFile& file, const Progress& progress) {
    return std::make_unique<ClassicReader>(file, progress);
}

}  // namespace perfgap::heap
