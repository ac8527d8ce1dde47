#include "core_sample.h"

#include "core_writer.h"
#include "heap/model.h"

namespace perfgap::heap {
namespace {

class SampleJvm {
public:
    explicit SampleJvm(const CoreFlavour& flavour)
        : flavour_(flavour),
          word_(flavour.compressed ? 4 : 8),
          heap_start_(flavour.compressed && flavour.shift == 0 ? 0xE0000000 : 0x700000000),
          core_(heap_start_, flavour.seed) {
        core_.define("OMR_GC_FULL_POINTERS", flavour.is_built_for_both_widths ? 1 : 0);
    }

    SampleCore build() {
        core_.set(java_, "J9JavaVM",
                  {{"classLoaderBlocks", core_.make_pool({0, 0}, core_.size_of("J9ClassLoader"), &loaders_)}});
        add_classes();
        add_objects();
        add_thread();
        add_collector();
        core_.set(
            java_, "J9JavaVM",
            {{"extendedRuntimeFlags2", flavour_.compressed && flavour_.is_built_for_both_widths
                                           ? flag("J9_EXTENDED_RUNTIME2_COMPRESS_OBJECT_REFERENCES")
                                           : 0},
             {"objectAlignmentInBytes", 8},
             {"compressedPointersShift", flavour_.shift},
             {"exclusiveAccessState",
              flavour_.moment == CoreFlavour::Moment::running ? 0 : flag("J9_XACCESS_EXCLUSIVE")},
             {"systemClassLoader", loaders_[0]},
             {"contiguousIndexableHeaderSize", array_header},
             {"discontiguousIndexableHeaderSize", spine_header},
             {"arrayletLeafSize", leaf_bytes},
             {"jniGlobalReferences", core_.make_pool({at_["global"], at_["weak"], at_["shelf"], at_["numbers"]}, 8)}});
        return {core_.finish(java_, flavour_.mapped_file), at_, starts_.size(), core_.heap_end() - heap_start_};
    }

private:
    static constexpr uint64_t array_header = 24, spine_header = 32, leaf_bytes = 64;
    // Pairs of numbers are for compressed references and full ones, as OpenJ9 lays such classes out.
    using ByWidth = std::array<uint64_t, 2>;
    struct SampleField {
        std::string name, signature;
        ByWidth offset{};  // 0 for a static one
    };
    struct SampleClass {
        uint64_t address = 0, rom = 0, bytes = 0, description = 1;
        std::vector<uint64_t> ancestors;
    };

    uint64_t flag(const std::string& name) const { return core_.constant(name); }
    uint64_t pick(const ByWidth& numbers) const { return numbers[flavour_.compressed ? 0 : 1]; }
    void put_reference(uint64_t slot, uint64_t target) { core_.put(slot, target >> flavour_.shift, word_); }
    void put_field(const std::string& object, const std::string& field, uint64_t value, size_t width) {
        core_.put(at_.at(object) + offsets_.at(field), value, width);
    }
    void link(const std::string& object, const std::string& field, const std::string& target) {
        put_reference(at_.at(object) + offsets_.at(field), at_.at(target));
    }

    CoreWriter::Members names_of(std::string_view name, std::string_view signature, uint64_t modifiers) {
        return {{"nameAndSignature.name", core_.make_text(name)},
                {"nameAndSignature.signature", core_.make_text(signature)},
                {"modifiers", modifiers}};
    }

    // Each is followed by a generic signature and by annotations of 2 bytes, which the reader must skip.
    uint64_t make_fields(const std::vector<SampleField>& fields) {
        const uint64_t shape_bytes = core_.size_of("J9ROMFieldShape"), stride = shape_bytes + 12;
        const uint64_t first = core_.allocate(stride * fields.size());
        for (size_t i = 0; i < fields.size(); ++i) {
            const uint64_t modifiers = flag("J9FieldFlagHasGenericSignature") | flag("J9FieldFlagHasFieldAnnotations") |
                                       (fields[i].offset[0] == 0 ? flag("J9AccStatic") : 0);
            core_.set(first + i * stride, "J9ROMFieldShape", names_of(fields[i].name, fields[i].signature, modifiers));
            core_.put(first + i * stride + shape_bytes + 4, 2, 4);
        }
        return first;
    }

    // `bytes` is with the header, and `gap` is the offset of 4 unused bytes, or the size.
    uint64_t add_class(const std::string& name, const std::string& super, ByWidth bytes, ByWidth gap,
                       const std::vector<SampleField>& fields = {}, uint64_t flags = 0) {
        SampleClass type = super.empty() ? SampleClass{} : classes_.at(super);
        if (!super.empty()) type.ancestors.push_back(type.address);
        for (const SampleField& field : fields) {
            offsets_[field.name] = pick(field.offset);
            if (field.offset[0] != 0 && field.signature.size() > 1) type.description |= 1 << pick(field.offset) / word_;
        }
        type.bytes = pick(bytes);
        type.rom = core_.make("J9ROMClass", {{"className", core_.make_text(name)},
                                             {"romFields", make_fields(fields)},
                                             {"romFieldCount", fields.size()}});
        type.address = core_.make("J9ArrayClass",
                                  {{"romClass", type.rom},
                                   {"superclasses", core_.make_words(type.ancestors)},
                                   {"classDepthAndFlags", type.ancestors.size() | flags},
                                   {"classLoader", loaders_[name == "shop/Plugin" ? 1 : 0]},
                                   {"totalInstanceSize", type.bytes - word_},
                                   {"instanceDescription", type.description},
                                   {"lockOffset", name == "java/lang/Object" ? word_ : UINT64_MAX},
                                   {"backfillOffset", pick(gap)},
                                   {"nextClassInSegment", latest_class_}},
                                  0, flag("J9_REQUIRED_CLASS_ALIGNMENT"));
        classes_[name] = type;
        return latest_class_ = type.address;
    }

    void add_classes() {
        const std::string object = "java/lang/Object", any = "Ljava/lang/Object;";
        add_class(object, "", {8, 16}, {8, 16});
        add_class("java/lang/Class", object, {8, 16}, {8, 16}, {{"classLoader", any, {4, 8}}});
        for (const char* name : {"java/lang/Thread", "java/lang/ClassLoader", "shop/Plugin"})
            add_class(name, object, {8, 8}, {4, 8});
        add_class("java/lang/String", object, {16, 24}, {12, 20}, {{"coder", "B", {8, 16}}, {"value", "[B", {4, 8}}});
        add_class("java/lang/ref/Reference", object, {8, 16}, {8, 16}, {{"referent", any, {4, 8}}});
        add_class("java/lang/ref/WeakReference", "java/lang/ref/Reference", {8, 16}, {8, 16});
        add_class("shop/Item", object, {32, 40}, {28, 36},
                  {{"next", any, {24, 24}},
                   {"LIMIT", "J"},
                   {"count", "I", {4, 32}},
                   {"FIRST", any},
                   {"id", "J", {8, 8}},
                   {"STEP", "S"}});
        add_class("shop/Crate", "shop/Item", {40, 48}, {36, 48}, {{"content", any, {32, 40}}, {"tag", "S", {28, 36}}});
        core_.set(add_class("shop/Mortal", object, {8, 16}, {8, 16}), "J9Class", {{"finalizeLinkOffset", word_}});
        add_class("shop/Unloaded", object, {24, 24}, {24, 24}, {}, flag("J9AccClassDying"));
        for (const char* name : {"byte", "char", "long"}) add_class(name, "", {8, 8}, {8, 8});
        for (const std::string name : {"byte", "char", "long", "shop/Item"}) {
            const uint64_t element = classes_[name].address;
            core_.set(add_class("[" + name, object, {8, 8}, {8, 8}, {}, flag("J9AccClassRAMArray")), "J9ArrayClass",
                      {{"leafComponentType", element}, {"componentType", element}, {"arity", 1}});
        }
        offsets_["vmtarget"] = 16;
        const uint64_t segment = core_.make("J9MemorySegment", {{"type", flag("MEMORY_TYPE_RAM_CLASS")},
                                                                {"heapBase", core_.make_words({latest_class_})},
                                                                {"classLoader", loaders_[0]}});
        core_.set(java_, "J9JavaVM",
                  {{"classMemorySegments", core_.make("J9MemorySegmentList", {{"nextSegment", segment}})},
                   {"hiddenInstanceFields",
                    core_.make("J9HiddenInstanceField",
                               {{"className", core_.make_text("shop/Item")},
                                {"shape", core_.make("J9ROMFieldShape", names_of("vmtarget", "J", 0))},
                                {"fieldOffset", 16}})}});
    }

    // `extra` is beyond the size of an instance.
    uint64_t add_object(const std::string& name, const std::string& type, uint64_t extra = 0, uint64_t flags = 0) {
        const uint64_t own = type.starts_with('[') ? 0 : classes_.at(type).bytes;
        const uint64_t address = core_.allocate_in_heap(std::max<uint64_t>(round_up(own + extra, 8), 16));
        core_.put(address, classes_.at(type).address | flags, word_);
        starts_.push_back(address);
        return at_[name] = address;
    }

    void add_array(const std::string& name, const std::string& type, uint64_t length, std::string_view data,
                   bool has_hash = false) {
        const std::string form = flavour_.compressed ? "Compressed" : "Full";
        const auto kind = data.size() > leaf_bytes ? flavour_.large_arrays : CoreFlavour::Arrays::adjacent;
        const uint64_t moved = has_hash ? flag("OBJECT_HEADER_HAS_BEEN_MOVED_IN_CLASS") : 0, hash = has_hash ? 4 : 0;
        if (length != 0 && kind != CoreFlavour::Arrays::in_leaves) {
            const bool is_adjacent = kind == CoreFlavour::Arrays::adjacent;
            const uint64_t array =
                add_object(name, type, array_header + (is_adjacent ? round_up(data.size(), 4) : 0) + hash, moved);
            const uint64_t elements = is_adjacent ? array + array_header : core_.allocate(data.size());
            core_.set(array, "J9IndexableObjectContiguous" + form, {{"size", length}});
            core_.set(array, "J9IndexableObjectWithDataAddressContiguous" + form, {{"dataAddr", elements}});
            return core_.put_bytes(elements, data);
        }
        // The full leaves lie backwards, and the rest follows the pointers.
        const uint64_t leaves = (data.size() + leaf_bytes - 1) / leaf_bytes, rest = data.size() % leaf_bytes;
        const uint64_t pointers = leaves == 0 ? 0 : leaves * word_ + 8 - word_;
        const uint64_t array = add_object(name, type, spine_header + pointers + round_up(rest, 8) + hash, moved);
        core_.set(array, "J9IndexableObjectDiscontiguous" + form, {{"size", length}});
        for (uint64_t i = leaves; i-- > 0;) {
            const std::string_view part = data.substr(i * leaf_bytes, leaf_bytes);
            const uint64_t leaf = part.size() == leaf_bytes ? core_.allocate(leaf_bytes)
                                                            : round_up(array + spine_header + leaves * word_, 8);
            core_.put_bytes(leaf, part);
            put_reference(array + spine_header + i * word_, leaf);
        }
    }

    void add_hole(uint64_t bytes) {
        const uint64_t hole = core_.allocate_in_heap(bytes);
        core_.put(hole, flag(bytes == 8 ? "J9_GC_SINGLE_SLOT_HOLE" : "J9_GC_OBJ_HEAP_HOLE"));
        if (bytes != 8) core_.set(hole, "MM_HeapLinkedFreeHeader", {{"_size", bytes}});
    }

    void add_objects() {
        for (size_t i = 0; i < loaders_.size(); ++i)
            core_.set(loaders_[i], "J9ClassLoader",
                      {{"classLoaderObject", add_object(i == 0 ? "boot" : "loader", "java/lang/ClassLoader")}});
        for (const auto& [name, type] : classes_) {
            if (name != "shop/Unloaded")
                core_.set(type.address, "J9Class", {{"classObject", add_object(name, "java/lang/Class")}});
        }
        link("shop/Plugin", "classLoader", "loader");
        add_hole(8);
        for (const char* name : {"static", "global", "referent", "shelved", "dead", "behind dead", "in use",
                                 "out of use", "argument", "in slot", "in register", "stale in slot"})
            add_object(name, "shop/Item");
        add_hole(64);
        add_object("hashed", "java/lang/Object", 8, flag("OBJECT_HEADER_HAS_BEEN_MOVED_IN_CLASS"));
        add_object("remains", "shop/Unloaded");
        starts_.pop_back();
        add_object("crate", "shop/Crate");
        add_object("weak", "java/lang/ref/WeakReference");
        add_object("thread", "java/lang/Thread");
        add_object("plugin", "shop/Plugin");
        add_object("mortal", "shop/Mortal");
        add_object("constant", "java/lang/String");
        // What an earlier object has left in a thread's buffer.
        add_object("unused", "shop/Item", 32);
        starts_.pop_back();
        add_array("utf16", "[byte", 4, std::string_view("a\0\x16\x4e", 4), true);
        add_array("letters", "[char", 4, std::string_view("w\0o\0r\0d\0", 8), true);
        add_array("empty", "[long", 0, "", true);
        std::string numbers, shelf(41 * word_, '\0');
        for (char i = 0; i < 24; ++i) numbers += i + std::string(7, '\0');
        const uint64_t shelved = at_["shelved"] >> flavour_.shift;
        for (const uint64_t i : {20, 40})
            shelf.replace(i * word_, word_, reinterpret_cast<const char*>(&shelved), word_);
        add_array("numbers", "[long", 24, numbers);
        add_array("shelf", "[shop/Item", 41, shelf);
        add_object("last", "shop/Item");
        fill_objects();
    }

    void fill_objects() {
        link("static", "next", "crate");
        link("crate", "content", "letters");
        link("global", "next", "plugin");
        link("weak", "referent", "referent");
        link("dead", "next", "behind dead");
        link("constant", "value", "utf16");
        put_reference(at_["behind dead"] + offsets_["next"], at_["static"] + 8);
        put_field("constant", "coder", 1, 4);
        put_field("crate", "id", 1234567890123, 8);
        put_field("crate", "count", 7, 4);
        put_field("crate", "tag", static_cast<uint64_t>(-3), 4);
        for (const char* name : {"static", "global", "crate"}) put_field(name, "vmtarget", 0x7f0012345678, 8);

        const SampleClass& item = classes_["shop/Item"];
        const uint64_t entry_bytes = core_.size_of("J9RAMConstantPoolItem");
        pool_ = core_.make("J9ConstantPool", {{"ramClass", item.address}}, entry_bytes);
        core_.set(pool_ + entry_bytes, "J9RAMStringRef", {{"stringObject", at_["constant"]}});
        core_.set(item.address, "J9Class",
                  {{"ramStatics", core_.make_words({at_["static"], 0xFFFFFFFE, uint64_t{1} << 40})},
                   {"ramConstantPool", pool_}});
        const uint64_t file_name = core_.make_text("Item.java"), optional = core_.allocate(4);
        core_.put(optional, file_name - optional, 4);
        core_.set(item.rom, "J9ROMClass",
                  {{"objectStaticCount", 1},
                   {"singleScalarStaticCount", 1},
                   {"ramConstantPoolCount", 2},
                   {"cpShapeDescription", core_.make_words({flag("J9CPTYPE_STRING") << 8})},
                   {"optionalFlags", flag("J9_ROMCLASS_OPTINFO_SOURCE_FILE_NAME")},
                   {"optionalInfo", optional}});
    }

    // Its code takes 8 bytes. Line 40 starts at 0, and line 42 at 3. Returns the J9Method and the address of the code.
    std::pair<uint64_t, uint64_t> add_method(std::string_view name, std::string_view code, uint64_t modifiers = 0) {
        CoreWriter::Members members =
            names_of(name, "(JLshop/Item;)V", modifiers | flag("J9AccStatic") | flag("J9AccMethodHasDebugInfo"));
        members.insert({{"bytecodeSizeLow", 8}, {"argCount", 3}, {"tempCount", 1}});
        const uint64_t info_bytes = core_.size_of("J9MethodDebugInfo");
        const uint64_t start = core_.make("J9ROMMethod", members, 8 + info_bytes + 3) + core_.size_of("J9ROMMethod");
        core_.put_bytes(start, code);
        core_.put(start + 8, 1, 4);
        core_.set(start + 8, "J9MethodDebugInfo", {{"lineNumberCount", 2 << 1}});
        core_.put_bytes(start + 8 + info_bytes, "\x80\x28\x0e");
        return {core_.make("J9Method", {{"bytecodes", start}, {"constantPool", pool_ + 1}}), start};
    }

    // A frame of four slots, of which the second and register 1 hold objects at the only call, in an inlined method.
    void add_compiled_method(uint64_t code, uint64_t interpreter) {
        const uint64_t atlas = core_.make(
            "J9JITStackAtlas",
            {{"numberOfMaps", 1}, {"numberOfMapBytes", 1}, {"localBaseOffset", static_cast<uint64_t>(-32)}}, 16);
        const uint64_t map = atlas + core_.size_of("J9JITStackAtlas") + 1;
        core_.put(map + 2, 4, 4);
        core_.put(map + 10, 1 << 1, 4);
        core_.put(map + 14, 1 << 1, 1);
        const uint64_t inlined =
            core_.make("TR_InlinedCallSite", {{"_methodInfo", add_method("inlined", "").first}}, 1);
        core_.put(inlined + core_.offset_of("TR_InlinedCallSite", "_byteCodeInfo"), 0xFFFC0001, 4);
        const uint64_t method = core_.make("J9JITExceptionTable", {{"ramMethod", add_method("compiled", "").first},
                                                                   {"startPC", code},
                                                                   {"endWarmPC", code + 100},
                                                                   {"totalFrameSize", 4},
                                                                   {"gcStackAtlas", atlas},
                                                                   {"inlinedCalls", inlined}});
        const uint64_t table =
            core_.make("J9JITHashTable",
                       {{"buckets", core_.make_words({0, method + 1})}, {"start", code - 512}, {"end", code + 512}});
        const uint64_t root =
            core_.make("J9JITHashTable",
                       {{"start", code - 2048}, {"end", code - 1024}, {"parentAVLTreeNode.leftChild", table + 1}});
        core_.set(java_, "J9JavaVM",
                  {{"jitConfig",
                    core_.make("J9JITConfig", {{"translationArtifacts", core_.make("J9AVLTree", {{"rootNode", root}})},
                                               {"i2jReturnTable", core_.make_words({0, interpreter})}})}});
    }

    void add_thread() {
        constexpr uint64_t code = 0x7f0000001000, interpreter = 0x7f0000009000;
        add_compiled_method(code, interpreter);
        // invokestatic; aconst_null; astore_2; aload_2; aload_3; return
        const auto [caller, caller_code] =
            add_method("interpreted", std::string_view("\xb8\0\0\x01\x4d\x2c\x2d\xac", 8));
        const uint64_t native = add_method("wait", "", flag("J9AccNative")).first, stale = at_["stale in slot"];
        const uint64_t stack = core_.make_words({native,
                                                 0,
                                                 flag("J9_STACK_FLAGS_JIT_NATIVE_TRANSITION"),
                                                 code + 9,
                                                 0,
                                                 0,
                                                 at_["argument"],
                                                 stale,
                                                 0,  // arguments, backwards
                                                 stale,
                                                 at_["in slot"],
                                                 0,
                                                 0,
                                                 interpreter,  // compiled
                                                 0,
                                                 flag("J9SF_FRAME_TYPE_END_OF_STACK"),
                                                 0,  // the caller's state
                                                 at_["in use"],
                                                 at_["out of use"],
                                                 0,
                                                 0});
        const auto slot = [&](uint64_t i) { return stack + 8 * i; };
        core_.put(slot(5), slot(9) + 2);
        std::vector<uint64_t> registers(32, stale);
        registers[1] = at_["in register"];
        const uint64_t entry =
            core_.make("J9VMEntryLocalStorage", {{"jitGlobalStorageBase", core_.make_words(registers)},
                                                 {"i2jState.returnSP", slot(14)},
                                                 {"i2jState.a0", slot(20)},
                                                 {"i2jState.literals", caller},
                                                 {"i2jState.pc", caller_code}});
        const uint64_t thread =
            core_.make("J9VMThread", {{"threadObject", at_["thread"]},
                                      {"heapAlloc", at_["unused"]},
                                      {"heapTop", at_["unused"] + 8},
                                      {"allocateThreadLocalHeap.realHeapTop", at_["utf16"]},
                                      {"stackObject", core_.make("J9JavaStack", {{"end", slot(21)}, {"size", 8 * 21}})},
                                      {"sp", stack},
                                      {"pc", flag("J9SF_FRAME_TYPE_NATIVE_METHOD")},
                                      {"arg0EA", slot(8)},
                                      {"entryLocalStorage", entry},
                                      {"publicFlags", flag("J9_PUBLIC_FLAGS_VM_ACCESS")},
                                      {"osThread", core_.make("J9AbstractThread", {})},
                                      {"privateFlags", flavour_.moment == CoreFlavour::Moment::collecting_in_own_thread
                                                           ? flag("J9_PRIVATE_FLAGS_GC_MAIN_THREAD")
                                                           : 0},
                                      {"omrVMThread", omr_thread_}});
        core_.set(thread, "J9VMThread", {{"linkNext", thread}});
        core_.set(java_, "J9JavaVM", {{"mainThread", thread}});
    }

    void add_collector() {
        add_hole(round_up(core_.heap_end() + 32, 512) - core_.heap_end());
        std::vector<uint64_t> marks((core_.heap_end() - heap_start_) / 512);
        for (const uint64_t start : starts_) marks[(start - heap_start_) / 512] |= uint64_t{1} << start / 8 % 64;
        const uint64_t map =
            core_.make("MM_MarkMap", {{"_heapMapBits", core_.make_words(marks)}, {"_heapBase", heap_start_}});
        const uint64_t stride = core_.size_of("MM_HeapRegionDescriptor") + 16, regions = core_.allocate(2 * stride);
        core_.set(regions, "MM_HeapRegionDescriptor",
                  {{"_isAllocated", 1},
                   {"_regionsInSpan", 1},
                   {"_regionType", flag("FREE")},
                   {"_lowAddress", heap_start_ - 512},
                   {"_highAddress", heap_start_}});
        core_.set(regions + stride, "MM_HeapRegionDescriptor",
                  {{"_isAllocated", 1},
                   {"_regionsInSpan", 1},
                   {"_regionType", flag(std::string(flavour_.region_type))},
                   {"_lowAddress", heap_start_},
                   {"_highAddress", core_.heap_end()}});
        const uint64_t collector = core_.make(
            "MM_GCExtensions",
            {{"heapRegionManager",
              core_.make("MM_HeapRegionManager",
                         {{"_regionTable", regions}, {"_tableRegionCount", 2}, {"_tableDescriptorSize", stride}})},
             {"_globalCollector",
              core_.make("MM_IncrementalGenerationalGC",
                         {{"_markMapManager", core_.make("MM_MarkMapManager", {{"_previousMarkMap", map}})}})},
             {"gcExclusiveAccessThreadId", flavour_.moment == CoreFlavour::Moment::collecting ? omr_thread_ : 0},
             {"isVirtualLargeObjectHeapEnabled", flavour_.large_arrays == CoreFlavour::Arrays::off_heap ? 1 : 0},
             {"indexableObjectModel._largestDesirableArraySpineSize", leaf_bytes + array_header + 8},
             {"finalizeListManager", core_.make("GC_FinalizeListManager", {})},
             {"accessBarrier", core_.make("MM_ObjectAccessBarrier", {})},
             {"unfinalizedObjectLists", core_.make("MM_UnfinalizedObjectList", {{"_head", at_["mortal"]}})}});
        core_.set(java_, "J9JavaVM", {{"gcExtensions", collector}});
    }

    const CoreFlavour flavour_;
    const uint64_t word_, heap_start_;
    CoreWriter core_;
    const uint64_t java_ = core_.make("J9JavaVM", {}), omr_thread_ = core_.make("OMR_VMThread", {});
    std::vector<uint64_t> loaders_, starts_;
    std::map<std::string, SampleClass> classes_;
    std::map<std::string, uint64_t> at_, offsets_;
    uint64_t latest_class_ = 0, pool_ = 0;
};

}  // namespace

SampleCore sample_core(const CoreFlavour& flavour) { return SampleJvm(flavour).build(); }

}  // namespace perfgap::heap
